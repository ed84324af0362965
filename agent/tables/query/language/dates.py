"""Dates and times, as the user's clock shows them. Fixed ones are worked out in Python."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta
from django.conf import settings
from django.db import connections, models
from django.db.models import ExpressionWrapper, Value, functions
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy
from pydantic_ai import ToolFailed

from agent.tables.query.parse.literals import midnight, now, read_period
from agent.tables.query.plan.portable import Template, number_field, whole_quotient
from agent.tables.query.plan.terms import Term, as_timedelta, constant, converted
from agent.tables.query.scope import Scope

TIME_KINDS = {"date", "datetime", "interval"}
UNITS = {
    "year": pgettext_lazy("unit of time", "year"),
    "quarter": pgettext_lazy("unit of time", "quarter"),
    "month": pgettext_lazy("unit of time", "month"),
    "week": pgettext_lazy("unit of time", "week"),
    "day": pgettext_lazy("unit of time", "day"),
    "hour": pgettext_lazy("unit of time", "hour"),
    "minute": pgettext_lazy("unit of time", "minute"),
    "second": pgettext_lazy("unit of time", "second"),
}
SECONDS = {"epoch": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
LARGER = {"hour": "day", "minute": "hour", "second": "minute"}
# The weekday's numbers: Django's lookup, what to add to it, and the same from a Python date.
WEEKDAYS: dict[str, tuple[str, int, Any]] = {
    "dow": ("week_day", -1, lambda day: day.isoweekday() % 7),
    "dayofweek": ("week_day", 0, lambda day: day.isoweekday() % 7 + 1),
    "isodow": ("iso_week_day", 0, date.isoweekday),
    "weekday": ("iso_week_day", -1, date.weekday),
}
WEEKDAY_WORDS = {
    "dow": pgettext_lazy("unit of time", "weekday, 0 is Sunday"),
    "dayofweek": pgettext_lazy("unit of time", "weekday, 1 is Sunday"),
    "isodow": pgettext_lazy("unit of time", "weekday, 1 is Monday"),
    "weekday": pgettext_lazy("unit of time", "weekday, 0 is Monday"),
}


def shift_or_subtract(left: Term, right: Term, *, backwards: bool) -> Term:
    """A date plus or minus an interval or days, or the time between two dates."""
    if not backwards and left.kind in ("interval", "number"):
        left, right = right, left
    left = dated(left)
    if backwards and right.kind in ("date", "datetime", "text"):
        return time_between(left, dated(right))
    if right.kind == "number" and right.is_constant:
        right = read_interval(f"{right.value} days")
    if right.kind != "interval":
        raise ToolFailed(f"Add a fixed interval to {left.text}, as in + INTERVAL '7 days'.")
    sign = -1 if backwards else 1
    if left.is_constant:
        try:
            shifted = left.value + sign * right.value
        except ValueError:
            raise ToolFailed("A date is out of range.") from None
        return (
            constant(as_datetime(shifted)) if isinstance(shifted, datetime) else constant(shifted)
        )
    span = sign * as_timedelta(right)
    if left.kind == "date" and span % timedelta(1):
        raise ToolFailed(f"{left.text} has no time of day. Add whole days.")
    expression: Any = ExpressionWrapper(left.expression + Value(span), models.DateTimeField())
    if left.kind == "date":
        expression = functions.Cast(expression, models.DateField())
    text = f"{left.text} {'−' if backwards else '+'} {right.text}"
    return Term(expression, left.kind, text, [left], is_compound=True)


def as_day(scope: Scope, term: Term) -> Term:
    """The user's day on which a time falls."""
    return (
        replace(truncated(scope, term, "day"), text=term.text) if term.kind == "datetime" else term
    )


