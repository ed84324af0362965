"""Pydantic AI toolsets, such as MCP servers, under this product's rules."""

import asyncio
import hashlib
import logging
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from concurrent.futures import Executor, Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from pydantic_ai import AbstractToolset, Agent, RunContext, ToolDefinition, ToolsetTool
from pydantic_ai.models import Model
from pydantic_ai.usage import RunUsage

from agent.tools.arguments import validated
from agent.tools.base import BaseTool, wait_for
from agent.tools.call_context import CallContext
from agent.tools.context import public_context
from agent.tools.permissions import Permission

logger = logging.getLogger(__name__)

VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True, eq=False)
class Toolset:
    """A Pydantic AI toolset. `read_only` is True, or the names of tools that need no approval."""

    toolset: AbstractToolset[Any]
    read_only: bool | Collection[str] = False
    permission: Permission = None

    def writes(self, name: str) -> bool:
        """Whether the tool with this name needs approval."""
        if isinstance(self.read_only, bool):
            return not self.read_only
        return name not in ([self.read_only] if isinstance(self.read_only, str) else self.read_only)

    @asynccontextmanager
    async def connect(self, model: Model) -> AsyncIterator["Connected"]:
        """Its tools for one turn. One that is away, as an MCP server may be, offers nothing."""
        context = RunContext(deps=None, model=model, usage=RunUsage())
        connected, stack = Connected([], ""), AsyncExitStack()
        try:
            with _left_out_on_error():
                toolset = await stack.enter_async_context(await self.toolset.for_run(context))
                found = await toolset.get_tools(context)
                said = await toolset.get_instructions(context) or []
                parts = said if isinstance(said, list | tuple) else [said]
                connected = Connected(
                    [
                        OutsideTool(self, toolset, name, tool, context)
                        for name, tool in found.items()
                        if tool.tool_def.kind != "external"
                    ],
                    "\n\n".join(getattr(part, "content", str(part)) for part in parts),
                )
            yield connected
        finally:
            with _left_out_on_error():
                await stack.aclose()


@dataclass(frozen=True)
class Connected:
    """What a toolset offers in this turn."""

    tools: list["OutsideTool"]
    instructions: str


class OutsideTool(BaseTool):
    """One tool of a toolset."""

    transactional = False

    def __init__(
        self,
        rules: Toolset,
        toolset: AbstractToolset[Any],
        name: str,
        tool: ToolsetTool[Any],
        context: RunContext[Any],
    ) -> None:
        self.name = _name_that_providers_accept(name)
        self.writes = rules.writes(name)
        leaves: list[AbstractToolset[Any]] = []
        toolset.apply(leaves.append)
        self.project_code = any(type(leaf).__module__ != "pydantic_ai.mcp" for leaf in leaves)
        self._own_name, self._toolset, self._tool, self._context = name, toolset, tool, context

    @property
    def title(self) -> str:
        """The name that its toolset gives it."""
        return self._own_name

    @property
    def definition(self) -> ToolDefinition:
        """As a plain function: one that the library would pause gets our approval card instead."""
        return replace(self._tool.tool_def, name=self.name, kind="function")

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's arguments as Python values. Raises ToolFailed."""
        required = self._tool.tool_def.parameters_json_schema.get("required", ())
        return validated(self._tool.args_validator.validate_python, arguments, required)

    def invoke(self, ctx: CallContext, values: dict[str, Any]) -> Any:
        """Call it from a tool thread. Its `ctx.deps` is our context."""
        context = replace(
            self._context,
            deps=public_context(ctx),
            tool_name=self._own_name,
            tool_call_id=ctx.call_id,
            tool_call_approved=bool(ctx.state.approved),
        )

        async def call() -> Any:
            with Agent.using_thread_executor(_CallingThread()):
                if check := self._tool.args_validator_func:
                    checked = await sync_to_async(lambda: check(context, **values))()
                    if asyncio.iscoroutine(checked):
                        await checked
                return await self._toolset.call_tool(self._own_name, values, context, self._tool)

        # An MCP session belongs to the server's event loop.
        return wait_for(call) if self.project_code else async_to_sync(call)()


class _CallingThread(Executor):
    """Runs a toolset's sync functions on the tool thread, which has the request's state."""

    def submit(self, _run_in_context: Any, function: Callable[[], Any], /) -> Future[Any]:  # type: ignore[override]
        # The library's own copy of the context would lose what Django keeps in asgiref's Locals.
        call = sync_to_async(function)()
        return asyncio.run_coroutine_threadsafe(call, asyncio.get_running_loop())


def _name_that_providers_accept(name: str) -> str:
    if VALID_NAME.fullmatch(name):
        return name
    # The digest keeps `notes.search` apart from `notes/search` and `notes_search`.
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub('[^A-Za-z0-9_-]', '_', name)[:57]}_{digest}"


@contextmanager
def _left_out_on_error() -> Iterator[None]:
    try:
        yield
    except Exception:
        logger.exception("A toolset failed, and is left out of this turn")
