"""Every use of the ORM's private names, so that an upgrade of Django has one place to look."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, Protocol

from django.core.exceptions import EmptyResultSet, FullResultSet
from django.db.models import Model, QuerySet
from django.db.models.expressions import Col
from django.db.models.lookups import Exact, Lookup
from django.db.models.sql import Query
from django.db.models.sql.compiler import SQLCompiler
from django.db.models.sql.constants import LOUTER
from django.db.models.sql.datastructures import BaseTable, Join
from django.db.models.sql.where import WhereNode


class Joinable(Protocol):
    """A table in a tree of joins.

    A hidden row must drop out of a join without taking its parent along, so `limit` belongs in the
    ON clause. FilteredRelation cannot put a queryset there, which is why joins are made by hand.
    """

    model: Any
    parent: Any
    step: Any
    limit: Any


def annotations_of(rows: "QuerySet[Any]") -> Mapping[str, Any]:
    """A queryset's annotations, by their names."""
    return rows.query.annotations


def has_condition(rows: "QuerySet[Any]") -> bool:
    """Whether a queryset has a WHERE clause."""
    return bool(rows.query.where)


def has_joins(rows: "QuerySet[Any]") -> bool:
    """Whether a queryset reads more than one table."""
    return rows.query.count_active_tables() > 1


def has_same_condition(rows: "QuerySet[Any]", other: "QuerySet[Any]") -> bool:
    """Whether two querysets have equal WHERE clauses."""
    return rows.query.where == other.query.where


def condition_sql(rows: "QuerySet[Any]") -> tuple[str, Any]:
    """The SQL and the parameters of its WHERE clause. Raises EmptyResultSet or FullResultSet."""
    sql, parameters = rows.query.get_compiler(rows.db).compile(rows.query.where)
    return sql, parameters


def required_values(rows: "QuerySet[Any]") -> list[tuple[Any, Any]]:
    """Each field that a queryset's filters compare for equality, with that value."""
    tests = (test for test in rows.query.where.children if isinstance(test, Exact))
    return [(test.lhs.target, test.rhs) for test in tests if isinstance(test.lhs, Col)]


def given_ordering(rows: "QuerySet[Any]") -> Sequence[Any]:
    """What `order_by()` was given, if it was called."""
    return rows.query.order_by


def ordering_of(rows: "QuerySet[Any]") -> Sequence[Any]:
    """What a queryset is sorted by, be it by its model's default."""
    query = rows.query
    return query.order_by or (query.default_ordering and rows.model._meta.ordering) or ()


def query_sql(rows: "QuerySet[Any]") -> tuple[str, Any]:
    """A queryset's SQL and parameters. Raises EmptyResultSet."""
    return rows.query.sql_with_params()


def standalone_value(expression: Any, database: str) -> Any:
    """What a database makes of an expression that reads no model."""
    query = Query(None)
    query.add_annotation(expression, "value")
    return next(iter(query.get_compiler(database).results_iter()))[0]


def named_database(rows: "QuerySet[Any]") -> str | None:
    """The database that `using()` has named, if it has."""
    return rows._db  # type: ignore[attr-defined,no-any-return]


def loaded_relations(row: Model) -> dict[str, Any]:
    """The row's own cache of the rows that it points to."""
    return row._state.fields_cache


def prefetched_rows(row: Model) -> list[Model]:
    """The rows that `prefetch_related` has put on a row."""
    lists = vars(row).get("_prefetched_objects_cache", {}).values()
    return [other for rows in lists for other in rows]


def field_expressions(row: Any) -> Any:
    """The row's values, as `Q.check()` takes them."""
    return row._get_field_expression_map(meta=row._meta)


def count_commit_callbacks(connection: Any) -> int:
    """How many `on_commit` callbacks wait on a connection."""
    return len(connection.run_on_commit)


def wrap_commit_callbacks(connection: Any, start: int, wrap: Callable[[Any], Any]) -> None:
    """Replace each waiting callback after the first `start` with what `wrap` makes of it."""
    connection.run_on_commit[start:] = [
        (savepoints, wrap(callback), robust)
        for savepoints, callback, robust in connection.run_on_commit[start:]
    ]


def start_joins(root: Joinable, rows: "QuerySet[Any]", database: str) -> "QuerySet[Any]":
    """A queryset of `rows`, in which the columns of `root` and of its tree can be used."""
    given = rows.query
    plain = given.count_active_tables() <= 1 and not (given.annotations or given.distinct)
    plain = plain and not (given.extra or given.extra_tables or given.where.contains_aggregate)
    started: QuerySet[Any] = QuerySet(rows.model, using=database)
    if plain:
        started.query = given.chain()
    else:
        started = started.filter(pk__in=rows.using(database).order_by().values("pk"))
    return _marked(started, root)


def start_below(node: Joinable, rows: "QuerySet[Any]") -> "QuerySet[Any]":
    """A queryset of the rows of a root's child, in which only that child's columns can be used."""
    started = _marked(rows, node.parent)
    query: Any = started.query
    alias = query.get_initial_alias()
    query.alias_map[alias] = table = copy(query.alias_map[alias])
    table.node = node
    return started


