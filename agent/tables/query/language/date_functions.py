"""The ways in which SQL's dialects write dates and times."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from django.db.models import Value
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.query.language.dates import (
    LARGER,
    SECONDS,
    UNITS,
    WEEKDAYS,
    as_datetime,
    dated,
    length_of,
    part_of,
    read_interval,
    rest_of,
    shift_or_subtract,
    time_between,
    truncated,
    units_between,
)
from agent.tables.query.parse.literals import now
from agent.tables.query.parse.parser import refuse, unwrap, written
from agent.tables.query.plan.portable import Template, divide, number_field
from agent.tables.query.plan.terms import Term, constant
from agent.tables.query.scope import Scope, compiles, sql_function

# The formats of strftime, date_format and to_char that mean a part of a date, or a cut one.
FORMAT_PARTS = {"%Y": "year", "YYYY": "year", "%m": "month", "MM": "month", "%d": "day"}
FORMAT_PARTS |= {"DD": "day", "%H": "hour", "HH24": "hour", "%w": "dow", "Q": "quarter"}
FORMAT_CUTS = {"%Y%m": "month", "YYYYMM": "month", "%Y%m01": "month", "YYYYMM01": "month"}
FORMAT_CUTS |= {"%Y%m%d": "day", "YYYYMMDD": "day", "%F": "day", "%Y0101": "year"}


@compiles(exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime, exp.Localtimestamp, parts="")
def current(scope: Scope, node: Any) -> Term:
    """current_date and current_timestamp."""
    return clock(scope, "today" if isinstance(node, exp.CurrentDate) else "now")


@sql_function("now", "getdate", "current_timestamp", "today", "curdate", "current_date")
def clock(scope: Scope, name: str) -> Term:
    """The time or the date."""
    return constant(now().date() if name in ("today", "curdate", "current_date") else now())


@compiles(exp.Interval, parts="this unit")
def interval(scope: Scope, node: Any) -> Term:
    """INTERVAL '3 months', or INTERVAL 3 MONTH."""
    return read_interval(f"{scope.fixed(node.this, '1')} {node.text('unit')}")


@sql_function("date", "datetime", "timestamp")
def moment(scope: Scope, name: str, value: Any = None, *modifiers: Any) -> Term:
    """date(x), with SQLite's modifiers such as '-1 month' and 'start of month'."""
    term = _modified(scope, value, modifiers)
    if name == "date":
        return term if term.kind == "date" else truncated(scope, term, "day")
    return constant(as_datetime(term.value)) if term.is_constant else term


@sql_function("date_trunc", "datetrunc")
def date_trunc(scope: Scope, name: str, unit: Any, value: Any) -> Term:
    """The start of the year, quarter, month, week, day, hour or minute."""
    if _word(value) in UNITS and _word(unit) not in UNITS:
        unit, value = value, unit
    term = truncated(scope, _moment(scope, value), _unit(unit, UNITS))
    # `placed > date_trunc('month', now())` means after that midnight, not after that whole day.
    return constant(as_datetime(term.value)) if term.is_constant else term


@compiles(exp.Extract)
def extract(scope: Scope, node: Any) -> Term:
    """extract(month FROM x)."""
    return date_part(scope, "extract", node.this, node.expression)


@sql_function("date_part", "datepart")
def date_part(scope: Scope, name: str, unit: Any, value: Any) -> Term:
    """A part of a date as a number, or the length of a duration."""
    if _is_call(call := unwrap(value), "age") and _word(unit) == "year":
        *later, earlier = (_moment(scope, node) for node in call.expressions)
        if len(later) < 2:
            return units_between(scope, (later or [clock(scope, "today")])[0], earlier, "year")
    term = scope.value(value)
    if term.kind == "number" and _word(unit) == "day":  # one date less another
        return term
    if term.kind != "duration":
        return part_of(scope, dated(term), _unit(unit, UNITS | WEEKDAYS))
    word = _unit(unit, SECONDS)
    if word not in LARGER:
        return length_of(term, word)
    # Alone it is usually meant as the whole length, but SQL gives 2 for the hour of 26 hours.
    if LARGER[word] not in _units_taken_from(value):
        raise ToolFailed(
            f"The {word} of a length of time leaves out its whole {LARGER[word]}s. For all of it "
            f"in {word}s, write extract(epoch FROM {written(value)}) / {SECONDS[word]}."
        )
    return rest_of(term, word)


