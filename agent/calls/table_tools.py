"""The tools with which the model reads and changes tables.

The query compiler is imported when a tool first runs, because its parser is slow to load.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import Field

from agent.calls.examples import example_calls
from agent.tables.catalog import Catalog
from agent.tables.editor import Editor, describe_actions, describe_writes
from agent.tables.schema import describe_table, with_title
from agent.tables.table import Table
from agent.tables.table_view import TableView
from agent.tools.base import BaseTool
from agent.tools.call_context import CallContext
from agent.tools.function import BuiltInTool

Name = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True)]
Sought = Annotated[Name, Field(description="Its name, or id:123")]
Where = Annotated[str, Field(description="Optional SQL, only to tell namesakes apart")]

# Past these, the model is given one `find` for all tables, and then only the tables' names.
MAX_FIND_TOOLS = 6
MAX_SCHEMA_BYTES = 6000
MAX_TABLES_IN_SCHEMA = 40
MAX_DESCRIBED = 10

QUERY = """Count, list, add up or rank the rows of these tables with one SQL SELECT. Put every \
name and condition of the question in WHERE. Compare a relation (->) with a name, or follow it \
with a dot; no JOIN is needed."""
FIND = "Get the details of one {} that the user names."
CHANGE = """Add, edit or delete records with one SQL INSERT, UPDATE or DELETE: \
UPDATE t SET a = 'Ann', b = b + 1 WHERE id = 3. Set a relation (->) to a name. The user then \
approves it. Allowed:"""
RUN_ACTION = "Run a table's action on the rows that meet `where`, an SQL condition. Actions:"


class ChangeTool(BuiltInTool):
    """A tool that returns a Change, for the user to approve."""

    read_only = False


def table_tools(catalog: Catalog, tables: list[Table], *, read_only: bool) -> list[BaseTool]:
    """The tools over `tables`, which are those of the catalog that an agent lists."""
    if not tables:
        return []
    reader = _Tables(catalog, tables, read_only)
    editors = [] if read_only else [(t.name, t.editor) for t in tables if t.editor]
    is_small = len(tables) <= MAX_TABLES_IN_SCHEMA
    schema = "\n".join(map(reader.describe_one, tables)) if is_small else ""
    writes = _lines(editors, describe_writes, is_small)
    actions = _lines(editors, describe_actions, is_small)
    searchable = [table for table in tables if table.search]
    tools: list[BaseTool] = []
    examples = ""
    if not is_small or len((schema + writes + actions).encode()) > MAX_SCHEMA_BYTES:
        writes, actions = (text and " see describe." for text in (writes, actions))
        names = ", ".join(table.name for table in tables)
        schema = f"{names}\nCall describe for a table's columns before you query it."
        tools.append(BuiltInTool(reader.describe, title=_("Read the tables' columns")))
    else:
        views = [TableView.of(catalog, tables, table) for table in tables]
        with_find = len(searchable) <= MAX_FIND_TOOLS
        examples = example_calls(views, with_find=with_find, brief=bool(writes or actions))
    description = f"{QUERY} Tables:\n{schema}"
    query = BuiltInTool(reader.query, title=_("Query the data"), description=description)
    query.examples = examples
    tools.append(query)
    if writes:
        tools.append(
            ChangeTool(reader.change, title=_("Change the data"), description=CHANGE + writes)
        )
    if actions:
        title, description = _("Run an action"), RUN_ACTION + actions
        tools.append(ChangeTool(reader.run_action, title=title, description=description))
    if len(searchable) > MAX_FIND_TOOLS:
        title, description = _("Look up a record"), FIND.format("record of a table")
        return [*tools, BuiltInTool(reader.find, title=title, description=description)]
    return tools + [
        BuiltInTool(
            _OneTable(reader, table).find,
            name=f"find_{table.name}",
            title=_("Look up %(name)s") % {"name": table.title},
            description=FIND.format(with_title(table.name, table.title)),
        )
        for table in searchable
    ]


def _lines(
    editors: list[tuple[str, Editor]], describe: Callable[[Editor], str], whole: bool
) -> str:
    """A line for each table that has something to describe; unless `whole`, only the first."""
    lines = (f"\n{name}: {text}" for name, editor in editors if (text := describe(editor)))
    return "".join(lines) if whole else next(lines, "")


class _Tables:
    def __init__(self, catalog: Catalog, tables: list[Table], read_only: bool) -> None:
        self.catalog, self.tables, self.read_only = catalog, tables, read_only

    def describe_one(self, table: Table) -> str:
        return describe_table(TableView.of(self.catalog, self.tables, table))

    def describe(self, tables: Annotated[list[Name], Field(max_length=MAX_DESCRIBED)]) -> str:
        """Get the columns and relations of some tables."""
        from agent.tables.query.resolve.paths import find_table

        lines = []
        for table in (find_table(self.tables, name) for name in tables):
            lines.append(self.describe_one(table))
            if table.editor and not self.read_only:
                writes, actions = describe_writes(table.editor), describe_actions(table.editor)
                lines += [f"  change: {writes}"] * bool(writes)
                lines += [f"  run_action: {actions}"] * bool(actions)
        return "\n".join(lines)

    def change(self, ctx: CallContext, sql: str) -> Any:
        from agent.writes.statement import read_change

        return read_change(ctx, self.catalog, self.tables, sql)

    def run_action(self, ctx: CallContext, table: Name, action: Name, where: str) -> Any:
        from agent.writes.actions import read_action

        return read_action(ctx, self.catalog, self.tables, table, action, where)

    def query(
        self,
        ctx: CallContext,
        sql: str,
        show: Literal["table", "bar", "line", "none"] = "table",
    ) -> Any:
        from agent.tables.query.run.results import run_query

        return run_query(ctx, self.catalog, self.tables, sql, show)

    def find(self, ctx: CallContext, table: Name, query: Sought, where: Where = "") -> Any:
        from agent.tables.query.resolve.paths import find_table
        from agent.tables.query.run.records import find_record

        found = find_table(self.tables, table)
        return find_record(ctx, self.catalog, self.tables, found, query, where)


class _OneTable:
    def __init__(self, tables: _Tables, table: Table) -> None:
        self._tables, self._name = tables, table.name

    def find(self, ctx: CallContext, query: Sought, where: Where = "") -> Any:
        return self._tables.find(ctx, self._name, query, where)
