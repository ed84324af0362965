"""Gives a draft the sum or the groups that its question asks for."""

from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from agent.tables.hints import wording
from agent.tables.hints.draft import Draft
from agent.tables.hints.mentions import pointers
from agent.tables.query.mending import column_at

AGGREGATES = ("count", "sum", "avg", "min", "max")


def mend_figures(draft: Draft) -> list[str]:
    """Change what the draft selects, and return the reason for each change."""
    return [*_group(draft), *_add_up(draft), *_rank_totals(draft)]


def _group(draft: Draft) -> Iterator[str]:
    """A figure for each value of a column, as in "sales by region" or "which region sold most"."""
    syntax, keys = draft.syntax, groups_asked_for(draft)
    if len(keys) != 1 or keys[0] in draft.paths(*draft.tests):
        return
    selected = [column.unalias() for column in syntax.expressions]
    if any(map(draft.view.is_name, draft.paths(*selected))) and not syntax.args.get("group"):
        return  # a list of rows
    figures = [column for column in selected if _is_aggregate(column)]
    # "By customer level" has the words for "by customer" too.
    is_grouped = any(f"{path}.".startswith(f"{keys[0]}.") for path in draft.paths(*selected))
    if figures and syntax.args.get("group") and is_grouped:
        return
    numbers = [column for column in selected if draft.holds(column, "number")]
    if not figures and not numbers and syntax.args.get("group") and not draft.view.name_member:
        numbers = list(map(column_at, draft.own("number")))
    figures = figures or [_figure(draft, number) for number in numbers]
    if len(figures) == 1 and len(selected) <= 2:
        _set_groups(syntax, keys[0], figures[0])
        if draft.asks(wording.EXTREME) and not syntax.args.get("order"):
            syntax.order_by("2" if draft.asks(wording.LEAST) else "2 DESC", copy=False)
            syntax.limit(1, copy=False)
        yield f"The question asks for a figure for each {keys[0]}."


def groups_asked_for(draft: Draft) -> list[str]:
    """The choice columns and the relations that the question groups by, the nearest only."""
    near = [(f"{member.name}.", target) for member, target in pointers(draft.view)]
    for views in ([("", draft.view)], near):
        found = [
            prefix + member.name
            for prefix, view in views
            for member in view.members.values()
            if (not member.many if member.is_relation else member.field.flatchoices)
            and wording.groups_by(draft.rest, member.title)
        ]
        if found:
            return found
    return []


def _add_up(draft: Draft) -> Iterator[str]:
    """A bare column of amounts, where one figure is asked for."""
    syntax, asks = draft.syntax, draft.asks
    [selected, *others] = (column.unalias() for column in syntax.expressions)
    if others or syntax.args.get("limit") or asks(wording.EXTREME):
        return
    if any(path == "id" or draft.view.is_name(path) for path in draft.paths(*draft.tests)):
        return  # one row's value
    is_asked = asks(wording.AVERAGE) or (asks(wording.HOW_MUCH) and not asks(wording.EACH))
    if is_asked and draft.holds(selected, "number"):
        syntax.set("expressions", [_figure(draft, selected)])
        syntax.set("group", None)
        syntax.set("order", None)
        yield "The question asks for one figure."


def _rank_totals(draft: Draft) -> Iterator[str]:
    """The largest rows, where the question is about those to whom the rows belong."""
    view, syntax, order = draft.view, draft.syntax, draft.syntax.args.get("order")
    if not order or not syntax.args.get("limit") or syntax.args.get("group"):
        return
    number = order.expressions[0].this
    of_rows = (wording.ONE_ROW, wording.term(view.title), wording.term(view.title_plural))
    if not draft.holds(number, "number") or any(map(draft.asks, of_rows)):
        return
    owners = {member.name for member, target in pointers(view) if target.name_member}
    others = draft.paths(*syntax.expressions) - draft.paths(number)
    if others or view.name_member or not draft.asks(wording.WHO):
        owners = others if others <= owners else set()
    if len(owners) == 1:
        [owner] = owners
        _set_groups(syntax, owner, _figure(draft, number))
        yield f"This ranks single rows, and not each {owner}'s total."


def _is_aggregate(node: Any) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in AGGREGATES


def _figure(draft: Draft, number: Any) -> Any:
    function = "avg" if draft.asks(wording.AVERAGE) else "sum"
    return exp.Anonymous(this=function, expressions=[number.copy()])


def _set_groups(syntax: Any, key: str, figure: Any) -> None:
    syntax.set("expressions", [column_at(key), figure])
    syntax.set("group", exp.Group(expressions=[exp.Literal.number(1)]))
    if order := syntax.args.get("order"):
        order.set("expressions", order.expressions[:1])
        order.expressions[0].set("this", exp.Literal.number(2))
