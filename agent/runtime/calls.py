"""The calls that a model makes in one loop: counted, remembered, and added to the answer."""

import asyncio
import json
from collections import Counter
from collections.abc import Mapping

from pydantic_ai.messages import ToolCallPart

from agent import errors
from agent.calls.runner import Call, Caller, run_call
from agent.events import DataTable, Emit, Progress, Step, Stepped, Wrote
from agent.questions import CallState, Pause
from agent.runtime.answer import Answer
from agent.runtime.memory import Memory
from agent.runtime.typed_choice import TypedChoice
from agent.tools.base import BaseTool
from agent.tools.call_context import row_key

MAX_REPEATED_FAILURES = 3


class Calls:
    """The tool calls of one loop. With no `answer`, they can neither write, ask nor show.

    `sub_steps` has the steps of each sub-agent, by the id of the call that dispatched it.
    """

    def __init__(
        self,
        caller: Caller,
        tools: Mapping[str, BaseTool],
        memory: Memory,
        emit: Emit,
        *,
        max_steps: int,
        answer: Answer | None,
        typed_choice: TypedChoice,
        sub_steps: dict[str, list[Step]],
    ) -> None:
        self._caller, self._tools, self._memory, self._emit = caller, tools, memory, emit
        self._max_steps, self._answer = max_steps, answer
        self._typed_choice, self._sub_steps = typed_choice, sub_steps
        self._started = self._finished = 0
        self._failures = Counter[str]()

    async def run(self, calls: list[ToolCallPart]) -> Pause | None:
        """Make a response's calls side by side. Returns those that wait for the user."""
        self._started += len(calls)
        if self._started > self._max_steps:
            raise errors.TurnFailed(errors.too_many_steps())
        self._typed_choice.read_ahead(calls)
        states = [CallState(answers=self._typed_choice.answers_for(c.tool_name)) for c in calls]
        pauses = await asyncio.gather(*map(self._perform, calls, states))
        if max(self._failures.values(), default=0) >= MAX_REPEATED_FAILURES:
            raise errors.TurnFailed(errors.too_many_steps(), "The model repeats a failed call.")
        return _together(pauses)

    async def resume(self, calls: list[ToolCallPart], states: dict[str, CallState]) -> Pause | None:
        """Continue paused calls in order, so that a card shows what the last change left."""
        self._started += len(calls)
        return _together([await self._perform(call, states[call.tool_call_id]) for call in calls])

    async def _perform(self, part: ToolCallPart, state: CallState) -> Pause | None:
        call = Call(part.tool_name, part.args_as_dict(), part.tool_call_id, state)
        outcome = await run_call(
            self._caller, self._tools, call, self._report, attended=self._answer is not None
        )
        self._typed_choice.notice(outcome.named_rows)
        self._memory.rows += map(row_key, outcome.named_rows)
        if isinstance(outcome.result, Pause):
            return outcome.result
        step, failed = outcome.result, outcome.result.status == "error"
        self._memory.add_result(call.tool, call.id, step.tool_output, failed=failed)
        self._failures[call.tool + json.dumps(call.arguments, sort_keys=True)] += failed
        self._finished += 1
        step.step_number, step.sub_steps = self._finished, self._sub_steps.pop(call.id, [])
        self._emit(Stepped(step=step))
        return None

    def _report(self, part: Progress | DataTable | Wrote) -> None:
        if not isinstance(part, DataTable):
            self._emit(part)
        elif self._answer:
            self._answer.show(part)
            self._memory.text_length = self._answer.length


def _together(pauses: list[Pause | None]) -> Pause | None:
    """The first of the waiting calls gets to ask; the others ask again after it."""
    waiting = [pause for pause in pauses if pause]
    calls = {pause.call_id: pause.asking_call for pause in waiting}
    return waiting[0].model_copy(update={"calls": calls}) if waiting else None
