"""Runs one tool call. Whoever calls a tool, a model's loop or not, comes through here."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model
from django.utils.translation import gettext as _
from pydantic_ai import ModelRetry, ToolFailed

from agent.approvals.approval import REJECTED, apply_approved, ask_for_approval
from agent.approvals.change import Change, record_changed
from agent.approvals.tool_change import ToolChange
from agent.bounds.connection_limit import tell_of_wait
from agent.bounds.lock_limit import is_lock_error, locked_message
from agent.bounds.stopping import Stop, last_chance_to_stop
from agent.calls.access import Access
from agent.events import DataTable, Progress, Step, Write, Wrote
from agent.limits import Limits
from agent.questions import CallState, Pause, Paused
from agent.record import storable
from agent.tables.named_rows import NamedRows
from agent.threads import run_on, run_until_cancelled
from agent.tools.arguments import with_rows
from agent.tools.base import BaseTool
from agent.tools.call_context import NOT_SHOWN, CallContext, TableRoom, row_key
from agent.tools.function import BuiltInTool
from agent.tools.output import as_output, clipped

logger = logging.getLogger(__name__)

Report = Callable[[Progress | DataTable | Wrote], None]


class AsyncTool(BuiltInTool):
    """A tool of this package's own that runs on the event loop, and takes no thread."""


@dataclass(kw_only=True)
class Caller:
    """On whose behalf calls are made. `record_write` runs inside an approved change."""

    turn_id: str
    access: Access
    limits: Limits
    record_write: Callable[[Write], None]
    topic_id: str | None = None
    # The rows whose ids the caller was given, each as `row_key` writes it.
    known_rows: set[str] = field(default_factory=set)
    # What the user last typed.
    message: str = ""
    # False where the user will have no Undo button.
    offers_undo: bool = True
    room: TableRoom = field(default_factory=TableRoom)
    # An approved change, which goes on if the turn is stopped too late to undo it.
    writing: asyncio.Task[Write] | None = None


@dataclass(frozen=True)
class Call:
    """A tool's name and arguments, and what the user has settled about them so far."""

    tool: str
    arguments: dict[str, Any]
    id: str = ""
    state: CallState = field(default_factory=CallState)


@dataclass(frozen=True)
class Outcome:
    """A finished call's step, or the question at which it waits; and the rows that it named."""

    result: Step | Pause
    named_rows: list[Model]


async def run_call(
    caller: Caller,
    tools: Mapping[str, BaseTool],
    call: Call,
    report: Report,
    *,
    attended: bool = True,
) -> Outcome:
    """Validate, run and time a call. Whatever the tool raises becomes a failed step.

    `report` is called on the event loop. Unless `attended`, the call can neither write nor ask.
    """
    start, tool, arguments = time.monotonic(), tools.get(call.tool), storable(call.arguments)
    report_soon = partial(_report_soon, asyncio.get_running_loop(), report)
    ctx = CallContext(
        caller.access.request,
        topic_id=caller.topic_id,
        tool=call.tool,
        call_id=call.id,
        state=call.state,
        report=report_soon,
        attended=attended,
        known_rows=caller.known_rows,
        message=caller.message,
        offers_undo=caller.offers_undo,
        room=caller.room,
    )
    tell_of_wait.set(partial(_tell_of_wait, report_soon, call.tool))
    failed = True
    try:
        if tool is None:
            known = ", ".join(tools) or "none"
            raise ToolFailed(f"There is no such tool for this user. The tools are: {known}.")
        output, failed = await _Invocation(caller, tool, ctx, arguments).output(report), False
    except Paused as paused:
        if attended:
            return Outcome(paused.pause, ctx.named_rows)
        question = paused.pause.cards.as_text()
        output = f"Not resolved: only the user can choose. Report this.\n{question}"
    except Exception as error:
        output = _explain(error, caller.turn_id, ctx)
    finally:
        caller.known_rows.update(map(row_key, ctx.named_rows))
        await asyncio.sleep(0)  # lets the tool's last notice go out before its step
    if ctx.lacked_room:
        output = f"{NOT_SHOWN}\n{output}"
    step = Step(
        step_number=1,
        tool_name=storable(call.tool),
        title=tool.title if tool else None,
        tool_input=arguments,
        tool_output=clipped(storable(output), caller.limits.tool_output_length),
        duration_ms=round((time.monotonic() - start) * 1000),
        status="error" if failed else "done",
        unmatched=ctx.unmatched,
    )
    return Outcome(step, ctx.named_rows)


