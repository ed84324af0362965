"""Arithmetic and rounding. Decimals stay exact, and `/` never truncates."""

import operator
from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models import functions
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.query.language.dates import TIME_KINDS, shift_or_subtract
from agent.tables.query.plan.portable import Template, divide, exact_number, number_field
from agent.tables.query.plan.terms import Term, constant, converted
from agent.tables.query.scope import Scope, compiles, sql_function

MAX_PLACES = 12
# The sign in SQL, the sign in a caption, and the decimal places of the result.
OPERATORS: dict[type, tuple[str, str, Any]] = {
    exp.Add: ("+", "+", max),
    exp.Sub: ("-", "−", max),
    exp.Mul: ("*", "×", operator.add),
}
# SQLite has no FLOOR of its own in every build, so these are Django's.
WHOLE = {"floor": functions.Floor, "ceil": functions.Ceil, "ceiling": functions.Ceil}


def as_number(term: Term) -> Term:
    """A term as a number: true is 1, and a duration is its seconds."""
    if term.kind == "boolean":
        expression = functions.Cast(term.expression, models.IntegerField())
        return Term(expression, "number", term.text, [term], places=0, is_compound=term.is_compound)
    if term.kind in ("number", "duration"):
        return term
    if term.kind == "other":
        raise term.only_shown()
    if term.is_constant:
        return converted(term, Term(None, "number", "Arithmetic", places=0))
    raise ToolFailed(f"{term.text} is not a number. To count rows, use count(*).")


@compiles(*OPERATORS)
def calculate(scope: Scope, node: Any) -> Term:
    """`+`, `-` and `*`."""
    left, right = scope.value(node.this), scope.value(node.expression)
    sign, said, places_of = OPERATORS[type(node)]
    kinds = {left.kind, right.kind}
    if sign != "*" and "duration" in kinds and not kinds & {"date", "datetime"}:
        model = left if left.kind == "duration" else right
        left, right = converted(left, model), converted(right, model)
    elif sign != "*" and kinds & TIME_KINDS:
        return shift_or_subtract(left, right, backwards=sign == "-")
    left, right = as_number(left), as_number(right)
    exact = left.places is not None and right.places is not None
    places = places_of(left.places, right.places) if exact else None
    places = None if places and places > MAX_PLACES else places
    output = number_field(places)
    expression = Template(f"{{0}} {sign} {{1}}", _wide(left), _wide(right), output=output)
    return _result(exact_number(expression, places), said, left, right, places=places)


@compiles(exp.Div, parts="this expression typed safe")
def quotient(scope: Scope, node: Any) -> Term:
    """`/`."""
    left, right = as_number(scope.value(node.this)), as_number(scope.value(node.expression))
    term = _result(divide(left.expression, right.expression), "÷", left, right, is_quotient=True)
    term.kind = "number" if right.kind == "duration" else term.kind
    return term


@compiles(exp.Mod, parts="this expression safe")
def remainder(scope: Scope, node: Any) -> Term:
    """`%`, of whole numbers."""
    left, right = scope.typed(node.this, 0), scope.typed(node.expression, 0)
    if left.places != 0 or right.places != 0:
        raise ToolFailed("% needs whole numbers. Use round() first.")
    sides = left.expression, right.expression
    expression = Template("{0} %% NULLIF({1}, 0)", *sides, output=number_field(0))
    return _result(expression, "mod", left, right, places=0)


@compiles(exp.Neg)
def negative(scope: Scope, node: Any) -> Term:
    """`-x`."""
    term = as_number(scope.value(node.this))
    if term.is_constant and term.value is not None:
        return constant(-term.value)
    expression = Template("0 - {0}", _wide(term), output=term.output)
    return term.like(expression, f"−{term.bracketed}", term, choices={})


@sql_function("abs")
def absolute(scope: Scope, name: str, number: Any) -> Term:
    """A number without its sign."""
    term = as_number(scope.value(number))
    expression = functions.Abs(term.expression, output_field=term.output)
    return term.like(expression, f"|{term.text}|", term, choices={})


@sql_function("round")
def round_(scope: Scope, name: str, number: Any, places: Any = None) -> Term:
    """Rounds halves away from zero."""
    term = as_number(scope.value(number))
    digits = scope.fixed(places, 2) if places else 0
    if not isinstance(digits, int) or abs(digits) > MAX_PLACES:
        raise ToolFailed(f"round takes a whole number of places, at most {MAX_PLACES}.")
    if term.places is not None and term.places <= digits:
        return term
    # A float may lie just under the half that it stands for, as 2.675 does.
    nudged = f"{{0}} * 1.000000000000001 * {Decimal(10) ** digits:f}"
    expression = Template(
        f"ROUND(CAST({{0}} AS DECIMAL(65, 20)), {digits})",
        term.expression,
        output=number_field(max(digits, 0)),
        sqlite=f"ROUND({nudged}) / {Decimal(10) ** digits:f}",
    )
    said = term.text if term.aggregated else _("%(value)s, rounded") % {"value": term.bracketed}
    places = max(digits, 0)
    return term.like(
        expression, said, term, places=places, choices={}, is_compound=term.is_compound
    )


@sql_function(*WHOLE)
def whole(scope: Scope, name: str, number: Any) -> Term:
    """floor and ceil."""
    term = scope.typed(number, 0)
    expression = WHOLE[name](term.expression, output_field=number_field(0))
    return Term(expression, "number", f"{name}({term.text})", [term], places=0)


def _wide(term: Term) -> Any:
    """Small and unsigned integer columns would overflow."""
    if term.places == 0 and term.node:
        return functions.Cast(term.expression, models.BigIntegerField())
    return term.expression


def _result(expression: Any, sign: str, left: Term, right: Term, **options: Any) -> Term:
    kind: Any = "duration" if "duration" in (left.kind, right.kind) else "number"
    text = f"{left.bracketed} {sign} {right.bracketed}"
    return Term(expression, kind, text, [left, right], is_compound=True, sign=sign, **options)
