"""The SELECT behind an import: its rows, with the line of the file that each came from."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.files.sheets import LINE
from agent.tables.local import LocalTable
from agent.tables.query.parse.parser import unwrap
from agent.tables.query.resolve.paths import path_of
from agent.tables.query.run.rows import Selected, select_rows
from agent.tables.query.scope import Statement
from agent.tables.text import fold
from agent.writes.target import Target

MAX_IMPORTED_ROWS = 5000
MAX_LINES = 1_000_000


@dataclass(frozen=True)
class Source:
    """The attached file in a FROM, by the name that the statement gives it."""

    table: LocalTable
    node: Any

    @property
    def line(self) -> exp.Column:
        """Its column of line numbers."""
        return exp.column(LINE, table=self.node.alias_or_name)

    def has(self, node: Any) -> bool:
        """Whether this is one of its columns."""
        if not isinstance(node := unwrap(node), exp.Column):
            return False
        if node.table:
            return fold(node.table) == fold(self.node.alias_or_name)
        return any(fold(column.name) == fold(node.name) for column in self.table.columns)


class Selection:
    """Runs `select`. Without a file whose lines its rows keep, `lines` counts them from 1."""

    def __init__(self, target: Target, select: Any) -> None:
        self._target, self._select = target, select
        self.source = _source(target, select)
        traced = select.select(self.source.line) if self.source else select
        found = self._run(traced, MAX_IMPORTED_ROWS + 1)
        if len(found.rows) > MAX_IMPORTED_ROWS:
            raise ToolFailed(
                f"One import takes at most {MAX_IMPORTED_ROWS} rows. Nothing was changed. "
                f"Offer to do it in parts, with WHERE {LINE} BETWEEN … AND …."
            )
        self.width = len(found.names) - bool(self.source)
        self.are_keys = found.are_keys
        if self.source:  # in the same order before and after the click
            self.rows = sorted(found.rows, key=lambda row: (row[-1], str(row[0])))
            self.lines = [int(row[-1]) for row in self.rows]
            self._restore_places(self.source)
        else:
            self.rows = found.rows if select.args.get("order") else sorted(found.rows, key=str)
            self.lines = list(range(1, len(self.rows) + 1))

    def expression(self, at: int) -> Any:
        """What is written for the column at this place, or a star if that cannot be told."""
        written = [unwrap(column.unalias()) for column in self._select.selects]
        if self.source and not self._select.args.get("joins"):
            own = [exp.column(c.name) for c in self.source.table.columns if c.listed]
            written = [c for part in written for c in (own if part.is_star else [part])]
        return exp.Star() if any(column.is_star for column in written) else written[at]

    def repeated_lines(self) -> set[int]:
        """The lines that a join has matched with several rows."""
        return {line for line, count in Counter(self.lines).items() if count > 1}

    def unmatched_lines(self) -> list[int]:
        """The lines that a join has matched with no row, though no condition leaves them out."""
        joins = self._select.args.get("joins") or []
        if not self.source or all(join.side for join in joins):
            return []
        source, conditions = self.source, self._conditions()
        own = [c for c in conditions if all(map(source.has, _columns(c)))]
        lines = exp.select(source.line).from_(source.node.copy())
        missing = self._lines(lines.where(*own)) - set(self.lines)
        links = [condition for condition in conditions if self._link(condition)]
        if missing and len(own) + len(links) < len(conditions):
            joined = self._select.select(source.line, append=False)
            joined.set("where", None)
            joined.set("order", None)
            missing -= self._lines(joined.where(*own, *links))
        return sorted(missing)

    def linked_columns(self) -> list[str]:
        """The names of the columns that WHERE makes equal to the file's."""
        linked = (self._link(condition) for condition in self._conditions())
        return [fold(path_of(column)[-1]) for columns in linked for column in columns]

    def _restore_places(self, source: Source) -> None:
        """A query gives a column's numbers equal places, which would turn a code 1.1 into 1.10."""
        ctx, columns = self._target.ctx, {fold(c.name): c for c in source.table.columns}
        for at, written in enumerate(map(self.expression, range(self.width))):
            column = columns.get(fold(written.name)) if source.has(written) else None
            if column and column.places:
                cells = dict(zip(columns[LINE].values(ctx), column.values(ctx), strict=True))
                self.rows = [(*row[:at], cells[row[-1]], *row[at + 1 :]) for row in self.rows]

    def _link(self, condition: Any) -> list[Any]:
        """In an equation of the file's columns with another table's, the latter."""
        columns = _columns(condition) if isinstance(condition, exp.EQ) else []
        others = [column for column in columns if not (self.source and self.source.has(column))]
        return others if len(others) < len(columns) else []

    def _conditions(self) -> list[Any]:
        where = self._select.args.get("where")
        whole = unwrap(where.this) if where else None
        return list(whole.flatten()) if isinstance(whole, exp.And) else [whole] * bool(whole)

    def _lines(self, select: Any) -> set[int]:
        return {int(line) for (line,) in self._run(select.distinct(), MAX_LINES).rows}

    def _run(self, select: Any, limit: int) -> Selected:
        target = self._target
        statement = Statement(target.ctx, target.catalog, target.tables, one_row_per_name=True)
        return select_rows(statement, select.copy(), limit)


def _source(target: Target, select: Any) -> Source | None:
    """The first file that a plain SELECT reads. Grouped rows come from no one line."""
    if not isinstance(select, exp.Select) or not select.args.get("from_"):
        return None
    is_grouped = any(select.args.get(part) for part in ("distinct", "group"))
    if is_grouped or any(_is_total(select, found) for found in select.find_all(exp.AggFunc)):
        return None
    parts = [select.args["from_"], *(select.args.get("joins") or [])]
    for node in (part.this for part in parts if not part.args.get("side")):
        if table := isinstance(node, exp.Table) and target.catalog.local_tables.get(
            node.name.lower()
        ):
            return Source(table, node)
    return None


def _is_total(select: Any, aggregate: Any) -> bool:
    return aggregate.find_ancestor(exp.Select, exp.Window) is select


def _columns(condition: Any) -> list[Any]:
    """Those outside subqueries."""
    nodes = condition.walk(prune=lambda node: isinstance(node, exp.Select))
    return [node for node in nodes if isinstance(node, exp.Column)]