def with_late_filters(rows: "QuerySet[Any]") -> "QuerySet[Any]":
    """The same rows, with any filter that a package adds only as the query is compiled."""
    if type(rows.query) is not Query:
        rows = rows.all()
        rows.query.get_compiler(rows.db)
    return rows


def has_filters_of(rows: "QuerySet[Any]", other: "QuerySet[Any]") -> bool:
    """Whether a queryset has each of another one's conditions."""
    return all(test in rows.query.where.children for test in other.query.where.children)


def start_from_result(root: Joinable, result: "QuerySet[Any, Any]") -> "QuerySet[Any]":
    """A queryset that selects from another one's result."""
    started: QuerySet[Any] = QuerySet(result.model, using=result.db)
    table = _ResultTable("result", None)
    table.result = result
    started.query.join(table)
    return _marked(started, root)


def starts_from(query: Any, root: Joinable) -> bool:
    """Whether a query was started from this table."""
    return getattr(query, "root_node", None) is root


def mark_of(query: Any) -> object:
    """What a started query shares with its copies, and with no other query."""
    return query.mark


def join(query: Any, node: Joinable) -> str:
    """The alias of `node` in `query`, to which it is joined if need be."""
    if not node.parent:
        return str(query.get_initial_alias())
    for alias, table in query.alias_map.items():
        if getattr(table, "node", None) is node:
            return str(alias)
    parent, name = join(query, node.parent), node.model._meta.db_table
    alias, _ = query.table_alias(name, create=True)
    query.alias_map[alias] = table = _LimitedJoin(
        name, parent, alias, LOUTER, node.step.join_field, True
    )
    table.node = node
    return str(alias)


def joined_column(query: Any, node: Joinable, field: Any, output: Any) -> Any:
    """The resolved expression for one of a node's columns."""
    return Col(join(query, node), field, output)


def is_where_clause(expression: Any) -> bool:
    """Whether it is what a Q resolves to."""
    return isinstance(expression, WhereNode)


def standalone_sql(expression: Any, connection: Any) -> tuple[str, Any]:
    """The SQL and the parameters of an expression that reads no model."""
    query = Query(None)
    return SQLCompiler(query, connection, None).compile(expression.resolve_expression(query))


def _marked(rows: "QuerySet[Any]", root: Joinable) -> "QuerySet[Any]":
    rows = rows.order_by()
    query: Any = rows.query
    query.root_node, query.mark = root, object()
    query.where = _AlwaysAsked([query.where] if query.where else [])
    query.get_initial_alias()
    return rows


class _AlwaysAsked(WhereNode):
    """Django skips a query that can match nothing, but a count of nothing is still a row."""

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        try:
            return super().as_sql(compiler, connection)
        except EmptyResultSet:
            return "1 = 0", []


class _LimitedJoin(Join):
    node: Joinable

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        sql, params = super().as_sql(compiler, connection)
        if not self.node.limit:
            return sql, params
        column, allowed = self.node.limit
        try:
            if column is self.node.model._meta.pk and _tests_only_own_values(allowed.query, column):
                # SQLite and MySQL would first list all the keys that are allowed.
                renamed = {allowed.query.base_table: self.table_alias}
                inner, own = compiler.compile(allowed.query.where.relabeled_clone(renamed))
                return f"{sql} AND ({inner})", [*params, *own]
            inner, own = allowed.query.clone().get_compiler(connection=connection).as_sql()
        except EmptyResultSet:
            return f"{sql} AND 1 = 0", params
        except FullResultSet:
            return sql, params
        parts = (Col(str(self.table_alias), part) for part in getattr(column, "fields", [column]))
        names = ", ".join(compiler.compile(part)[0] for part in parts)
        return f"{sql} AND ({names}) IN ({inner})", [*params, *own]

    def relabeled_clone(self, change_map: Any) -> Any:
        clone: Any = super().relabeled_clone(change_map)
        clone.node = self.node
        return clone


def _tests_only_own_values(query: Any, key: Any) -> bool:
    """Whether a query does no more than compare the columns of the key's table with values."""
    if type(query) is not Query or query.count_active_tables() != 1 or query.is_sliced:
        return False
    if query.distinct_fields or query.extra_tables or query.combinator:
        return False
    return query.base_table == key.model._meta.db_table and all(
        isinstance(test, Lookup)
        and isinstance(test.lhs, Col)
        and test.rhs_is_direct_value()
        and not any(hasattr(value, "as_sql") for value in _listed(test.rhs))
        for test in query.where.leaves()
    )


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


class _ResultTable(BaseTable):
    result: "QuerySet[Any, Any]"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        inner = self.result.query.clone().get_compiler(connection=connection)
        sql, params = inner.as_sql(with_col_aliases=True)
        column = self.result.model._meta.concrete_fields[0]
        name, _ = compiler.compile(Col(str(self.table_alias), column))
        return f"({sql}) {name.partition('.')[0]}", params

    def relabeled_clone(self, change_map: Any) -> Any:
        clone: Any = super().relabeled_clone(change_map)
        clone.result = self.result
        return clone
