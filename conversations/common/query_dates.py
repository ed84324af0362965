"""Dates that are written out in a query. Models often write "last month" so."""

import re
from datetime import date, time, timedelta

from dateutil.relativedelta import relativedelta
from django.utils import timezone

# How far a date moves at a time. Only the user knows: 1 January begins a day, a month and a year.
PERIODS = ["day", "week", "month", "year"]
_TEXT = re.compile(r"(?i)(?:\b(?:date|timestamp(?:tz)?)\s*)?'((?:[^']|'')*)'")
_WRITTEN = re.compile(r"(\d{4})-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d:[\d:.]+))?)?")
# As in extract(year FROM placed) = 2026, year(placed) IN (2026) and make_date(2026, 1, 1).
_YEAR_NUMBER = re.compile(
    r"(?i)(?:\byear\b\(?[^()]{1,80}\)[\s<>=]{0,9}(?:in|between)?|make_date)[\s(]{0,9}(\d{4})\b"
)


def fixed_dates(sql: str) -> list[str]:
    """Those that will not move with the calendar."""
    texts = (text for text in _TEXT.findall(sql) if re.match(r"\d{4}[-/年]\d\d?(?!\d)", text))
    return list(dict.fromkeys([*texts, *_YEAR_NUMBER.findall(sql)]))


def moving(sql: str, period: str) -> str | None:
    """The query with each date counted from the start of the current `period`, if all can be."""
    today = timezone.now().astimezone(timezone.get_current_timezone()).date()

    def rewrite(literal: re.Match[str]) -> str:
        if not (written := _WRITTEN.fullmatch(literal[1])):
            return literal[0]
        year, month, day, clock = written.groups()
        counted = _counted(date(int(year), int(month), int(day or 1)), today, period)
        if clock:
            at = time.fromisoformat(clock)
            seconds = 3600 * at.hour + 60 * at.minute + at.second + at.microsecond / 1e6
            return f"(CAST({counted} AS timestamp) + interval '{seconds:.12g} second')"
        return f"CAST({counted} AS date)" if day else f"to_char({counted}, 'YYYY-MM')"

    try:
        moved = _TEXT.sub(rewrite, sql)
    except (ValueError, OverflowError):  # no such day
        return None
    return None if fixed_dates(moved) else moved


def _counted(day: date, today: date, period: str) -> str:
    if period in ("day", "week"):
        start = today - timedelta(days=today.weekday() if period == "week" else 0)
        months, days = 0, (day - start).days
    else:
        start = today.replace(month=1 if period == "year" else today.month, day=1)
        # A month's last day is the day before the next month, however long that month is.
        following = day + timedelta(days=1)
        first = following if following.day == 1 else day.replace(day=1)
        apart = relativedelta(first, start)
        months, days = 12 * apart.years + apart.months, (day - first).days
    steps = (
        f" {'-' if count < 0 else '+'} interval '{abs(count)} {unit}'"
        for count, unit in ((months, "month"), (days, "day"))
        if count
    )
    base = "current_date" if period == "day" else f"date_trunc('{period}', current_date)"
    return base + "".join(steps)
