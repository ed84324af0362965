"""Calls that were meant for another tool or another table, where only one reading fits.

Small models seldom try again after an error, so they get what they meant, and are told so. Where a
query's meaning would change, they are asked to send the mended one themselves.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai import ToolFailed

from agent.tables.catalog import Catalog
from agent.tables.field_kinds import kind_of
from agent.tables.query.mending import mended_query, with_paths
from agent.tables.query.parser import Lenient, parse_condition
from agent.tables.query.paths import find_member
from agent.tables.query.places import MAX_TABLES_SEARCHED, columns_holding, tables_with
from agent.tables.query.records import find_record
from agent.tables.query.results import Show, run_query
from agent.tables.table import Table
from agent.tables.views import Member, View
from agent.tools.context import XiuxianAgentContext

# No row, or the count or the sum of none.
NOTHING: list[Any] = [[], [[0]], [[None]]]
_SELECT = re.compile(r"\bselect\b", re.IGNORECASE)


def query_as_meant(
    ctx: XiuxianAgentContext, catalog: Catalog, tables: Sequence[Table], sql: str, show: Show
) -> dict[str, Any]:
    """A SELECT's result, or a name's row. A value in the wrong column gets the mended query."""
    try:
        result = run_query(ctx, catalog, tables, sql, show)
    except ToolFailed as error:
        if spelled := with_paths(catalog, tables, sql):
            return query_as_meant(ctx, catalog, tables, spelled, show) | {"instead": spelled}
        if mended := mended_query(catalog, tables, sql):
            ctx.follow_up = mended.request
            raise ToolFailed(str(mended)) from None
        owners = [] if _SELECT.search(sql) else tables_with(catalog, tables, sql)
        if len(owners) != 1:
            advice = " Correct the SQL and call query again." * (ctx.unmatched is None)
            raise ToolFailed(error.message + advice) from None
        ctx.unmatched = None
        return _row_instead(ctx, catalog, tables, owners[0], sql)
    if result["rows"] in NOTHING and (mended := mended_query(catalog, tables, sql)):
        ctx.follow_up = mended.request
        return result | {"note": str(mended)}
    return result


def find_as_meant(
    ctx: XiuxianAgentContext,
    catalog: Catalog,
    tables: Sequence[Table],
    table: Table,
    name: str,
    where: str,
) -> dict[str, Any]:
    """The row with this name. Failing that, what the name stands for elsewhere.

    A SELECT is run. A choice, or the name of a row that the table points to, lists the rows that
    have it. The name of any other table's row gives that row.
    """
    view = View.of(catalog, tables, table)
    if (wanted := find_member(view, where.strip())) and kind_of(wanted.field) != "boolean":
        where = ""  # no condition, but the column that is asked for
    try:
        return find_record(ctx, catalog, tables, table, name, where)
    except ToolFailed:
        if _SELECT.match(name.strip()) and not where.strip():
            ctx.unmatched = None
            return query_as_meant(ctx, catalog, tables, name, "table")
        owners = tables_with(catalog, tables, name)
        columns = [(table, column) for column in columns_holding(view, name, owners)]
        columns = columns or ([] if owners else list(_choices_elsewhere(catalog, tables, name)))
        if any(owner is table for owner in owners) or len(columns or owners) != 1:
            raise
    ctx.unmatched = None
    if not columns:
        return _row_instead(ctx, catalog, tables, owners[0], name)
    [(listed, column)] = columns
    found = run_query(ctx, catalog, tables, _listing(listed, column, name, where), "table")
    return found | {"instead": f"These are all that have {name} as their {column.name}."}


def _choices_elsewhere(
    catalog: Catalog, tables: Sequence[Table], value: str
) -> Iterator[tuple[Table, Member]]:
    """The columns with this choice, in tables whose rows have names."""
    for table in tables if len(tables) <= MAX_TABLES_SEARCHED else ():
        view = View.of(catalog, tables, table)
        if view.name_member:
            yield from ((table, column) for column in columns_holding(view, value, []))


def _row_instead(
    ctx: XiuxianAgentContext, catalog: Catalog, tables: Sequence[Table], table: Table, name: str
) -> dict[str, Any]:
    found = find_record(ctx, catalog, tables, table, name, "")
    return found | {"instead": f"{name} is this {table.name}."}


def _listing(table: Table, column: Member, name: str, where: str) -> str:
    text = name.strip().replace("'", "''")
    also = f" AND ({parse_condition(where).sql(Lenient)})" if where.strip() else ""
    return f"""SELECT * FROM "{table.name}" WHERE "{column.name}" = '{text}'{also}"""
