"""Pydantic AI toolsets, such as MCP servers, under this product's rules."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

from pydantic_ai import AbstractToolset, Agent

from agent.context import XiuxianAgentContext
from agent.db import own_connection, tool_threads
from agent.events import Write
from agent.output import as_output
from agent.permissions import Permission
from agent.questions import NeedsAnswer
from agent.writes import REJECTED, approval_question, as_approved, record, see_through


@dataclass(frozen=True)
class Toolset:
    """`read_only` is True, or the names of the tools that need no approval."""

    toolset: AbstractToolset[Any]
    read_only: bool | Collection[str] = False
    permission: Permission = None

    def writes(self, name: str) -> bool:
        if isinstance(self.read_only, bool):
            return not self.read_only
        return name not in ([self.read_only] if isinstance(self.read_only, str) else self.read_only)

    async def call(
        self, ctx: XiuxianAgentContext, values: dict[str, Any], invoke: Callable[[], Awaitable[Any]]
    ) -> str:
        async def output() -> str:
            # The library's own threads would keep their database connections for good.
            with Agent.using_thread_executor(tool_threads):
                async with own_connection():
                    return await tool_threads.run(as_output, await invoke())

        if not self.writes(ctx.tool):
            return await output()
        as_approved(ctx, values, lambda stored: values)
        shown = {name: as_output(value) for name, value in values.items()}
        question = approval_question(ctx.tool, None, shown)
        if ctx.state.approved is None:
            raise NeedsAnswer("approval", question)
        if not ctx.state.approved:
            return REJECTED

        async def write() -> Write:
            return await tool_threads.run(record, ctx, question.question, await output())

        return await see_through(ctx, write())
