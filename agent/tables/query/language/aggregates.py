"""count, sum, avg, min and max. None takes a row twice because another relation repeats it."""

from dataclasses import replace
from typing import Any

from django.db import models
from django.db.models import Count, Max, Min, Q, Value
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.query.language.arithmetic import as_number
from agent.tables.query.language.grain import grain_of, only_chooses, repeated_amount
from agent.tables.query.parse.parser import check_parts, refuse
from agent.tables.query.plan.frame import Frame
from agent.tables.query.plan.nodes import Node, determined_by
from agent.tables.query.plan.portable import (
    Later,
    divide,
    is_not,
    number_field,
    only_if,
    total,
)
from agent.tables.query.plan.terms import Term, joined
from agent.tables.query.resolve.columns import view_of
from agent.tables.query.scope import Scope, compiles, sql_function

WORDS = {
    "count": gettext_lazy("number of %(value)s"),
    "sum": gettext_lazy("sum of %(value)s"),
    "avg": gettext_lazy("average %(value)s"),
    "min": gettext_lazy("lowest %(value)s"),
    "max": gettext_lazy("highest %(value)s"),
}
DATE_WORDS = {"min": gettext_lazy("earliest %(value)s"), "max": gettext_lazy("latest %(value)s")}


@compiles(exp.Filter)
def filtered(scope: Scope, node: Any) -> Term:
    """An aggregate with FILTER (WHERE …)."""
    call = node.this
    if not (isinstance(call, exp.Anonymous) and call.name.lower() in WORDS):
        refuse(node, "FILTER follows count, sum, avg, min or max.")
    if len(call.expressions) > 1:
        refuse(call, "Give it one value.")
    return aggregate(scope, call.name.lower(), *call.expressions, where=node.expression.this)


@sql_function(*WORDS)
def aggregate(scope: Scope, name: str, value: Any = None, *, where: Any = None) -> Term:
    """One value for each group."""
    if scope.clause in _MISPLACED:
        raise ToolFailed(_MISPLACED[scope.clause].format(name))
    distinct = isinstance(value, exp.Distinct)
    if distinct:
        check_parts(value, "expressions")
        if len(value.expressions) != 1:
            refuse(value, "Give it one value, or count the rows of a SELECT DISTINCT.")
        value = value.expressions[0]
    with scope.within(clause="aggregate"):
        term = None if value is None or isinstance(value, exp.Star) else scope.value(value)
        test = scope.condition(where) if where else None
    or_zero = False
    if term and term.branch and not distinct and name in ("count", "sum", "avg"):
        chosen_by, chosen, otherwise = term.branch
        adds_nothing = otherwise.value is None or (name == "sum" and otherwise.value == 0)
        if otherwise.is_constant and adds_nothing and only_chooses(scope, term):
            term, test = chosen, joined([chosen_by, *filter(None, [test])])
            or_zero = otherwise.value is not None
    if name == "count" and not distinct and term and term.is_constant and term.value is not None:
        term = None
    if term is None and (name != "count" or distinct):
        raise ToolFailed(f"Name a column, as in {name}(price).")
    wanted = test.expression if test else Q()
    if term is None:
        result = _count_rows(scope, wanted)
    elif term.nodes and not any(node.root is scope.frame.root for node in term.nodes):
        raise ToolFailed(f"In a subquery, {name}() needs a column of the subquery's own table.")
    elif name == "count":
        result = _count(scope, term, wanted, distinct)
    elif name in ("sum", "avg"):
        result = _add_up(scope, name, as_number(term), wanted, distinct)
    else:
        result = _extreme(name, term, wanted)
    if or_zero:
        result.expression = Coalesce(result.expression, Value(0), output_field=result.output)
    text = _("%(value)s where %(test)s") % {"value": result.text, "test": test.text} if test else ""
    return replace(
        result,
        text=text or result.text,
        parts=[*result.parts, *filter(None, [test])],
        name=name,
        is_aggregate=True,
        is_compound=bool(test),
        hidden_if=(),
    )


_MISPLACED = {
    "WHERE": "{}() cannot stand in WHERE. Use GROUP BY id HAVING …, or a subquery.",
    "SET": "{}() needs a subquery here, as in (SELECT max(x) FROM t).",
    "ON": "{}() cannot stand in ON. Use HAVING.",
    "GROUP BY": "{}() cannot stand in GROUP BY. Group by the other columns.",
    "aggregate": "{}() cannot stand inside another aggregate. Use FROM (SELECT … GROUP BY …).",
}


def _count_rows(scope: Scope, wanted: Q) -> Term:
    """count(*) counts the rows of FROM and its JOINs, however many a dotted path leads to."""
    rows = scope.whole_rows
    grain, finest = grain_of(scope, rows)

    def build() -> Any:
        if not wanted and not _repeats(scope.frame, finest):
            return Count("*")
        return _count_once(scope.frame, grain, finest, Value(1), wanted)

    named = [node for node in scope.joined if finest in (node, node.parent) and node.view]
    title = view_of(named[0]).title_plural if named else _("rows")
    if named and named[0].parent and not scope.frame.conditions:
        title = _("rows")  # a LEFT JOIN has rows without one
    text = WORDS["count"] % {"value": title}
    return Term(Later(build, number_field(0)), "number", text, rows, places=0, counts=finest)


