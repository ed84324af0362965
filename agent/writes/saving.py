"""INSERT and UPDATE: each row goes through its form, before the card and again when it is saved."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.approvals.change import Preview
from agent.questions import Effect, FieldChange, RowChange
from agent.writes.differences import comparable, differences
from agent.writes.filling import Invalid, error_text
from agent.writes.relations import Relation
from agent.writes.target import TableChange, Target
from agent.writes.uniqueness import check_among, check_whole_row
from agent.writes.values import Assignments, Values

logger = logging.getLogger(__name__)

MAX_ERRORS = 8
MAX_REPORTED_LENGTH = 200
ADVICE = "Ask the user for whatever is missing or wrong; never make up a value."


@dataclass
class Draft:
    """One row's valid change. `row` is None for a new one."""

    row: Any
    values: dict[str, Any]
    fields: list[FieldChange]


class Saving(TableChange):
    """What adding and changing rows have in common."""

    verb: str

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._drafts: list[Draft] = []
        self._relations: Mapping[str, Relation] = {}

    def apply(self) -> Any:
        """Save the rows one by one, so that each form sees what the earlier ones left."""
        target, done = self._target, []
        for number, draft in enumerate(self._drafts, 1):
            row = None if draft.row is None else target.load([draft.row.pk])[0]
            try:
                form = target.editor.save(row, draft.values)
            except Invalid as invalid:
                where = self._name(row, number)
                raise _refusal({error: [where] for error in invalid.errors}) from None
            except IntegrityError:
                logger.warning("The database refused an approved change", exc_info=True)
                raise ToolFailed(
                    f"Nothing was changed: the database refused {self._name(row, number)}, "
                    "because a value is missing, taken or not allowed."
                ) from None
            saved = form.instance
            if len(self._drafts) == 1:
                target.ctx.named_rows.append(saved)
            stored = differences(target.table, self._relations, None, form, draft.values)
            # A form's save() may use up a value that is no column.
            known = [name for name in draft.values if name in form.cleaned_data]
            values = {name: stored[name].new[:MAX_REPORTED_LENGTH] for name in known}
            done.append(target.mention(saved) | {"set": values})
        return target.report(self.verb, done)

    def _validate(self, reader: Values, rows: Sequence[Any], given: list[dict[str, Any]]) -> None:
        """Make the drafts, of those rows in which something changes."""
        target, valid, self._drafts = self._target, [], []
        self._relations = reader.relations
        # Saving validates anyway, and the rows are locked meanwhile. Only our history needs more.
        is_settled = target.ctx.state.approved and not self.needs_admin_history
        errors: dict[tuple[str, str], list[str]] = defaultdict(list)
        for number, (row, values) in enumerate(zip(rows, given, strict=True), 1):
            self._pin_times(str(number if row is None else row.pk), values)
            if is_settled:
                self._drafts.append(Draft(row, values, []))
                continue
            try:
                form = self._valid_form(row, values)
                check_whole_row(form)
            except Invalid as invalid:
                where = [self._name(row, number)] if len(rows) > 1 else []
                for error in invalid.errors:
                    errors[error] += where
                continue
            valid.append(form)
            changed = differences(target.table, self._relations, row, form, values)
            if changed or row is None:
                self._drafts.append(Draft(row, values, list(changed.values())))
        if errors:
            raise _refusal(errors)
        if len(valid) > 1:
            check_among(valid)

    def _valid_form(self, row: Any, values: dict[str, Any]) -> Any:
        try:
            return self._target.editor.validate(row, values)
        except PermissionDenied:  # among many rows, the model needs to know which
            raise Invalid([("", _("You do not have permission to do that."))]) from None

    def _pin_times(self, key: str, values: dict[str, Any]) -> None:
        """After the click, now() is still the time that the card showed."""
        state = self._target.ctx.state
        for name, value in values.items():
            if isinstance(value, date | time) and state.approved:
                pinned = state.arguments.get(f"{key}:{name}", value.isoformat())
                values[name] = type(value).fromisoformat(pinned)
            elif isinstance(value, date | time):
                state.arguments[f"{key}:{name}"] = value.isoformat()

    def _preview(self, action: Any, question: str, shown: list[RowChange]) -> Preview:
        for row, draft in zip(shown, self._drafts, strict=True):
            row.fields = draft.fields
        return Preview(
            question,
            rows=[draft.row for draft in self._drafts if draft.row is not None],
            effect=Effect(action=action, rows=shown),
            new_values=[
                {name: comparable(value) for name, value in draft.values.items()}
                for draft in self._drafts
            ],
        )

    def _name(self, row: Any, number: int) -> str:
        if row is None:
            return f"new row {number}"
        return f"{self._target.table.label(row)} (id {row.pk})"


class Insert(Saving):
    """New rows."""

    verb = "added"

    def __init__(self, target: Target, rows: Sequence[Assignments]) -> None:
        super().__init__(target)
        self._rows = rows

    def preview(self) -> Preview:
        """Each new row with its values."""
        target = self._target
        reader = Values(target, target.editor.form_fields(None))
        given = [reader.read(assignments, [None])[0] for assignments in self._rows]
        self._validate(reader, [None] * len(given), given)
        label = capfirst(_("New %(name)s") % {"name": target.table.title})
        shown = [
            RowChange(label=f"{label} {number}" if len(given) > 1 else label)
            for number in range(1, len(given) + 1)
        ]
        question = target.question(_("Add this %(name)s?"), _("Add %(count)d %(names)s?"), shown)
        return self._preview("add", question, shown)


class Update(Saving):
    """New values for the rows that meet a condition."""

    verb = "changed"

    def __init__(self, target: Target, assignments: Assignments) -> None:
        super().__init__(target)
        self._assignments = assignments

    def preview(self) -> Preview:
        """Each row that would change, with its old and new values."""
        target = self._target
        rows = target.rows()
        reader = Values(target, target.editor.form_fields(rows[0]))
        self._validate(reader, rows, reader.read(self._assignments, rows))
        if not self._drafts:
            raise ToolFailed("Nothing needs changing: those are the values already.")
        shown = target.on_card([draft.row for draft in self._drafts])
        one, many = _("Change %(name)s “%(row)s”?"), _("Change %(count)d %(names)s?")
        return self._preview("change", target.question(one, many, shown), shown)


def _refusal(errors: dict[tuple[str, str], list[str]]) -> ToolFailed:
    """Each error once, with the first rows that have it."""
    lines = []
    for (name, message), rows in list(errors.items())[:MAX_ERRORS]:
        more = f" and {len(rows) - 3} more" if len(rows) > 3 else ""
        where = f" In: {', '.join(rows[:3])}{more}." if rows else ""
        lines.append(f"- {error_text(name, message)}{where}")
    return ToolFailed("\n".join(["Nothing was changed. The form says:", *lines, ADVICE]))
