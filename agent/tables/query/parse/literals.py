"""How text is read as each kind of value."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dateutil.relativedelta import relativedelta
from django.conf import settings
from django.db import models
from django.utils import dateparse, timezone

from agent.tables.field_kinds import Kind

OUTPUT_FIELDS: dict[Kind, Any] = {
    "boolean": models.BooleanField(),
    "date": models.DateField(),
    "datetime": models.DateTimeField(),
    "time": models.TimeField(),
    "duration": models.DecimalField(),
}
MAX_DIGITS = 30
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "是"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "否"), False)
_PERIOD = re.compile(r"(\d{4})(?:[-/.年](\d\d?)(?:[-/.月](\d\d?)日?|月)?|年)?")


def read_number(text: str) -> int | Decimal:
    """A number, exactly as written. Raises ValueError or ArithmeticError."""
    number = Decimal(re.sub(r"(?<=\d),(?=\d{3}(\D|$))", "", text))
    if not number.is_finite() or abs(number.adjusted()) > MAX_DIGITS:
        raise ValueError(text)
    whole = "." not in text and number == int(number) and abs(number) < 2**63
    return int(number) if whole else number


def read_period(text: str) -> tuple[date, date] | None:
    """The first day of a year, month or day such as 2026-11, and the first day after it."""
    if found := _PERIOD.fullmatch(plain(text)):
        year, month, day = found.groups()
        with suppress(ValueError, OverflowError):
            start = date(int(year), int(month or 1), int(day or 1))
            length: Any = {"days" if day else "months" if month else "years": 1}
            return start, start + relativedelta(**length)
    return None


def read_moment(text: str) -> datetime | None:
    """A date and time, in the user's zone unless it names another."""
    if text.lower() == "now":
        return now()
    if period := read_period(text):
        return midnight(period[0])
    moment = dateparse.parse_datetime(text.replace("/", "-"))
    return moment and in_users_zone(moment)


def in_users_zone(moment: datetime) -> datetime:
    """A time as the user's clock shows it."""
    if timezone.is_naive(moment):
        return timezone.make_aware(moment) if settings.USE_TZ else moment
    return timezone.localtime(moment) if settings.USE_TZ else timezone.make_naive(moment)


def now() -> datetime:
    """The time on the user's clock."""
    return in_users_zone(timezone.now()).replace(microsecond=0)


def midnight(day: date) -> datetime:
    """When the user's day starts."""
    return in_users_zone(datetime(day.year, day.month, day.day))


def plain(text: str) -> str:
    """Text without full-width forms or spaces around it."""
    return unicodedata.normalize("NFKC", text).strip()


# Each gives None, or raises ValueError or ArithmeticError, for text that is not of its kind.
READERS: dict[Kind, Callable[[str], Any]] = {
    "number": read_number,
    "boolean": lambda text: TRUTHS.get(text.lower()),
    "date": lambda text: (moment := read_moment(text)) and moment.date(),
    "datetime": read_moment,
    "time": dateparse.parse_time,
    "duration": dateparse.parse_duration,
}
EXAMPLES: dict[Kind, str] = {
    "number": "12.5",
    "boolean": "true",
    "date": "'2026-01-31'",
    "datetime": "'2026-01-31 18:00'",
    "time": "'18:00'",
    "duration": "INTERVAL '2 hours'",
}