def _count(scope: Scope, term: Term, wanted: Q, distinct: bool) -> Term:
    if term.kind == "interval":
        raise ToolFailed(f"{term.text} cannot be counted.")
    target = term.identifies
    rows = target.view.title_plural if target and target.view else ""
    if distinct:
        text = _("number of different %(value)s") % {"value": rows or term.bracketed}
        value = _where(_visible(term, wanted), term.groupable, term.output)
        return Term(Count(value, distinct=True), "number", text, [term], places=0)
    grain, finest = grain_of(scope, [term])
    if target and target is term.node:
        text = WORDS["count"] % {"value": target.title if target.many else rows}
    else:
        own = finest.view.title_plural if finest.view else _("rows")
        text = _("number of %(rows)s with %(value)s") % {"rows": own, "value": term.bracketed}
    value, wanted = term.filled, _visible(term, wanted)
    if target and target is not term.node and target.foreign_key and term.node and term.node.view:
        value, term = target.foreign_key, replace(term, hidden_if=())  # a hidden one counts too
    counted = Later(lambda: _count_once(scope.frame, grain, finest, value, wanted), number_field(0))
    return Term(counted, "number", text, [term], places=0, counts=finest)


def _count_once(frame: Frame, grain: set[Node], finest: Node, value: Any, wanted: Q) -> Any:
    if not _repeats(frame, finest):
        return Count(_where(wanted, value, value.output_field))
    if len(grain) > 1 or (not isinstance(value, Value) and value != finest.pk):
        return Count(
            _where(wanted & frame.first_appearance(grain, wanted), value, value.output_field)
        )
    return Count(_where(wanted, finest.pk, finest.pk.output_field), distinct=True)


def _add_up(scope: Scope, name: str, term: Term, wanted: Q, distinct: bool) -> Term:
    rows = [] if term.nodes else scope.whole_rows
    grain, finest = grain_of(scope, [term, *rows])
    frame, wanted = scope.frame, _visible(term, wanted)
    repeated = None if distinct else repeated_amount(scope, term, finest)
    if repeated and finest not in determined_by([frame.root], [finest]):
        path = ".".join(finest.path)
        raise ToolFailed(
            f"{name}() would take {repeated.text} again for each of its {path}. To take it once, "
            f"write sum(x) - coalesce(sum({path}.<column>), 0), or "
            f"{name}(x) FILTER (WHERE {path}.<column> = …). "
            f"If it does count for each, start FROM the table of {path}."
        )

    def build() -> Any:
        once = not distinct and _repeats(frame, finest)
        taken = wanted & frame.first_appearance(grain, wanted) if once else wanted
        value = _where(taken, term.expression, term.output)
        added = total(value, term.places, distinct=distinct)
        return added if name == "sum" else divide(added, Count(value, distinct=distinct))

    said = _("different %(value)s") % {"value": term.bracketed} if distinct else term.bracketed
    text = WORDS[name] % {"value": said}
    if finest.view and frame.root not in determined_by([finest], [frame.root]) and not distinct:
        text = _("%(value)s (each %(row)s once)") % {"value": text, "row": finest.view.title}
    elif finest.view and repeated:
        text = _("%(value)s (for each %(row)s)") % {"value": text, "row": finest.view.title}
    places = term.places if name == "sum" else None
    expression = Later(build, number_field(places))
    added = Term(expression, term.kind, text, [term, *rows], places, is_quotient=name == "avg")
    return replace(added, counts=finest) if name == "sum" and term.value == 1 else added


def _extreme(name: str, term: Term, wanted: Q) -> Term:
    if term.kind in ("row", "code", "interval", "null"):
        raise ToolFailed(f"{term.text} has no order. Use ORDER BY … LIMIT 1, or another column.")
    words = DATE_WORDS if term.kind in ("date", "datetime") else WORDS
    text, function = words[name] % {"value": term.bracketed}, Min if name == "min" else Max
    wanted = _visible(term, wanted)
    if term.choices and term.kind != "number":
        rank = function(_where(wanted, term.sortable, models.IntegerField()))
        labels = dict(enumerate(term.choices.values()))
        return Term(rank, "number", text, [term], places=0, choices=labels)
    term = as_number(term) if term.kind == "boolean" else term
    value = _where(wanted, term.groupable, term.output)
    return term.like(function(value, output_field=term.output), text, term)


def _repeats(frame: Frame, node: Node) -> bool:
    """Whether a row of `node` can stand in several rows of the frame."""
    return not set(frame.identity) <= determined_by([node], frame.identity)


def _visible(term: Term, wanted: Q) -> Q:
    """A hidden column is NULL already, but coalesce or CASE may have made a value of it."""
    return wanted & is_not(term.hidden) if term.hidden and not term.node else wanted


def _where(wanted: Q, expression: Any, output: Any) -> Any:
    return only_if(wanted, expression, output) if wanted else expression