@sql_function("age")
def age(scope: Scope, name: str, *values: Any) -> Term:
    """PostgreSQL's age, of which only the years are understood, by `date_part`."""
    raise ToolFailed(
        "age() works only in extract(year FROM age(x)). Otherwise subtract the two dates, "
        "or use timestampdiff(month, earlier, later)."
    )


@sql_function("timestampdiff")
def timestampdiff(scope: Scope, name: str, unit: Any, earlier: Any, later: Any) -> Term:
    """MySQL's whole units from one time to another."""
    return units_between(scope, _moment(scope, later), _moment(scope, earlier), _unit(unit, UNITS))


@sql_function(*UNITS, "dayofmonth", "dayofweek", "weekday")
def named_part(scope: Scope, name: str, value: Any) -> Term:
    """year(x), month(x) and so on."""
    return part_of(scope, _moment(scope, value), name.removesuffix("ofmonth"))


@sql_function("strftime", "date_format", "to_char")
def formatted(scope: Scope, name: str, first: Any, second: Any, *modifiers: Any) -> Term:
    """The formats that stand for a year, a month or a day."""
    is_first = isinstance(first, exp.Literal) and "%" in first.name
    pattern, value = (first, second) if is_first else (second, first)
    term = _modified(scope, value, modifiers)
    letters = re.sub(r"[-/. 年月日]", "", scope.fixed(pattern, "%Y-%m"))
    letters = letters if "%" in letters else letters.upper()
    if letters in FORMAT_PARTS:
        return part_of(scope, term, FORMAT_PARTS[letters])
    if letters not in FORMAT_CUTS:
        refuse(pattern, "Use date_trunc('month', x) or extract(month FROM x).")
    return truncated(scope, term, FORMAT_CUTS[letters])


@sql_function("date_add", "date_sub", "adddate", "subdate")
def date_add(scope: Scope, name: str, value: Any, interval: Any) -> Term:
    """MySQL's way to shift a date."""
    return shift_or_subtract(_moment(scope, value), scope.value(interval), backwards="sub" in name)


@sql_function("dateadd")
def dateadd(scope: Scope, name: str, unit: Any, count: Any, value: Any) -> Term:
    """SQL Server's way to shift a date."""
    span = read_interval(f"{scope.fixed(count, 1)} {_unit(unit, UNITS)}")
    return shift_or_subtract(_moment(scope, value), span, backwards=False)


@sql_function("datediff")
def datediff(scope: Scope, name: str, later: Any, earlier: Any) -> Term:
    """The days from one date to another."""
    first, second = (moment(scope, "date", node) for node in (later, earlier))
    return shift_or_subtract(first, second, backwards=True)


@sql_function("julianday")
def julianday(scope: Scope, name: str, value: Any) -> Term:
    """SQLite's count of days, of which two are subtracted."""
    term = _moment(scope, value)
    since = time_between(term, constant(date(2000, 1, 1)))
    days = divide(since.expression, Value(1 if since.kind == "number" else SECONDS["day"]))
    expression = Template("{0} + 2451544.5", days, output=number_field(None))
    return Term(expression, "number", term.bracketed, [term], is_quotient=True)


def _units_taken_from(value: Any) -> Iterator[str]:
    """The units that the statement extracts from this same value."""
    for node in value.root().walk():
        if isinstance(node, exp.Extract) or _is_call(node, "date_part", "datepart"):
            unit, *others = node.expressions or (node.this, node.expression)
            if [unwrap(other) for other in others] == [unwrap(value)]:
                yield _word(unit)


def _is_call(node: Any, *names: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in names and bool(node.expressions)


def _modified(scope: Scope, value: Any, modifiers: Any) -> Term:
    term = _moment(scope, value) if value else constant(now())
    for modifier in (scope.fixed(node, "-1 day").lower().strip() for node in modifiers):
        if (unit := modifier.removeprefix("start of ")) in UNITS:
            term = truncated(scope, term, unit)
        elif modifier != "localtime":
            term = shift_or_subtract(term, read_interval(modifier), backwards=False)
    return term


def _moment(scope: Scope, node: Any) -> Term:
    return dated(scope.value(node))


def _word(node: Any) -> str:
    node = unwrap(node)
    is_word = isinstance(node, exp.Literal | exp.Var | exp.Column)
    return str(node.name).lower().removesuffix("s") if is_word else ""


def _unit(node: Any, known: Any) -> str:
    if _word(node) not in known:
        raise ToolFailed(f"{written(node)} is no unit here. Use one of: {', '.join(known)}.")
    return _word(node)
