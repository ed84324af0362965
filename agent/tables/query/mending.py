"""The SELECT that a failed one probably meant."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pydantic_ai import ToolFailed
from sqlglot import ErrorLevel, exp

from agent.tables.catalog import Catalog
from agent.tables.field_kinds import kind_of
from agent.tables.query.parser import Lenient, parse, written
from agent.tables.query.paths import find_member, find_table
from agent.tables.query.places import has_choice, paths_holding, tables_with
from agent.tables.table import Table
from agent.tables.views import View

MAX_VALUES_SOUGHT = 5
MAX_TEXT_LENGTH = 40
KEYWORDS = Lenient.Tokenizer.KEYWORDS.keys() - {"DATE"}
PERIODS = ("day", "week", "month", "quarter", "year")


@dataclass(frozen=True)
class Suggestion:
    """A query that the model is offered in place of its own, and why."""

    reasons: str
    sql: str

    @classmethod
    def of(cls, reasons: Iterable[str], syntax: Any) -> "Suggestion":
        """From a syntax tree."""
        sql = syntax.sql(
            Lenient,
            normalize_functions="lower",
            comments=False,
            unsupported_level=ErrorLevel.IGNORE,
        )
        return cls(" ".join(dict.fromkeys(reasons)), sql)

    @property
    def request(self) -> str:
        """The words for `ctx.follow_up`."""
        return f"Unless it misreads the question, call query with this sql: {self.sql}"

    def __str__(self) -> str:
        return f"{self.reasons} Please call the query tool with this sql: {self.sql}"


def plain_select(catalog: Catalog, tables: Sequence[Table], sql: str) -> tuple[View, Any] | None:
    """The table and the syntax tree of a SELECT over one table, if that is what `sql` is."""
    try:
        syntax = parse(sql)
        [source] = syntax.find_all(exp.Table)
        [select] = syntax.find_all(exp.Select)
        view = View.of(catalog, tables, find_table(tables, source.name))
    except (ToolFailed, ValueError):  # unreadable, or over several tables
        return None
    # A suggestion reaches the model in the user's voice, so it must carry no passage from a record.
    texts = (node.name for node in syntax.find_all(exp.Literal, exp.Identifier))
    is_brief = all(len(text) <= MAX_TEXT_LENGTH for text in texts)
    return (view, syntax) if select is syntax and syntax.expressions and is_brief else None


def mended_query(catalog: Catalog, tables: Sequence[Table], sql: str) -> Suggestion | None:
    """What is amiss in a SELECT over one table, and the mended one."""
    if not (read := plain_select(catalog, tables, sql)):
        return None
    reasons = [*_move_values(*read), *_replace_columns(*read)]
    return Suggestion.of(reasons, read[1]) if reasons else None


def with_paths(catalog: Catalog, tables: Sequence[Table], sql: str) -> str | None:
    """The SELECT with `customer.city` for `city`, if it has columns that only one relation has."""
    if not (read := plain_select(catalog, tables, sql)) or not add_paths(*read):
        return None
    spelled = Suggestion.of([], read[1]).sql
    # Writing a tree out drops the parts that are not supported, and those must be refused.
    again = plain_select(catalog, tables, spelled)
    return spelled if again and again[1] == read[1] else None


def add_paths(view: View, syntax: Any) -> bool:
    """Spell those columns out in a syntax tree. Returns whether there were any."""
    found = [(c, list(_related_columns(view, c.name.lower()))) for c in _unknown(view, syntax)]
    certain = [(column, meant[0]) for column, meant in found if len(meant) == 1]
    for column, path in certain:
        column.replace(path)
    return bool(certain)


def _move_values(view: View, syntax: Any) -> Iterator[str]:
    """Compare each value with the only column that can hold it."""
    for test in list(islice(syntax.find_all(exp.EQ), MAX_VALUES_SOUGHT)):
        column, value = test.this, test.expression
        if not (isinstance(column, exp.Column) and not column.table and value.is_string):
            continue
        given = find_member(view, column.name)
        if not given or has_choice(given, value.name):
            continue
        owners = tables_with(view.catalog, view.offered, value.name)
        paths = paths_holding(view, value.name, owners)
        if len(paths) == 1 and paths[0] != given.name:
            column.replace(column_at(paths[0]))
            yield f"'{value.name}' belongs in {paths[0]}."


def _replace_columns(view: View, syntax: Any) -> Iterator[str]:
    """Spell out the columns that the table lacks."""
    for column in _unknown(view, syntax):
        name = column.name.lower()
        # `month = 3` and `month = '2026-03'` would need different functions.
        is_compared = isinstance(column.parent, exp.Predicate)
        meant = [*_related_columns(view, name), *([] if is_compared else _periods(view, name))]
        if len(meant) == 1:
            column.replace(meant[0])
            yield f"Did you mean {written(meant[0])}?"


def _unknown(view: View, syntax: Any) -> list[Any]:
    known = {"id", *(alias.alias.lower() for alias in syntax.find_all(exp.Alias))}
    bare = (column for column in syntax.find_all(exp.Column) if not column.table)
    return [c for c in bare if c.name.lower() not in known and not find_member(view, c.name)]


def _related_columns(view: View, name: str) -> Iterator[Any]:
    for member in view.members.values():
        is_pointer = member.is_relation and not member.many
        if is_pointer and (found := view.follow(member).members.get(name)) and not found.many:
            yield column_at(f"{member.name}.{name}")


def _periods(view: View, name: str) -> Iterator[Any]:
    for member in view.members.values() if name in PERIODS else ():
        if not member.is_relation and kind_of(member.field) in ("date", "datetime"):
            arguments = [exp.Literal.string(name), column_at(member.name)]
            yield exp.Anonymous(this="date_trunc", expressions=arguments)


def column_at(path: str) -> Any:
    """Quoted only where it would be read as a keyword: small models garble escaped quotes."""
    names = [exp.to_identifier(name, quoted=name.upper() in KEYWORDS) for name in path.split(".")]
    return exp.column(*reversed(names))
