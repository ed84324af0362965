"""Puts the rows of a change through their forms, and tells the user how far that has got."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from django.utils.translation import gettext as _

from agent.bounds.stopping import check_stop
from agent.tables.editor import Invalid, RowValues
from agent.tools.call_context import CallContext
from agent.writes.batches import sharing_lookups
from agent.writes.target import MAX_ROWS, Target
from agent.writes.uniqueness import check_whole_row, may_break_rules

T = TypeVar("T")
# Progress is told in fifths, and never for fewer rows than this.
MIN_STEP = 50


def validated(
    target: Target, changes: Sequence[RowValues], fields: Collection[str]
) -> Iterator[Any]:
    """For each row and its values, the valid form or the Invalid. Few forms are held at once."""
    progress = RowCounter(target.ctx, _("Checked %(done)d of %(total)d rows..."), len(changes))
    for start in range(0, len(changes), MAX_ROWS):
        batch = changes[start : start + MAX_ROWS]
        with sharing_lookups(batch, fields):
            results = list(progress.counting(target.editor.validate_all(batch)))
        pairs = zip(batch, results, strict=True)
        valid = [(row, form) for (row, _values), form in pairs if not isinstance(form, Invalid)]
        yield from map(_checked, results) if valid and may_break_rules(valid) else results


def _checked(form: Any) -> Any:
    try:
        if not isinstance(form, Invalid):
            check_whole_row(form)
    except Invalid as invalid:
        return invalid
    return form


class RowCounter:
    """Counts rows. `line` is worded from `done` and `total`."""

    def __init__(self, ctx: CallContext, line: str, total: int) -> None:
        self._ctx, self._line, self._total = ctx, line, total
        self._done, self._step = 0, max(total // 5, MIN_STEP)

    def counting(self, rows: Iterable[T]) -> Generator[T]:
        """The same rows, each counted as it comes."""
        for row in rows:
            check_stop()
            self._done += 1
            if self._done % self._step == 0:
                line = self._line % {"done": self._done, "total": self._total}
                self._ctx.notify(line)
            yield row
