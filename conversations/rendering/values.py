"""A table's JSON values as Python values, and as the reader writes them."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from unicodedata import east_asian_width

from django.utils import formats
from django.utils.dateparse import parse_duration
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

EMPTY = "—"
# A cell that is wider than this, in Latin letters, may wrap.
LONG_WIDTH = 24
MAX_EXPONENT = 100
MAX_PADDED_PLACES = 4
DATE_KINDS = ("date", "datetime", "month", "year")

Value = Decimal | datetime | timedelta | bool | str | None


def read_value(value: Any, kind: str) -> Value:
    """A date becomes its midnight, and a time stays the user's wall time, without its zone.

    A value that is not of its column's kind becomes text.
    """
    if value is None or isinstance(value, bool):
        return value
    try:
        if kind == "number":
            number = Decimal(str(value))
            if number.is_finite() and abs(number.adjusted()) < MAX_EXPONENT:
                return number
        elif kind in DATE_KINDS:
            return datetime.fromisoformat(str(value)).replace(tzinfo=None)
        elif kind == "duration" and (length := parse_duration(str(value))) is not None:
            return length
    except (ArithmeticError, ValueError):
        pass
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def read_rows(rows: list[list[Any]], kinds: list[str]) -> list[list[Value]]:
    """A value for every column of every row. A column's numbers get the same decimal places."""
    columns = [
        _padded([read_value(row[index] if index < len(row) else None, kind) for row in rows])
        for index, kind in enumerate(kinds)
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def _padded(column: list[Value]) -> list[Value]:
    numbers = [value for value in column if isinstance(value, Decimal)]
    places = max((-int(number.as_tuple().exponent) for number in numbers), default=0)
    if not 0 < places <= MAX_PADDED_PLACES:
        return column
    return [Decimal(f"{v:.{places}f}") if isinstance(v, Decimal) else v for v in column]


def format_value(value: Value, kind: str = "text") -> str:
    """The value in the active language's format. A number keeps every digit."""
    match value:
        case None:
            return EMPTY
        case bool():
            return _("Yes") if value else _("No")
        case Decimal():
            return formats.number_format(value)
        case datetime() if kind == "datetime":
            clock = value.time().isoformat("seconds" if value.second else "minutes")
            return f"{formats.date_format(value, 'SHORT_DATE_FORMAT')} {clock}"
        case datetime():
            name = {"month": "YEAR_MONTH_FORMAT", "year": "Y"}.get(kind, "SHORT_DATE_FORMAT")
            return formats.date_format(value, name)
        case timedelta():
            days = abs(value).days
            whole = ngettext("%(count)d day", "%(count)d days", days) % {"count": days}
            clock = str(abs(value) - timedelta(days))
            return "-" * (value.days < 0) + (f"{whole} {clock}" if days else clock)
    return value


def text_width(text: str) -> int:
    """About how many Latin letters wide `text` is."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


def is_long(text: str) -> bool:
    """Whether a cell with this text should wrap, rather than widen its column."""
    return len(text) > LONG_WIDTH or text_width(text) > LONG_WIDTH
