"""From the database's values to the ones that people read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.events import ColumnKind
from agent.tables.query.plan.terms import Term
from agent.tables.query.resolve.columns import view_of
from agent.tables.secrets import masked
from agent.tables.table_view import TableView

QUOTIENT_PLACES = 4
_WIDE = Context(prec=100, rounding=ROUND_HALF_UP)

Labeller = Callable[[TableView, list[Any]], list[str]]


def plain_labels(view: TableView, rows: list[Any]) -> list[str]:
    """Each row's label."""
    return [view.label(row) for row in rows]


def stored_value(term: Term, value: Any) -> Any:
    """A value as Python holds it, exactly: a decimal, a duration, a choice's or a row's key."""
    if masked(value) != value:
        raise ToolFailed(f"{term.text} holds a secret, so it cannot be copied.")
    return _exact(term, value)


def _exact(term: Term, value: Any) -> Any:
    if value is None or term.kind not in ("number", "duration"):
        return bool(value) if term.kind == "boolean" and value is not None else value
    if term.kind == "duration":
        return timedelta(seconds=round(float(value), 0 if term.is_quotient else 6))
    if term.places == 0:
        return int(value)
    if isinstance(value, float) and term.node:
        return value
    number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
    if not number.is_finite():
        return float(number)
    if term.places is not None:
        return _WIDE.plus(_WIDE.quantize(number, Decimal(1).scaleb(-term.places)))
    return _WIDE.normalize(number)


def readable(
    term: Term,
    values: Sequence[Any],
    hidden: Sequence[Any],
    database: str,
    labeller: Labeller = plain_labels,
) -> list[Any]:
    """A column's values with labels for choices and rows, and a word for hidden ones."""
    labels: dict[Any, str] = term.choices
    if term.computed:
        shown = term.computed.shown({key for key in values if key is not None})
        values = [shown.get(key) for key in values]
    if term.kind == "row":
        assert term.identifies
        view = view_of(term.identifies)
        rows = view.load((value for value in values if value is not None), database)
        labels = dict(zip(rows, labeller(view, list(rows.values())), strict=True))
    concealed = _("(hidden)")
    return [
        concealed if is_hidden else _readable(term, _exact(term, value), labels)
        for value, is_hidden in zip(values, hidden, strict=True)
    ]


def column_kind(term: Term) -> ColumnKind:
    """How a column sorts and aligns on the page."""
    if term.computed:
        term = replace(term, kind=term.computed.shown_kind())
    if term.choices or term.kind not in ("number", "boolean", "date", "datetime", "duration"):
        return "text"
    if term.kind == "date" and term.unit in ("month", "year"):
        return "month" if term.unit == "month" else "year"
    return term.kind


def _readable(term: Term, value: Any, labels: dict[Any, str]) -> Any:
    if value is None or value == "":
        return None
    if labels:
        return labels.get(value, value)
    if term.is_quotient and isinstance(value, Decimal):
        # A small ratio keeps four digits that say something.
        places = max(QUOTIENT_PLACES, min(3 - value.adjusted(), 12))
        return _WIDE.normalize(_WIDE.quantize(value, Decimal(1).scaleb(-places)))
    return value
