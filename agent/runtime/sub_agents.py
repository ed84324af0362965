"""Hands a task to a sub-agent, which works in a context of its own as the same user."""

import asyncio
from dataclasses import replace
from functools import cached_property, partial

from django.utils.translation import gettext as _
from pydantic_ai import ToolDefinition, ToolFailed

from agent.calls.access import Delegate
from agent.calls.runner import AsyncTool, Caller
from agent.errors import TurnFailed
from agent.events import Emit, Event, Step, Stepped, SubStepped, Usage
from agent.providers import Provider
from agent.runtime.answer import Answer
from agent.runtime.calls import Calls
from agent.runtime.history import History
from agent.runtime.loop import Loop, connected
from agent.runtime.memory import Memory
from agent.runtime.prompt import system_prompt, time_note
from agent.runtime.typed_choice import TypedChoice
from agent.threads import run_until_cancelled
from agent.tools.call_context import CallContext

DISPATCH = "dispatch_sub_agent"
MAX_DISPATCHES = 3


class DispatchTool(AsyncTool):
    """The tool with which the model hands over a task, for one turn."""

    def __init__(
        self,
        caller: Caller,
        provider: Provider,
        usage: Usage,
        emit: Emit,
        typed_choice: TypedChoice,
        sub_steps: dict[str, list[Step]],
    ) -> None:
        self._delegates = {delegate.name: delegate for delegate in caller.access.delegates}
        types = "; ".join(f"{d.name}: {d.description}" for d in self._delegates.values())
        super().__init__(
            self._dispatch,
            name=DISPATCH,
            title=_("Hand over a task"),
            description=f"Hand a self-contained, read-only task to a sub-agent. Types: {types}",
        )
        self._caller, self._provider, self._usage, self._emit = caller, provider, usage, emit
        self._typed_choice, self._sub_steps = typed_choice, sub_steps
        self._dispatches = 0

    @cached_property
    def definition(self) -> ToolDefinition:
        """With the sub-agents' names as the choices of `agent_type`."""
        schema = super().definition.parameters_json_schema
        choices = {"agent_type": {"type": "string", "enum": list(self._delegates)}}
        schema = schema | {"properties": schema["properties"] | choices}
        return replace(super().definition, parameters_json_schema=schema)

    async def _dispatch(self, ctx: CallContext, agent_type: str, task: str) -> str:
        if agent_type not in self._delegates:
            raise ToolFailed(f"agent_type is one of: {', '.join(self._delegates)}.")
        self._dispatches += 1
        if self._dispatches > MAX_DISPATCHES:
            raise ToolFailed(f"At most {MAX_DISPATCHES} tasks can be handed over in one turn.")
        delegate = self._delegates[agent_type]
        steps = self._sub_steps.setdefault(ctx.call_id, [])

        def report(event: Event) -> None:
            if isinstance(event, Stepped):
                steps.append(event.step)
                self._emit(
                    SubStepped(
                        parent_tool_name=DISPATCH,
                        sub_agent_type=delegate.name,
                        step=event.step,
                        line=f"{delegate.title}: {event.step.title or event.step.tool_name}",
                    )
                )

        answer = Answer(report, self._caller.limits.answer_length)
        try:
            async with asyncio.timeout(delegate.timeout):
                await self._run(delegate, task, answer, report)
        except (TimeoutError, TurnFailed) as error:
            reason = error.failure.code if isinstance(error, TurnFailed) else "TIMEOUT"
            found = [f"{step.tool_name}: {step.tool_output}" for step in steps]
            heading = f"The sub-agent stopped early ({reason}). What it has so far:"
            return "\n".join([heading, *found, answer.content]).strip()
        return answer.content

    async def _run(self, delegate: Delegate, task: str, answer: Answer, report: Emit) -> None:
        caller, memory = self._caller, Memory([], note=time_note())
        catalog, threads = caller.access.catalog, caller.access.threads
        with_tables = partial(
            delegate.toolkit.with_tables, catalog, delegate.tables, read_only=True
        )
        own = await run_until_cancelled(threads, with_tables)
        async with connected(own, self._provider) as toolkit:
            tools = {tool.name: tool for tool in toolkit.tools if not tool.writes}
            loop = Loop(
                provider=self._provider,
                instructions=system_prompt(toolkit, caller.access.user_line, caller.topic_id),
                tools=tools,
                thinking=False,
                history=History([], task, None, memory, caller.limits.history_length),
                memory=memory,
                answer=answer,
                calls=Calls(
                    caller,
                    tools,
                    memory,
                    report,
                    max_steps=delegate.max_steps,
                    answer=None,
                    typed_choice=self._typed_choice,
                    sub_steps={},
                ),
                usage=self._usage,
            )
            await loop.run()
