"""Dates that are written out in a query. Models often write "last month" so."""

import re
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta
from django.utils import timezone

# How far a date moves at a time. Only the user knows: 1 January begins a day, a month and a year.
PERIODS = ["day", "week", "month", "year"]
_TEXT = re.compile(r"(?i)(?:\bdate\s*)?'((?:[^']|'')*)'")


def fixed_dates(sql: str) -> list[str]:
    """Those that will not move with the calendar."""
    texts = (text for text in _TEXT.findall(sql) if re.match(r"\d{4}-\d\d\b", text))
    return list(dict.fromkeys(texts))


def moving(sql: str, period: str) -> str:
    """The query with each plain date counted from the start of the current `period`."""
    today = timezone.now().astimezone(timezone.get_current_timezone()).date()

    def rewrite(literal: re.Match[str]) -> str:
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", literal[1]):
            return literal[0]
        return f"CAST({_counted(date.fromisoformat(literal[1]), today, period)} AS date)"

    return _TEXT.sub(rewrite, sql)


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
