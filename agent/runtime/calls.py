"""Every tool call passes through here: it is timed, bounded, reported, and may pause."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _
from pydantic_ai import ModelRetry, ToolFailed
from pydantic_ai.messages import ToolCallPart

from agent import errors
from agent.changes.approval import REJECTED, apply_approved, ask_for_approval
from agent.changes.change import Change
from agent.changes.tool_change import ToolChange
from agent.events import DataTable, Emit, Progress, Step, Stepped, Write, Wrote
from agent.limits import Limits
from agent.questions import CallState, Pause, Paused
from agent.record import storable
from agent.runtime.access import Access
from agent.runtime.answer import Answer
from agent.runtime.memory import Memory
from agent.runtime.typed_choice import TypedChoice
from agent.tables.named_rows import NamedRows
from agent.threads import run_on
from agent.tools.arguments import with_rows
from agent.tools.base import BaseTool
from agent.tools.context import XiuxianAgentContext, row_key
from agent.tools.function import BuiltInTool
from agent.tools.output import as_output, clipped

logger = logging.getLogger(__name__)

MAX_REPEATED_FAILURES = 3
MAX_COMPARED_CALLS = 2


class LoopTool(BuiltInTool):
    """An async tool of the runtime's own, which runs on the event loop and takes no thread."""


@dataclass
class Caller:
    """On whose behalf calls are made. `record_write` runs inside an approved change."""

    turn_id: str
    access: Access
    limits: Limits
    record_write: Callable[[Write], None]
    topic_id: str | None = None
    typed_choice: TypedChoice = field(default_factory=lambda: TypedChoice(None))
    known_rows: set[str] = field(default_factory=set)
    # What the user last typed.
    message: str = ""
    # An approved change, which goes on if the turn is stopped.
    writing: asyncio.Task[Write] | None = None
    # The steps of each sub-agent, by the id of the call that dispatched it.
    sub_steps: dict[str, list[Step]] = field(default_factory=dict)


