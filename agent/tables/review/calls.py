"""Holds a call back once if it seems to ask something other than the question does.

The question is read by its words alone, so the model decides: it may send the same call again.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NoReturn

from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.catalog import Catalog
from agent.tables.query.mending import Suggestion, column_at, plain_select
from agent.tables.query.mistakes import find_as_meant, query_as_meant
from agent.tables.query.places import MAX_TABLES_SEARCHED
from agent.tables.query.results import Show
from agent.tables.review import wording
from agent.tables.review.conditions import mend_conditions
from agent.tables.review.draft import Draft
from agent.tables.review.figures import mend_figures
from agent.tables.table import Table
from agent.tables.views import View
from agent.tools.context import HELD_BACK, XiuxianAgentContext

MAX_QUESTION_LENGTH = 200
INTRICATE = (exp.Or, exp.Not, exp.Case, exp.Filter, exp.Having, exp.TableAlias, exp.Dot)


def reviewed_query(
    ctx: XiuxianAgentContext, catalog: Catalog, tables: Sequence[Table], sql: str, show: Show
) -> dict[str, Any]:
    """The query's result, unless it leaves out some of the question."""
    if show != "none" and _is_direct(ctx.question) and (read := plain_select(catalog, tables, sql)):
        view, syntax = read
        if not syntax.find(*INTRICATE) and (reasons := _mend(Draft(view, syntax, ctx.question))):
            _hold_back(ctx, Suggestion.of(reasons, syntax))
    return query_as_meant(ctx, catalog, tables, sql, show)


def reviewed_find(
    ctx: XiuxianAgentContext,
    catalog: Catalog,
    tables: Sequence[Table],
    table: Table,
    name: str,
    where: str,
) -> dict[str, Any]:
    """The row, unless a list or a count is asked for and the row holds nothing but its name."""
    is_bare = set(table.fields) <= set(table.search)
    if is_bare and (suggestion := _listing(ctx.question, catalog, tables)):
        _hold_back(ctx, suggestion)
    try:
        return find_as_meant(ctx, catalog, tables, table, name, where)
    except ToolFailed:
        # If the user did name a row that is not there, that is the answer.
        is_missing = ctx.unmatched is not None and name.lower() in ctx.question.lower()
        if not (is_bare or is_missing) and (suggestion := _listing(ctx.question, catalog, tables)):
            ctx.follow_up = suggestion.request
        raise


def _is_direct(question: str) -> bool:
    return 0 < len(question) <= MAX_QUESTION_LENGTH and not wording.ROUNDABOUT.search(question)


def _mend(draft: Draft) -> list[str]:
    return [*mend_conditions(draft), *mend_figures(draft)]


def _listing(question: str, catalog: Catalog, tables: Sequence[Table]) -> Suggestion | None:
    """The names or the number of some rows, from the table that explains most of the question."""
    counts = wording.HOW_MANY.search(question)
    is_asked = _is_direct(question) and (counts or wording.WHICH.search(question))
    if not is_asked or len(tables) > MAX_TABLES_SEARCHED:
        return None
    found: dict[tuple[int, bool], list[Suggestion]] = defaultdict(list)
    for table in tables:
        view = View.of(catalog, tables, table)
        name = view.name_member.name if view.name_member else ""
        selected = "count(*)" if counts or not name else column_at(name)
        syntax = exp.select(selected).from_(exp.Table(this=column_at(table.name).this))
        draft = Draft(view, syntax, question)
        is_narrowed = bool(_mend(draft))
        is_one_row = any(map(view.is_name, draft.paths(*draft.tests)))
        fits = is_narrowed or (counts and draft.asks(wording.term(table.title)))
        offered = found[len(draft.mentions), is_narrowed]
        if name and fits and not is_one_row:
            offered.append(Suggestion.of([f"The question is about {table.name} rows."], syntax))
    best = found[max(found)]
    return best[0] if len(best) == 1 else None


def _hold_back(ctx: XiuxianAgentContext, suggestion: Suggestion) -> NoReturn:
    ctx.follow_up = suggestion.request
    raise ToolFailed(f"{HELD_BACK} {suggestion.reasons} Suggested sql: {suggestion.sql}")