def time_between(later: Term, earlier: Term) -> Term:
    """The days between two dates, or the duration between two times."""
    text = f"{later.text} − {earlier.bracketed}"
    if later.kind != earlier.kind:
        if not (later.is_constant or earlier.is_constant):
            raise ToolFailed("Subtract two dates or two times. date(x) makes a time a date.")
        model = earlier if later.is_constant else later
        later, earlier = converted(later, model), converted(earlier, model)
    sides, parts = (later.expression, earlier.expression), [later, earlier]
    if later.kind == "date":
        days = Template(
            "{0} - {1}",
            *sides,
            output=number_field(0),
            mysql="DATEDIFF({0}, {1})",
            sqlite="CAST(julianday({0}) - julianday({1}) AS INTEGER)",
        )
        return Term(days, "number", text, parts, places=0, is_compound=True)
    seconds = Template(
        "EXTRACT(EPOCH FROM {0} - {1})",
        *sides,
        output=number_field(None),
        mysql="TIMESTAMPDIFF(MICROSECOND, {1}, {0}) / 1000000",
        sqlite="ROUND((julianday({0}) - julianday({1})) * 86400, 3)",
    )
    return Term(seconds, "duration", text, parts, is_compound=True)


def length_of(term: Term, unit: str) -> Term:
    """A duration in whole units, or in seconds for `epoch`."""
    text = _with_unit(term, UNITS.get(unit, UNITS["second"]))
    if unit == "epoch":
        return Term(term.expression, "number", text, [term])
    return Term(whole_quotient(term.expression, SECONDS[unit]), "number", text, [term], places=0)


def rest_of(term: Term, unit: str) -> Term:
    """The hours of a duration beyond its whole days, or its minutes or seconds likewise."""
    whole, per_larger = length_of(term, unit), SECONDS[LARGER[unit]] // SECONDS[unit]
    rest = Template(f"{{0}} %% {per_larger}", whole.expression, output=number_field(0))
    return whole.like(rest, f"{whole.text} mod {per_larger}", term, is_compound=True)


def units_between(scope: Scope, later: Term, earlier: Term, unit: str) -> Term:
    """The whole units from one date or time to another. Months and years go by the day."""
    if unit in MONTHS:
        # Counting 100 to a month, an earlier day of the month leaves the last month unfinished.
        parts = ("year", "month", "day")
        sides = [part_of(scope, t, part).expression for t in (later, earlier) for part in parts]
        sql = "({0} - {3}) * 1200 + ({1} - {4}) * 100 + {2} - {5}"
        whole = whole_quotient(Template(sql, *sides, output=number_field(0)), 100 * MONTHS[unit])
    else:
        span = time_between(later, earlier)
        sql = "{0}" if span.kind == "duration" else f"{{0}} * {SECONDS['day']}.0"
        seconds = Template(sql, span.expression, output=number_field(None))
        whole = whole_quotient(seconds, SECONDS[unit])
    said = Term(None, "null", f"{later.text} − {earlier.bracketed}", is_compound=True)
    return Term(whole, "number", _with_unit(said, UNITS[unit]), [later, earlier], places=0)


def truncated(scope: Scope, term: Term, unit: str) -> Term:
    """The start of the unit of time in which a date or a time falls."""
    is_day_or_more = SECONDS.get(unit, SECONDS["day"]) >= SECONDS["day"]
    if term.is_constant:
        start = _start_of(as_datetime(term.value), unit)
        return constant(start.date() if is_day_or_more else start)
    if term.kind == "date" and (unit == "day" or not is_day_or_more):
        return term
    text = _with_unit(term, UNITS[unit])
    if not is_day_or_more:
        return Term(_cut_time(scope, term.expression, unit), "datetime", text, [term])
    _check_zone(scope, term)
    output: Any = models.DateField()
    expression: Any = term.expression
    if unit == "week" and term.kind == "datetime":  # MySQL would keep the time of day
        expression = functions.Trunc(expression, "day", output_field=output)
    expression = functions.Trunc(expression, unit, output_field=output)
    expression = Template("{0}", expression, output=output, postgresql="({0})::date")
    return Term(expression, "date", text, [term], unit=unit)


