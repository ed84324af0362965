"""How two values compare, by their kinds."""

from datetime import date, time, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta
from django.db.models import Q, lookups
from django.utils import formats
from pydantic_ai import ToolFailed

from agent.tables.field_kinds import stored_text
from agent.tables.query.language.dates import as_day
from agent.tables.query.parse.literals import midnight, read_period
from agent.tables.query.plan.portable import caseless_text
from agent.tables.query.plan.terms import Term, constant, converted, one_of, spoken
from agent.tables.query.resolve.columns import as_text
from agent.tables.query.scope import Scope
from agent.tables.secrets import MaskedText
from agent.tables.text import equals, fold, nearest

LOOKUPS: dict[str, Any] = {
    "=": lookups.Exact,
    "<": lookups.LessThan,
    "<=": lookups.LessThanOrEqual,
    ">": lookups.GreaterThan,
    ">=": lookups.GreaterThanOrEqual,
}
MAX_CHOICES_IN_ERROR = 30


def compare(scope: Scope, left: Term, sign: str, right: Term) -> tuple[Q, str]:
    """The condition `left sign right`, and the words for `right` as it was understood."""
    if left.kind == "other":
        raise left.only_shown()
    if left.kind == "interval":
        raise ToolFailed(f"{left.text} cannot be compared.")
    if right.is_constant:
        if left.choices and not (left.kind == right.kind == "number"):
            return _with_choice(left, sign, right)
        if left.kind in ("date", "datetime") and (period := _period(left, right)):
            return _with_period(left, sign, *period)
        if left.kind == "text" and sign == "=":
            text = converted(right, left).value
            spellings = dict.fromkeys([text, stored_text(left.expression.output_field, text)])
            tests = (equals(left.expression, MaskedText.of(s), scope.database) for s in spellings)
            return Q(*tests, _connector=Q.OR), text
    said = left.choices.get(right.value, right.bracketed) if right.is_constant else right.bracketed
    first, second = comparable(scope, left, right, ordered=sign != "=")
    if right.is_constant and not left.choices:
        value = converted(right, left).value
        from_midnight = sign in (">=", "<") and left.kind == "datetime" and value.time() == time.min
        said = spoken(value.date() if from_midnight else value)
    return Q(LOOKUPS[sign](first, second)), said


def comparable(scope: Scope, left: Term, right: Term, *, ordered: bool) -> tuple[Any, Any]:
    """The two sides as expressions of one kind."""
    if shown := next((term for term in (left, right) if term.kind == "other"), None):
        raise shown.only_shown()
    if left.identifies and right.identifies:
        models = [term.identifies.model._meta.concrete_model for term in (left, right)]  # type: ignore[union-attr]
        if issubclass(models[0], models[1]) or issubclass(models[1], models[0]):  # type: ignore[arg-type]
            return left.expression, right.expression
        if "row" in (left.kind, right.kind):
            raise ToolFailed(f"{left.text} and {right.text} are records of different tables.")
    if "row" in (left.kind, right.kind):
        other = right if left.kind == "row" else left
        if other.kind != "text":
            raise ToolFailed(f"Compare a relation with a name or an id, not with {other.text}.")
        left, right = as_text(left, scope.database), as_text(right, scope.database)
    if left.choices and left.choices == right.choices:
        return (left.sortable, right.sortable) if ordered else (left.expression, right.expression)
    if {left.kind, right.kind} == {"date", "datetime"} and not right.is_constant:
        left, right = as_day(scope, left), as_day(scope, right)
    right = converted(right, left)
    if left.kind == "text":
        left, right = as_text(left, scope.database), as_text(right, scope.database)
        return caseless_text(left.filled), caseless_text(right.filled)
    return left.expression, right.expression


def choice_key(term: Term, text: str) -> Any:
    """The stored value of the choice that has this label or key."""
    by_label = [key for key, label in term.choices.items() if fold(label) == fold(text)]
    by_key = [key for key in term.choices if fold(str(key)) == fold(text)]
    exact = [key for key in by_label + by_key if text in (term.choices[key], key)]
    if found := exact or by_label or by_key:
        return found[0]
    labels = list(term.choices.values())
    close = "".join(f" Did you mean '{label}'?" for label in nearest(text, labels)[:1])
    raise ToolFailed(
        f"{term.text} is never '{text[:80]}': correct that value, or leave it out.{close} "
        f"It is one of: {', '.join(labels[:MAX_CHOICES_IN_ERROR])}."
    )


def _with_choice(left: Term, sign: str, right: Term) -> tuple[Q, str]:
    key, keys = choice_key(left, str(right.value)), list(left.choices)
    keys = sorted(keys) if left.kind == "number" else keys
    at = keys.index(key)
    ranges = {
        "=": [key],
        "<": keys[:at],
        "<=": keys[: at + 1],
        ">": keys[at + 1 :],
        ">=": keys[at:],
    }
    return one_of(left, ranges[sign]), left.choices[key]


def _period(left: Term, right: Term) -> tuple[date, date] | None:
    """The days that a constant stands for, if it is no single moment."""
    if right.kind == "date":
        return right.value, right.value + timedelta(1)
    if right.kind in ("text", "number"):
        return read_period(str(right.value))
    return None


def _with_period(left: Term, sign: str, start: date, end: date) -> tuple[Q, str]:
    first, after = (constant(midnight(d) if left.kind == "datetime" else d) for d in (start, end))
    started = Q(lookups.GreaterThanOrEqual(left.expression, first.expression))
    not_ended = Q(lookups.LessThan(left.expression, after.expression))
    holds = {
        "=": started & not_ended,
        ">=": started,
        "<=": not_ended,
        "<": Q(lookups.LessThan(left.expression, first.expression)),
        ">": Q(lookups.GreaterThanOrEqual(left.expression, after.expression)),
    }[sign]
    if end == start + relativedelta(years=1):
        return holds, str(start.year)
    if end == start + relativedelta(months=1) or (left.unit == "month" and start.day == 1):
        return holds, formats.date_format(start, "YEAR_MONTH_FORMAT")
    return holds, spoken(start)
