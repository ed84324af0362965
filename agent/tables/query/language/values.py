"""Constants, CASE, coalesce, casts and the functions of text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import models
from django.db.models import Case, Value, When, functions
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.record import storable
from agent.tables.query.parse.literals import read_number
from agent.tables.query.parse.parser import refuse, written
from agent.tables.query.plan.portable import is_not, only_if
from agent.tables.query.plan.terms import Term, constant, converted
from agent.tables.query.resolve.columns import as_text
from agent.tables.query.scope import Scope, compiles, sql_function

DATE_PREFIXES: dict[Any, str] = {(1, 4): "%Y", (1, 7): "%Y-%m", (1, 10): "%Y-%m-%d"}
TEXT_FUNCTIONS = {"lower": functions.Lower, "upper": functions.Upper, "trim": functions.Trim}


@compiles(exp.Literal, exp.National, parts="this is_string")
def literal(scope: Scope, node: Any) -> Term:
    """Text or a number."""
    if not node.is_number:
        return constant(storable(node.name))
    try:
        return constant(read_number(node.name))
    except (ValueError, ArithmeticError):
        raise ToolFailed(f"{written(node)} is not a usable number.") from None


@compiles(exp.Boolean, exp.Null)
def keyword(scope: Scope, node: Any) -> Term:
    """TRUE, FALSE or NULL."""
    return constant(node.this)


@compiles(exp.Anonymous, parts="this expressions")
def function(scope: Scope, node: Any) -> Term:
    """A function from the table of functions."""
    return scope.call(node.name.lower(), node.expressions)


@compiles(exp.Case, parts="this ifs default")
def case(scope: Scope, node: Any) -> Term:
    """CASE, with or without a value to compare."""
    branches = node.args["ifs"]
    tests = [
        scope.condition(
            exp.EQ(this=node.this.copy(), expression=b.this.copy()) if node.this else b.this
        )
        for b in branches
    ]
    results = [*(b.args["true"] for b in branches), node.args.get("default") or exp.null()]
    return _choose(scope, tests, results)


@sql_function("if", "iif")
def if_(scope: Scope, name: str, condition: Any, then: Any, otherwise: Any) -> Term:
    """A CASE with one test."""
    return _choose(scope, [scope.condition(condition)], [then, otherwise])


@sql_function("coalesce", "ifnull", "nvl", "isnull")
def coalesce(scope: Scope, name: str, value: Any, fallback: Any, *more: Any) -> Term:
    """The first value that is not empty."""
    model, terms = _of_one_kind(scope, [value, fallback, *more])
    expression = functions.Coalesce(*(t.filled for t in terms), output_field=model.output)
    first, *others = terms
    if first.is_aggregate and first.name in ("sum", "count") and others[0].value == 0:
        return model.like(expression, first.bracketed, *terms)  # that none add up to 0 is no news
    words = {"value": first.bracketed, "other": _(", ").join(term.text for term in others)}
    return model.like(expression, _("%(value)s (or else %(other)s)") % words, *terms)


@sql_function("greatest", "least")
def outermost(scope: Scope, name: str, value: Any, other: Any, *more: Any) -> Term:
    """The highest or the lowest of the values that are not empty."""
    given = [value, other, *more]
    # Only PostgreSQL skips NULL, so each value falls back on the others.
    turns = ([node.copy() for node in given[at:] + given[:at]] for at in range(len(given)))
    model, terms = _of_one_kind(
        scope, [exp.Anonymous(this="coalesce", expressions=t) for t in turns]
    )
    if model.kind not in ("number", "duration", "date", "datetime") or model.choices or model.unit:
        raise ToolFailed(f"{name} takes plain numbers or dates. Use CASE.")
    choose = functions.Greatest if name == "greatest" else functions.Least
    expression = choose(*(term.expression for term in terms), output_field=model.output)
    words = _("the highest of %(values)s") if name == "greatest" else _("the lowest of %(values)s")
    parts = terms[0].parts
    text = words % {"values": _(", ").join(part.bracketed for part in parts)}
    return model.like(expression, text, *parts, is_compound=True)


@sql_function("nullif")
def nullif(scope: Scope, name: str, value: Any, unwanted: Any) -> Term:
    """A value, or NULL where it equals another."""
    term = scope.value(value)
    term = as_text(term, scope.database) if term.kind == "row" else term
    test = scope.condition(exp.EQ(this=value.copy(), expression=unwanted.copy()))
    expression = only_if(is_not(test.expression), term.expression, term.output)
    return term.like(expression, f"nullif({term.text}, {scope.value(unwanted).text})", term, test)


@compiles(exp.Cast, parts="this to")
def cast(scope: Scope, node: Any) -> Term:
    """CAST, `::` and typed constants such as DATE '2026-01-31'."""
    target, types = node.to, exp.DataType
    if target.is_type("date"):
        return scope.call("date", [node.this])
    if target.is_type(*types.TEMPORAL_TYPES) and not target.is_type("time"):
        return scope.call("datetime", [node.this])
    if target.is_type("interval"):
        return scope.value(exp.Interval(this=node.this.copy()))
    if target.is_type(*types.INTEGER_TYPES):
        return scope.call("round", [node.this])
    if target.is_type(*types.REAL_TYPES):
        places = [size.this for size in target.expressions[1:]]
        return scope.call("round", [node.this, *places]) if places else scope.typed(node.this, 0)
    if target.is_type(*types.TEXT_TYPES):
        return _text(scope, node.this)
    if target.is_type("time", "boolean", "uuid") and isinstance(node.this, exp.Literal):
        return scope.value(node.this)
    refuse(node, "Leave the cast out.")


@sql_function(*TEXT_FUNCTIONS)
def change_text(scope: Scope, name: str, text: Any) -> Term:
    """lower, upper and trim."""
    term = _text(scope, text)
    if term.is_constant:
        return constant(getattr(term.value, "strip" if name == "trim" else name)())
    expression = TEXT_FUNCTIONS[name](term.expression, output_field=term.output)
    return term.like(expression, term.text, term)


@sql_function("length", "char_length", "len")
def length(scope: Scope, name: str, text: Any) -> Term:
    """The number of characters."""
    term = _text(scope, text)
    said = _("length of %(value)s") % {"value": term.text}
    return Term(functions.Length(term.expression), "number", said, [term], places=0)


@sql_function("substr", "substring")
def substring(scope: Scope, name: str, text: Any, start: Any, length: Any = None) -> Term:
    """Some characters, counted from 1."""
    numbers = [int(scope.fixed(node, 1)) for node in (start, length) if node]
    term = scope.value(text)
    if term.kind in ("date", "datetime") and (pattern := DATE_PREFIXES.get(tuple(numbers))):
        return scope.call("strftime", [exp.Literal.string(pattern), text])
    term = _as_plain_text(scope, term)
    if not all(0 < number < 2**31 for number in numbers):
        raise ToolFailed("substr counts from 1, and takes at least 1 character.")
    expression = functions.Substr(term.expression, *numbers, output_field=term.output)
    return term.like(expression, f"substr({', '.join(map(str, [term.text, *numbers]))})", term)


@sql_function("left")
def left(scope: Scope, name: str, text: Any, length: Any) -> Term:
    """The first characters."""
    return substring(scope, name, text, exp.Literal.number(1), length)


@sql_function("replace")
def replace_text(scope: Scope, name: str, text: Any, old: Any, new: Any) -> Term:
    """Text with one piece put in place of another."""
    terms = [_text(scope, node) for node in (text, old, new)]
    expression = functions.Replace(*(t.expression for t in terms), output_field=models.TextField())
    return Term(expression, "text", f"replace({', '.join(t.text for t in terms)})", terms)


@sql_function("concat")
def concat(scope: Scope, name: str, text: Any, *more: Any) -> Term:
    """Texts joined end to end. An empty one adds nothing."""
    terms = [_text(scope, node) for node in (text, *more)]
    if all(term.is_constant for term in terms):
        return constant("".join(term.value or "" for term in terms))
    pieces = [term.expression for term in terms]
    expression = functions.Concat(*pieces, Value(""), output_field=models.TextField())
    said = " + ".join(term.text for term in terms if term.text.strip())
    return Term(expression, "text", said, terms)


@compiles(exp.DPipe, parts="this expression safe")
def pipes(scope: Scope, node: Any) -> Term:
    """`a || b`."""
    return concat(scope, "concat", node.this, node.expression)


def _text(scope: Scope, node: Any) -> Term:
    return _as_plain_text(scope, scope.value(node))


def _as_plain_text(scope: Scope, term: Term) -> Term:
    term = as_text(term, scope.database)
    if term.kind == "text" or term.is_constant:
        return converted(term, constant(""))
    if term.kind == "date" or (term.kind == "number" and term.places == 0):
        expression = functions.Cast(term.expression, models.TextField())
        return Term(expression, "text", term.text, [term])
    advice = " Use date_trunc or extract." if term.kind == "datetime" else ""
    raise ToolFailed(f"{term.text} is not text.{advice}")


def _choose(scope: Scope, tests: list[Term], results: list[Any]) -> Term:
    model, terms = _of_one_kind(scope, results)
    *chosen, otherwise = terms
    pairs = list(zip(tests, chosen, strict=True))
    whens = (When(test.expression, then=term.expression) for test, term in pairs)
    expression = Case(*whens, default=otherwise.expression, output_field=model.output)
    said = [_("%(value)s if %(test)s") % {"value": v.text, "test": t.text} for t, v in pairs]
    if otherwise.value is not None or not otherwise.is_constant:
        said.append(_("otherwise %(value)s") % {"value": otherwise.text})
    # `sum(CASE WHEN customer.vip THEN 1 END)` counts this table's rows, not customers.
    reads_no_column = not any(term.nodes for term in terms)
    rows = scope.whole_rows if scope.clause == "aggregate" and reads_no_column else []
    branch = (*pairs[0], otherwise) if len(pairs) == 1 else None
    text = _(", ").join(said)
    return model.like(expression, text, *tests, *terms, *rows, is_compound=True, branch=branch)


def _of_one_kind(scope: Scope, nodes: Sequence[Any]) -> tuple[Term, list[Term]]:
    """The values of several branches in one kind, and a term that stands for that kind."""
    terms = [scope.value(node) for node in nodes]
    given = [term for term in terms if term.kind != "null"] or [constant("")]
    model = next((term for term in given if not term.is_constant), given[0])
    is_labelled = model.kind == "row" or any(t.choices != model.choices for t in given)
    if model.kind == "number" and all(t.kind == "number" for t in given):
        model = replace(model, choices={} if is_labelled else model.choices)
    elif is_labelled or (model.kind != "text" and any(_is_words(t, model) for t in given)):
        terms = [_as_plain_text(scope, term) for term in terms]
        model = constant("")
    terms = [converted(term, model) for term in terms]
    if model.kind in ("interval", "other"):
        raise ToolFailed(f"{model.text} cannot be chosen by CASE or coalesce.")
    places = [term.places for term in terms]
    most = None if None in places else max(filter(None, places), default=0)
    unit = model.unit if all(term.unit == model.unit for term in given) else ""
    return replace(model, places=most, unit=unit), terms


def _is_words(term: Term, model: Term) -> bool:
    """Whether a constant such as 'none' stands beside values of another kind."""
    try:
        converted(term, model)
    except ToolFailed:
        return term.kind == "text"
    return False
