"""Our tools and others' toolsets, in the form that the library's loop takes."""

import logging
from collections.abc import Awaitable, Collection, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic_ai import (
    AbstractToolset,
    RunContext,
    ToolsetTool,
    WrapperToolset,
)

from agent.calls import Calls
from agent.context import XiuxianAgentContext
from agent.tools import Tool
from agent.toolsets import Toolset

logger = logging.getLogger(__name__)

# The step limit is what ends a run that keeps sending bad arguments.
UNLIMITED_RETRIES = 10**6


def library_toolsets(
    calls: Calls, tools: list[Tool], toolsets: list[Toolset]
) -> list[AbstractToolset[Any]]:
    allowed = {tool.name: tool for tool in tools if not (tool.writes and calls.unattended)}
    guarded = [_Guarded(toolset.toolset, toolset, calls, allowed) for toolset in toolsets]
    return [Toolbox(allowed, calls), *guarded]


class Toolbox(AbstractToolset[Any]):
    def __init__(self, tools: dict[str, Tool], calls: Calls) -> None:
        self._tools = tools
        self._calls = calls
        self.definitions = [tool.definition for tool in tools.values()]

    @property
    def id(self) -> None:
        return None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=tool.definition,
                args_validator=tool.schema.function_schema.validator,
                max_retries=UNLIMITED_RETRIES,
            )
            for name, tool in self._tools.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        call = self._tools[name].call
        return await self._calls.perform(name, ctx.tool_call_id or "", lambda c: call(c, tool_args))


@dataclass
class _Guarded(WrapperToolset[Any]):
    """A toolset that is away, as an MCP server may be, offers nothing; the turn goes on."""

    rules: Toolset
    calls: Calls
    own_names: Collection[str]
    connection: AsyncExitStack | None = None

    async def __aenter__(self) -> Self:
        with _survived():
            stack = AsyncExitStack()
            await stack.enter_async_context(self.wrapped)
            self.connection = stack
        return self

    async def __aexit__(self, *args: Any) -> None:
        if self.connection:
            with _survived():
                await self.connection.aclose()

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = {}
        with _survived():
            tools = await super().get_tools(ctx) if self.connection else {}
        return {
            # A tool that the library would pause by itself gets our approval card instead.
            name: replace(tool, tool_def=replace(tool.tool_def, kind="function"))
            for name, tool in tools.items()
            if name not in self.own_names
            and tool.tool_def.kind != "external"
            and not (self.calls.unattended and self.rules.writes(name))
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        def invoke(context: XiuxianAgentContext) -> Awaitable[str]:
            inner = replace(ctx, deps=context, tool_call_approved=bool(context.state.approved))
            return self.rules.call(
                context, tool_args, lambda: self.wrapped.call_tool(name, tool_args, inner, tool)
            )

        return await self.calls.perform(name, ctx.tool_call_id or "", invoke)


@contextmanager
def _survived() -> Iterator[None]:
    try:
        yield
    except Exception:
        logger.exception("A toolset failed, and is left out of this turn")