def _report_soon(
    loop: asyncio.AbstractEventLoop, report: Report, part: Progress | DataTable
) -> None:
    with suppress(RuntimeError):  # a sync tool may outlive the loop
        loop.call_soon_threadsafe(report, part)


def _tell_of_wait(report: Report, tool: str) -> None:
    report(Progress(tool=tool, content=_("The database is busy. Waiting..."), transient=True))


def _explain(error: Exception, turn_id: str, ctx: CallContext) -> str:
    if is_lock_error(error):
        ctx.notify(locked_message())  # whatever the model makes of it
        return locked_message()
    if isinstance(error, ToolFailed | ModelRetry):
        return str(error.message)
    if isinstance(error, ValidationError):
        return " ".join(error.messages)
    if isinstance(error, PermissionDenied):
        return _("You do not have permission to do that.")
    logger.error("turn=%s tool %s raised", turn_id, ctx.tool, exc_info=error)
    if ctx.state.approved:
        ctx.notify(_("The approved change failed with an internal error."))
    return _("The tool failed with an internal error.")


@dataclass
class _Invocation:
    caller: Caller
    tool: BaseTool
    ctx: CallContext
    arguments: dict[str, Any]

    async def output(self, report: Report) -> str:
        tool, ctx = self.tool, self.ctx
        if isinstance(tool, AsyncTool):
            return str(await tool.function(ctx, **tool.validate(self.arguments)))
        if ctx.state.approved is None:
            return await run_until_cancelled(self.caller.access.threads, self._read_or_ask)
        if not ctx.state.approved:
            return REJECTED
        write = await self._write()
        report(Wrote(write=write))
        ctx.notify(_("The approved change was made."))
        return write.output

    async def _write(self) -> Write:
        """Stopping the turn undoes the change, unless its commit has begun."""
        stop, threads = Stop(), self.caller.access.threads
        writing = asyncio.create_task(run_on(threads, partial(stop.run, self._apply)))
        self.caller.writing = writing
        try:
            return await asyncio.shield(writing)
        except asyncio.CancelledError:
            if stop.request():
                writing.cancel()
            raise

    def _read_or_ask(self) -> str:
        result = self._invoke()
        if not isinstance(result, Change):
            return as_output(result, self.caller.access.catalog.label)
        if not self.ctx.attended:
            raise PermissionDenied
        self.caller.access.check_scope()
        ask_for_approval(self.ctx, result)

    def _apply(self) -> Write:
        caller = self.caller
        caller.access.check_scope()
        if not isinstance(change := self._invoke(), Change):
            raise record_changed()
        if not change.transactional:
            last_chance_to_stop()
        catalog, length = caller.access.catalog, caller.limits.tool_output_length
        return apply_approved(self.ctx, change, caller.record_write, catalog, length)

    def _invoke(self) -> Any:
        """The tool's result, or the Change that it would make."""
        access, tool, ctx = self.caller.access, self.tool, self.ctx
        access.note_scope()
        if tool.project_code:
            access.check_scope()
        values = tool.validate(self.arguments)
        if tool.writes:
            return ToolChange(tool, ctx, values, NamedRows(access.catalog, for_writing=True))
        return tool.invoke(ctx, with_rows(values, partial(NamedRows(access.catalog).find, ctx)))
