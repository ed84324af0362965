"""The query to offer: the model's own mended, or for a look-up a new one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from agent.tables.catalog import Catalog
from agent.tables.hints import wording
from agent.tables.hints.conditions import mend_conditions
from agent.tables.hints.draft import Draft
from agent.tables.hints.figures import groups_asked_for, mend_figures
from agent.tables.hints.mentions import Names, pointers
from agent.tables.query.mending import Suggestion, column_at
from agent.tables.query.paths import find_member
from agent.tables.query.places import MAX_TABLES_SEARCHED
from agent.tables.table import Table
from agent.tables.views import View


def mend(draft: Draft) -> list[str]:
    """Make the draft ask what its question asks, and return the reason for each change."""
    return [] if draft.asks(wording.ROUNDABOUT) else [*mend_conditions(draft), *mend_figures(draft)]


def ranking_of_related(view: View, syntax: Any) -> tuple[View, Any] | None:
    """`FROM customer ORDER BY total` as a query of the orders, which have the total."""
    order = syntax.args.get("order")
    number = order.expressions[0].this if order else None
    if not isinstance(number, exp.Column) or number.table or find_member(view, number.name):
        return None
    if syntax.args.get("where") or syntax.find(exp.Alias, exp.Anonymous):
        return None
    related = (view.follow(member) for member in view.members.values() if member.many)
    found = [
        (rows, member.name)
        for rows in related
        if rows.table and number.name in rows.members
        for member, target in pointers(rows)
        if target.table is view.table
    ]
    if len(found) != 1:
        return None
    [(rows, owner)] = found
    ranking = _select(rows, column_at(owner), number.copy())
    for part in ("order", "limit"):
        ranking.set(part, syntax.args.get(part))
    return rows, ranking


def query_for(question: str, catalog: Catalog, tables: Sequence[Table]) -> Suggestion | None:
    """A list, a count or a sum, from the one table that explains most of the question."""
    is_asked = wording.HOW_MUCH.search(question) or wording.HOW_MANY.search(question)
    if not (is_asked or wording.WHICH.search(question)) or len(tables) > MAX_TABLES_SEARCHED:
        return None
    found: dict[tuple[int, bool, bool], list[Suggestion]] = defaultdict(list)
    names: Names = {}
    for table in tables:
        view = View.of(catalog, tables, table)
        draft = Draft(view, _select(view), question, names)
        selected = _asked_of(draft)
        draft.syntax.set("expressions", [selected or exp.Star()])
        is_narrowed = bool(mend(draft))
        offered = found[len(draft.mentions), is_narrowed, bool(view.name_member)]
        is_whole = draft.asks(wording.term(table.title)) and not draft.asks(wording.WHICH)
        is_one_row = any(map(view.is_name, draft.paths(*draft.tests)))
        if selected and (is_narrowed or is_whole) and not is_one_row:
            offered.append(
                Suggestion.of([f"The question is about {table.name} rows."], draft.syntax)
            )
    best = found[max(found)]
    return best[0] if len(best) == 1 else None


def _asked_of(draft: Draft) -> Any:
    """What the question would select from this table, if that can be told."""
    name, numbers, asks = draft.view.name_member, draft.own("number"), draft.asks
    ranks = asks(wording.EXTREME)
    if asks(wording.ROUNDABOUT) or asks(wording.AVERAGE) or (ranks and not groups_asked_for(draft)):
        return None
    titles = [draft.view.members[number].title for number in numbers]
    if not name:
        is_summed = len(numbers) == 1 and not asks(wording.term(draft.view.title))
        is_figure = ranks or asks(wording.HOW_MUCH)
        return (
            exp.Anonymous(this="sum", expressions=[column_at(numbers[0])])
            if is_summed and is_figure
            else None
        )
    if any(asks(wording.term(title)) for title in titles) or (ranks and numbers):
        return None
    if ranks or asks(wording.HOW_MANY):
        return exp.Anonymous(this="count", expressions=[exp.Star()])
    return column_at(name.name) if asks(wording.WHICH) else None


def _select(view: View, *selected: Any) -> Any:
    assert view.table
    return exp.select(*selected).from_(exp.Table(this=column_at(view.table.name).this))
