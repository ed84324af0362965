"""Hands a task to a sub-agent, which works in a context of its own as the same user."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from pydantic_ai import ToolFailed

from agent.calls import Calls
from agent.context import XiuxianAgentContext
from agent.db import tool_threads
from agent.errors import TurnFailed
from agent.events import Event, Stepped, SubStepped
from agent.loop import run_loop
from agent.relay import Relay
from agent.toolbox import library_toolsets
from agent.tools import Tool

if TYPE_CHECKING:
    from agent.assistant import SubAgent

DISPATCH = "dispatch_sub_agent"
MAX_DISPATCHES = 3


def dispatch_tool(sub_agents: "Sequence[SubAgent]") -> Tool:
    by_name = {sub_agent.name: sub_agent for sub_agent in sub_agents}
    known: Any = Literal[tuple(by_name)]

    async def dispatch(ctx: XiuxianAgentContext, agent_type: known, task: str) -> str:
        ctx.run.dispatches += 1
        if ctx.run.dispatches > MAX_DISPATCHES:
            raise ToolFailed(f"At most {MAX_DISPATCHES} tasks can be handed over in one turn.")
        return await _run(ctx, by_name[agent_type], task)

    types = "; ".join(f"{agent.name}: {agent.description}" for agent in sub_agents)
    description = f"Hand a self-contained, read-only task to a sub-agent. Types: {types}"
    return Tool(dispatch, name=DISPATCH, description=description)


async def _run(ctx: XiuxianAgentContext, sub_agent: "SubAgent", task: str) -> str:
    run = ctx.run

    def report(event: Event) -> None:
        if isinstance(event, Stepped):
            ctx.sub_steps.append(event.step)
            run.emit(
                SubStepped(
                    parent_tool_name=DISPATCH, sub_agent_type=sub_agent.name, step=event.step
                )
            )

    tools, toolsets = await tool_threads.run(sub_agent.offered_to, ctx.user)
    relay = Relay(run.provider, run.usage, report, run.request.limits.answer_length)
    calls = Calls(run, report, relay.transcript, max_steps=sub_agent.max_steps, unattended=True)
    try:
        async with asyncio.timeout(sub_agent.timeout):
            await run_loop(
                relay,
                library_toolsets(
                    calls, [tool for tool in tools if tool.name != DISPATCH], toolsets
                ),
                instructions=run.instructions(sub_agent.instructions),
                prompts=[task],
                thinking=False,
                max_rounds=sub_agent.max_steps + 1,
            )
    except (TimeoutError, TurnFailed) as error:
        reason = error.failure.code if isinstance(error, TurnFailed) else "TIMEOUT"
        found = [f"{step.tool_name}: {step.tool_output}" for step in ctx.sub_steps]
        heading = f"The sub-agent stopped early ({reason}). What it has so far:"
        return "\n".join([heading, *found, relay.text]).strip()
    return relay.text
