"""A turn that undoes an earlier one's change. It has no model."""

from collections.abc import Callable

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from agent.approvals.change import Change
from agent.calls.access import Access
from agent.calls.runner import Call, run_call
from agent.calls.table_tools import ChangeTool
from agent.events import DataTable, Emit, Progress, Stepped, UndoRecord, Write, Wrote
from agent.questions import CallState, Pause
from agent.runtime.answer import Answer
from agent.runtime.direct import NO_MODEL
from agent.runtime.turn import Run, TurnInput
from agent.tools.call_context import CallContext
from agent.tools.function import BuiltInTool
from agent.tools.showing import escape_markdown

TOOL = "undo"
NOTE = "The user clicked Undo, which works without you. It is done only if an answer says so."


def undo_message(write: Write) -> str:
    """What stands as the user's message when they click Undo."""
    return _("Undo: %(change)s") % {"change": write.description.rstrip("?？")}


class UndoRun(Run):
    """Shows the card for undoing the turn `undone_id` or, if `given` answers that card, obeys."""

    def __init__(
        self,
        access: Access,
        undone_id: str,
        record: UndoRecord | None,
        given: TurnInput,
        emit: Emit,
        record_write: Callable[[Write], None],
    ) -> None:
        def record_undo(write: Write) -> None:
            write.undoes = undone_id
            record_write(write)

        super().__init__(access, NO_MODEL, given, emit, record_undo)
        self._record = record

    async def execute(self) -> Pause | None:
        """Returns the call, if it waits for the user."""
        given, state = self._given, CallState()
        if given.pause and given.selected_id:
            state = given.pause.answered(given.selected_id)[given.pause.call_id]
        else:
            self.memory.note = NOTE
        tools = {TOOL: BuiltInTool(self._undo, name=TOOL, title=_("Undo"), description=NOTE)}
        outcome = await run_call(self._caller, tools, Call(TOOL, {}, TOOL, state), self._tell)
        if isinstance(step := outcome.result, Pause):
            return step
        self._emit(Stepped(step=step))
        text = _("Nothing was undone.") if state.approved is False else step.tool_output
        paragraphs = map(escape_markdown, text.split("\n\n"))
        Answer(self._emit, given.limits.answer_length).text("\n\n".join(paragraphs))
        return None

    def _undo(self, ctx: CallContext) -> Change:
        from agent.writes.undoing import Undo  # which needs the query compiler

        access = self._access
        tool = next((t for t in access.toolkit.tools if isinstance(t, ChangeTool)), None)
        if not (tool and self._record):
            raise PermissionDenied
        return Undo(ctx, access.catalog, tool.tables, self._record)

    def _tell(self, part: Progress | DataTable | Wrote) -> None:
        if not isinstance(part, DataTable):
            self._emit(part)
