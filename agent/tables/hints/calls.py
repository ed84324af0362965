"""Holds a call back if it seems to ask something other than the question does.

The question is read by its words alone, so the model decides: it may send the same call again.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

from pydantic_ai import ToolFailed
from rapidfuzz import fuzz
from sqlglot import exp

from agent.tables.catalog import Catalog
from agent.tables.hints import wording
from agent.tables.hints.draft import Draft
from agent.tables.hints.suggesting import mend, query_for, ranking_of_related
from agent.tables.query.mending import Suggestion, add_paths, plain_select
from agent.tables.query.mistakes import find_as_meant, query_as_meant
from agent.tables.query.results import Show
from agent.tables.table import Table
from agent.tools.context import XiuxianAgentContext

HELD_BACK = "Held back; if this call was right, send it again."
MAX_QUESTION_LENGTH = 200
MIN_LIKENESS = 60
INTRICATE = (exp.Or, exp.Not, exp.Case, exp.Filter, exp.Having, exp.TableAlias, exp.Dot)


def query_or_hint(
    ctx: XiuxianAgentContext, catalog: Catalog, tables: Sequence[Table], sql: str, show: Show
) -> dict[str, Any]:
    """The query's result, unless it leaves out some of the question."""
    is_compared = show != "none" and _is_brief(ctx.question)
    read = plain_select(catalog, tables, sql) if is_compared else None
    if read and not read[1].find(*INTRICATE):
        add_paths(*read)
        draft = Draft(*(ranking_of_related(*read) or read), ctx.question, {})
        if reasons := mend(draft):
            _hold_back(ctx, Suggestion.of(reasons, draft.syntax))
    return query_as_meant(ctx, catalog, tables, sql, show)


def find_or_hint(
    ctx: XiuxianAgentContext,
    catalog: Catalog,
    tables: Sequence[Table],
    table: Table,
    name: str,
    where: str,
) -> dict[str, Any]:
    """The row, unless the question is about the rows that belong to it."""
    question = ctx.question if _is_brief(ctx.question) else ""
    quoted = f"'{name.lower()}'"
    is_bare = set(table.fields) <= set(table.search)
    if is_bare or wording.HOW_MANY.search(question):
        suggestion = query_for(question, catalog, tables)
        if suggestion and quoted in suggestion.sql.lower():
            _hold_back(ctx, suggestion)
    try:
        return find_as_meant(ctx, catalog, tables, table, name, where)
    except ToolFailed:
        suggestion = query_for(question, catalog, tables)
        is_named = fuzz.partial_ratio(name.lower(), question.lower()) >= MIN_LIKENESS
        # If the user did name a row that is not there, that is the answer.
        if suggestion and (quoted in suggestion.sql.lower() or not is_named):
            ctx.follow_up = suggestion.request
        raise


def _is_brief(question: str) -> bool:
    return 0 < len(question) <= MAX_QUESTION_LENGTH


def _hold_back(ctx: XiuxianAgentContext, suggestion: Suggestion) -> NoReturn:
    ctx.follow_up = suggestion.request
    raise ToolFailed(f"{HELD_BACK} {suggestion.reasons} Suggested sql: {suggestion.sql}")
