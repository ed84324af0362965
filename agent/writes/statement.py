"""From the text of an INSERT, UPDATE or DELETE to the change that it stands for."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.approvals.change import Change
from agent.tables.catalog import Catalog
from agent.tables.query.compile.sources import table_name
from agent.tables.query.parse.parser import check_parts, parse, refuse, unwrap
from agent.tables.query.resolve.paths import find_table, path_of
from agent.tables.table import Table
from agent.tools.call_context import CallContext
from agent.writes.deleting import Delete
from agent.writes.importing import ImportedRows, ImportedValues
from agent.writes.saving import Insert, Update
from agent.writes.target import MAX_ROWS, Target

INSERT_EXAMPLE = "Write INSERT INTO t (a, b) VALUES (1, 'x')."


def read_change(
    ctx: CallContext,
    catalog: Catalog,
    tables: Sequence[Table],
    sql: str,
    *,
    skip_failing: bool = False,
) -> Change:
    """The change that `sql` describes. The text itself is never run. Raises ToolFailed."""
    syntax = parse(sql)
    if not isinstance(syntax, exp.Insert | exp.Update | exp.Delete):
        raise ToolFailed("Send one INSERT, UPDATE or DELETE. To read, call query.")
    source = syntax.this.this if isinstance(syntax.this, exp.Schema) else syntax.this
    if not source:
        raise ToolFailed("Name the table, as in DELETE FROM t WHERE id = 1.")
    if table_name(source).lower() in catalog.local_tables:
        raise ToolFailed("An attached file cannot be changed. Tell the user so.")
    table = find_table(tables, table_name(source))
    editor, verb = table.editor, syntax.key.upper()
    if not editor or verb not in editor.verbs():
        raise ToolFailed(f"This user may not {verb} {table.name}. Tell them so.")
    if table.model._meta.is_composite_pk:
        raise ToolFailed(f"{table.name} has a composite primary key, so it can only be read.")
    where = syntax.args.get("where")
    target = Target(
        ctx, catalog, tables, table.for_writing(), editor, where and where.this, source.alias
    )
    if isinstance(syntax, exp.Insert) and isinstance(syntax.expression, exp.Query):
        return _import_rows(target, syntax, skip_failing)
    if isinstance(syntax, exp.Update) and syntax.args.get("from_"):
        return _import_values(target, syntax, skip_failing)
    if isinstance(syntax, exp.Insert):
        return _insert(target, syntax)
    if isinstance(syntax, exp.Update):
        return _update(target, syntax)
    check_parts(syntax, "this", "where", "returning")
    return Delete(target)


def _insert(target: Target, syntax: Any) -> Insert:
    check_parts(syntax, "this", "expression", "returning")
    if not isinstance(syntax.this, exp.Schema) or not isinstance(syntax.expression, exp.Values):
        raise ToolFailed(INSERT_EXAMPLE)
    check_parts(syntax.expression, "expressions")
    names = [_column(target, name) for name in syntax.this.expressions]
    rows = [row.expressions for row in syntax.expression.expressions]
    if any(len(row) != len(names) for row in rows):
        raise ToolFailed(f"Give one value for each column. {INSERT_EXAMPLE}")
    if len(rows) > MAX_ROWS:
        raise ToolFailed(f"One change takes at most {MAX_ROWS} rows.")
    return Insert(target, [list(zip(names, row, strict=True)) for row in rows])


def _update(target: Target, syntax: Any) -> Update:
    check_parts(syntax, "this", "expressions", "where", "returning")
    return Update(target, _assignments(target, syntax))


def _import_rows(target: Target, syntax: Any, skip_failing: bool) -> ImportedRows:
    check_parts(syntax, "this", "expression", "returning")
    if not isinstance(syntax.this, exp.Schema):
        raise ToolFailed('Name the columns: INSERT INTO t (a, b) SELECT "x", "y" FROM file1.')
    names = [_column(target, name) for name in syntax.this.expressions]
    return ImportedRows(target, syntax.expression.unnest(), names, skip_failing=skip_failing)


def _import_values(target: Target, syntax: Any, skip_failing: bool) -> ImportedValues:
    """UPDATE t SET a = x FROM f WHERE c changes the rows of SELECT t.id, x FROM t, f WHERE c."""
    check_parts(syntax, "this", "expressions", "from_", "where", "returning")
    if not target.where:
        raise ToolFailed('Say how the rows match, as in WHERE t.code = f."code".')
    names, values = zip(*_assignments(target, syntax), strict=True)
    key = exp.column("id", table=syntax.this.alias_or_name)
    source = syntax.args["from_"].this.copy()
    joins = source.args.pop("joins", None) or []
    select = exp.select(key, *values).from_(source).where(target.where)
    select.set("joins", [*joins, exp.Join(this=syntax.this.copy())])
    return ImportedValues(target, select, names, skip_failing=skip_failing)


def _assignments(target: Target, syntax: Any) -> list[tuple[str, Any]]:
    if not syntax.expressions:
        raise ToolFailed("Say what to change, as in UPDATE t SET a = 1 WHERE id = 2.")
    for part in syntax.expressions:
        if not isinstance(part, exp.EQ):
            refuse(part, "Write SET a = 1, b = 2, with brackets around a condition.")
    return [(_column(target, part.this), part.expression) for part in syntax.expressions]


def _column(target: Target, node: Any) -> str:
    node = unwrap(node)
    path = [node.name] if isinstance(node, exp.Literal) else path_of(node)
    if path[1:] and path[0].lower() in (target.alias.lower(), target.table.name.lower()):
        path = path[1:]
    if path[1:]:
        refuse(node, f"Set a column of {target.table.name} itself, or change the other table.")
    return path[0]