def _cut_time(scope: Scope, moment: Any, unit: str) -> Any:
    """Cut on the database's clock: on the user's, it would be hours off in any further use."""
    zone = connections[scope.database].timezone
    output: Any = models.DateTimeField()
    # In zones such as India's, the user's hours start in the middle of the database's.
    ahead = now().replace(tzinfo=zone) - now() if zone else timedelta()
    if shift := ahead % timedelta(seconds=SECONDS[unit]):
        moment = ExpressionWrapper(moment + Value(shift), output)
    cut = functions.Trunc(moment, unit, output_field=output, tzinfo=zone)
    start = Template("{0}", cut, output=output, postgresql="({0})::timestamptz")
    return ExpressionWrapper(start - Value(shift), output) if shift else start


def _start_of(value: datetime, unit: str) -> datetime:
    if unit in ("hour", "minute", "second"):
        return value.replace(
            minute=value.minute * (unit != "hour"), second=value.second * (unit == "second")
        )
    day = value.date()
    if months := MONTHS.get(unit):
        return midnight(day.replace(month=day.month - (day.month - 1) % months, day=1))
    return midnight(day - timedelta(day.weekday() if unit == "week" else 0))


def part_of(scope: Scope, term: Term, unit: str) -> Term:
    """A part of a date as a number, such as its month."""
    others = {"quarter": lambda d: (d.month + 2) // 3, "week": lambda d: d.isocalendar().week}
    lookup, offset, of_date = WEEKDAYS.get(unit, (unit, 0, others.get(unit)))
    if term.is_constant:
        value = as_datetime(term.value)
        return constant(of_date(value) if of_date else getattr(value, unit))
    if term.kind == "date" and unit in ("hour", "minute", "second"):
        raise ToolFailed(f"{term.text} has no time of day.")
    _check_zone(scope, term)
    expression: Any = functions.Extract(term.expression, lookup)
    expression = expression + offset if offset else expression
    text = _with_unit(term, (UNITS | WEEKDAY_WORDS)[unit])
    return Term(expression, "number", text, [term], places=0, unit=unit)


def _check_zone(scope: Scope, term: Term) -> None:
    """MySQL converts to NULL, with no error, if its tables of time zones were never loaded."""
    connection = connections[scope.database]
    converts = settings.USE_TZ and timezone.get_current_timezone_name() != connection.timezone_name
    if term.kind == "datetime" and converts and not connection.features.has_zoneinfo_database:
        raise ToolFailed(
            "The database has no time zone tables, so it cannot take dates apart. "
            "Compare with a range instead, as in x >= '2026-01-01' AND x < '2026-02-01'."
        )


def dated(term: Term) -> Term:
    """A term that must be a date or a time. Text is read as one."""
    if term.kind == "text" and term.is_constant:
        kind: Any = "date" if read_period(term.value) else "datetime"
        return converted(term, Term(None, kind, "This place"))
    if term.kind not in ("date", "datetime") or (term.is_constant and term.value is None):
        raise ToolFailed(f"{term.text} is not a date.")
    return term


def as_datetime(value: date) -> datetime:
    """A date as its midnight."""
    if not isinstance(value, datetime):
        return midnight(value)
    return timezone.make_aware(value) if settings.USE_TZ and timezone.is_naive(value) else value


def read_interval(text: str) -> Term:
    """An interval from text such as `3 months`."""
    piece = rf"\s*([-+]?\d{{1,6}})\s*({'|'.join(UNITS)})s?\s*"
    if not re.fullmatch(f"(?:{piece})+", text.lower()):
        raise ToolFailed(f"'{text.strip()[:40]}' is no interval. Write INTERVAL '3 days'.")
    span, said = relativedelta(), []
    for count, unit in re.findall(piece, text.lower()):
        length: Any = {"months": 3 * int(count)} if unit == "quarter" else {f"{unit}s": int(count)}
        span += relativedelta(**length)
        said.append(f"{count} {UNITS[unit]}")
    return Term(None, "interval", " ".join(said), is_constant=True, value=span)


def _with_unit(term: Term, unit: object) -> str:
    return _("%(value)s (%(unit)s)") % {"value": term.bracketed, "unit": unit}