class Calls:
    """The tool calls of one loop. With no `answer`, they can neither write, ask nor show."""

    def __init__(
        self,
        caller: Caller,
        tools: Mapping[str, BaseTool],
        memory: Memory,
        emit: Emit,
        *,
        max_steps: int,
        answer: Answer | None,
    ) -> None:
        self._caller, self._access = caller, caller.access
        self._tools, self._memory, self._emit = tools, memory, emit
        self._max_steps, self._answer = max_steps, answer
        self._started = self._finished = 0
        self._failures = Counter[str]()
        # What the latest call asks the model to do next.
        self.follow_up = ""

    async def run(self, calls: list[ToolCallPart], question: str = "") -> Pause | None:
        """Make a response's calls side by side. Returns those that wait for the user.

        With a `question`, an early call that seems to miss it may be held back.
        """
        self.follow_up = ""
        self._started += len(calls)
        if self._started > self._max_steps:
            raise errors.TurnFailed(errors.too_many_steps())
        choice = self._caller.typed_choice
        states = [CallState(answers=choice.answers_for(call.tool_name)) for call in calls]
        is_compared = question and self._may_compare(calls)
        perform = partial(self._perform, question=question if is_compared else "")
        pauses = await asyncio.gather(*map(perform, calls, states))
        if max(self._failures.values(), default=0) >= MAX_REPEATED_FAILURES:
            raise errors.TurnFailed(errors.too_many_steps(), "The model repeats a failed call.")
        return _together(pauses)

    async def resume(self, calls: list[ToolCallPart], states: dict[str, CallState]) -> Pause | None:
        """Continue paused calls in order, so that a card shows what the last change left."""
        self._started += len(calls)
        return _together([await self._perform(call, states[call.tool_call_id]) for call in calls])

    def _may_compare(self, calls: list[ToolCallPart]) -> bool:
        """Whether it is a lone call, is not insisted on, and has only failures before it."""
        is_early = self._started == self._failures.total() + 1 <= MAX_COMPARED_CALLS
        return is_early and self._answer is not None and _signature(calls[0]) not in self._failures

    async def _perform(
        self, call: ToolCallPart, state: CallState, question: str = ""
    ) -> Pause | None:
        start, tool = time.monotonic(), self._tools.get(call.tool_name)
        arguments = storable(call.args_as_dict())
        ctx = XiuxianAgentContext(
            self._access.request,
            topic_id=self._caller.topic_id,
            tool=call.tool_name,
            call_id=call.tool_call_id,
            state=state,
            report=partial(self._report_soon, asyncio.get_running_loop()),
            attended=self._answer is not None,
            known_rows=self._caller.known_rows,
            message=self._caller.message,
        )
        ctx.question = question
        try:
            output, failed = await self._outcome(tool, ctx, arguments)
        except Paused as paused:
            if ctx.attended:
                return paused.pause
            question = paused.pause.cards.as_text()
            output, failed = (
                f"Not resolved: only the user can choose. Report this.\n{question}",
                True,
            )
        finally:
            self._caller.typed_choice.notice(ctx.named_rows)
            self._memory.rows += map(row_key, ctx.named_rows)
            self._caller.known_rows.update(self._memory.rows)
        output = clipped(storable(output), self._caller.limits.tool_output_length)
        self._memory.add_result(call.tool_name, call.tool_call_id, output, failed=failed)
        self._failures[_signature(call)] += failed
        self.follow_up = ctx.follow_up if question else ""
        self._finished += 1
        step = Step(
            step_number=self._finished,
            tool_name=storable(call.tool_name),
            title=tool.title if tool else None,
            tool_input=arguments,
            tool_output=output,
            duration_ms=round((time.monotonic() - start) * 1000),
            status="error" if failed else "done",
            unmatched=ctx.unmatched,
            sub_steps=self._caller.sub_steps.pop(call.tool_call_id, []) if ctx.attended else [],
        )
        self._emit(Stepped(step=step))
        return None

    def _report_soon(self, loop: asyncio.AbstractEventLoop, part: Progress | DataTable) -> None:
        with suppress(RuntimeError):  # a sync tool may outlive the loop
            loop.call_soon_threadsafe(self._report, part)

    def _report(self, part: Progress | DataTable) -> None:
        if isinstance(part, Progress):
            self._emit(part)
        elif self._answer:
            self._answer.show(part)
            self._memory.text_length = self._answer.length

    async def _outcome(
        self, tool: BaseTool | None, ctx: XiuxianAgentContext, arguments: dict[str, Any]
    ) -> tuple[str, bool]:
        try:
            if tool is None:
                known = ", ".join(self._tools) or "none"
                raise ToolFailed(f"There is no such tool for this user. The tools are: {known}.")
            return await self._output(tool, ctx, arguments), False
        except (ToolFailed, ModelRetry) as error:
            return str(error.message), True
        except ValidationError as error:
            return " ".join(error.messages), True
        except PermissionDenied:
            return _("You do not have permission to do that."), True
        except Exception:
            logger.exception("turn=%s tool %s raised", self._caller.turn_id, ctx.tool)
            return _("The tool failed with an internal error."), True
        finally:
            await asyncio.sleep(0)  # lets the tool's last notice go out before its step

    async def _output(
        self, tool: BaseTool, ctx: XiuxianAgentContext, arguments: dict[str, Any]
    ) -> str:
        if isinstance(tool, LoopTool):
            return str(await tool.function(ctx, **tool.validate(arguments)))
        if ctx.state.approved is None:
            return await run_on(self._access.threads, partial(self._call, tool, ctx, arguments))
        if not ctx.state.approved:
            return REJECTED
        write = await self._write(partial(self._apply, tool, ctx, arguments))
        self._emit(Wrote(write=write))
        ctx.notify(_("The approved change was made."))
        return write.output

    async def _write(self, apply: Callable[[], Write]) -> Write:
        """Stopping the turn drops a change that waits for a thread, but none that has begun."""
        start: Future[None] = Future()

        def apply_unless_dropped() -> Write:
            if not start.set_running_or_notify_cancel():
                raise ToolFailed("The turn was stopped.")
            return apply()

        writing = asyncio.create_task(run_on(self._access.threads, apply_unless_dropped))
        self._caller.writing = writing
        try:
            return await asyncio.shield(writing)
        except asyncio.CancelledError:
            if start.cancel():
                writing.cancel()
            raise

    def _call(self, tool: BaseTool, ctx: XiuxianAgentContext, arguments: dict[str, Any]) -> str:
        result = self._invoke(tool, ctx, arguments)
        if not isinstance(result, Change):
            return as_output(result)
        if not ctx.attended:
            raise PermissionDenied
        self._access.check_scope()
        ask_for_approval(ctx, result)

    def _apply(self, tool: BaseTool, ctx: XiuxianAgentContext, arguments: dict[str, Any]) -> Write:
        self._access.check_scope()
        if not isinstance(change := self._invoke(tool, ctx, arguments), Change):
            raise ToolFailed(_("The record has changed since, so nothing was done."))
        caller = self._caller
        return apply_approved(ctx, change, caller.record_write, caller.limits.tool_output_length)

    def _invoke(self, tool: BaseTool, ctx: XiuxianAgentContext, arguments: dict[str, Any]) -> Any:
        """The tool's result, or the Change that it would make."""
        self._access.note_scope()
        if tool.project_code:
            self._access.check_scope()
        values, catalog = tool.validate(arguments), self._access.catalog
        if tool.writes:
            return ToolChange(tool, ctx, values, NamedRows(catalog, for_writing=True))
        return tool.invoke(ctx, with_rows(values, partial(NamedRows(catalog).find, ctx)))


def _signature(call: ToolCallPart) -> str:
    return call.tool_name + json.dumps(call.args_as_dict(), sort_keys=True)


def _together(pauses: list[Pause | None]) -> Pause | None:
    """The first of the waiting calls gets to ask; the others ask again after it."""
    waiting = [pause for pause in pauses if pause]
    calls = {pause.call_id: pause.asking_call for pause in waiting}
    return waiting[0].model_copy(update={"calls": calls}) if waiting else None
