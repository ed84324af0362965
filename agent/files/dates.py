"""Columns of dates, with or without a time of day."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from functools import cache
from typing import Any

from agent.files.numbers import read_each
from agent.files.sheets import Column

# The styles, each named after what comes first in 01/02/03.
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day", "month", "year"
CLEAR_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
FORMATS = {
    DAY_FIRST: ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"),
    MONTH_FIRST: ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
    YEAR_FIRST: ("%y/%m/%d",),
}
MAX_LENGTH = 40
_NOT_ISO_DAY = re.compile(r"\n(?![0-9]{4}-[0-9]{2}-[0-9]{2}\n|\n|\Z)")
_NOT_ISO = re.compile(r"\n(?![0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:.*)?\n|\n|\Z)")
# Spares other text the formats, which are slow to try.
_MAY_BE_DAY = re.compile(r"(?:[0-9]{1,4}[-/.年 ]|[A-Za-z]{3,9} ).{3,16}")
_CLOCK = re.compile(r"\s+([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?\s*([AP]M)?$", re.IGNORECASE)


def read_dates(name: str, cells: list[str]) -> dict[str, Column]:
    """The column in each style that fits all of its cells."""
    text = "\n".join(["", *cells, ""])
    with suppress(ValueError):
        if not _NOT_ISO_DAY.search(text):
            days = read_each(date.fromisoformat, cells)
            return dict.fromkeys(FORMATS, Column(name, "date", days))
        if not _NOT_ISO.search(text):
            moments = read_each(datetime.fromisoformat, cells)
            return dict.fromkeys(FORMATS, Column(name, "datetime", moments))
    if clear := _read(name, cells, CLEAR_FORMATS):
        return dict.fromkeys(FORMATS, clear)
    found = {style: _read(name, cells, own + CLEAR_FORMATS) for style, own in FORMATS.items()}
    return {style: column for style, column in found.items() if column}


def _read(name: str, cells: list[str], formats: tuple[str, ...]) -> Column | None:
    latest_first = list(formats)

    @cache
    def read_day(text: str) -> date:
        for at, pattern in enumerate(latest_first if _MAY_BE_DAY.fullmatch(text) else ()):
            with suppress(ValueError):
                day = datetime.strptime(text, pattern).date()
                latest_first.insert(0, latest_first.pop(at))
                return day
        raise ValueError(text)

    def read_moment(text: str) -> datetime:
        if len(text) > MAX_LENGTH or not (clock := _CLOCK.search(text)):
            return datetime.combine(read_day(text), time())
        hours, minutes, seconds, half = clock.groups()
        hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
        at = time(hour, int(minutes), int(seconds or 0))
        return datetime.combine(read_day(text[: clock.start()]), at)

    has_times = ":" in "".join(cells)
    read: Any = read_moment if has_times else read_day
    try:
        values = read_each(read, cells)
    except ValueError:
        return None
    return Column(name, "datetime" if has_times else "date", values)
