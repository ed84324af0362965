"""A ModelTool's rows as one user may see them."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.db.models import Count, F, Model, Q, QuerySet

from agent.rows import names
from agent.rows.columns import Column
from agent.rows.filters import Filter, condition

if TYPE_CHECKING:
    from agent.model_tool import ModelTool

PAGE_SIZE = 20
MAX_GROUPS = 50
MANY_MATCHES = 1000


class Table:
    def __init__(
        self,
        source: "ModelTool[Any]",
        user: Any,
        others: "list[ModelTool[Any]]",
        filters: list[Filter[Any]] | None = None,
    ) -> None:
        self._source = source
        self._user = user
        self._sources = list(dict.fromkeys([source, *others]))
        visible = source.get_queryset(user)
        self.rows = _each_row_once(visible)
        for spec in filters or []:
            column = source.columns[spec.field]
            self.rows = self.rows.filter(condition(column, spec, visible, self._scope))

    def _scope(self, model: type[Model]) -> "QuerySet[Any] | None":
        concrete = model._meta.concrete_model or model
        for candidate in (concrete, *concrete._meta.get_parent_list()):
            allowed = [
                Q(pk__in=source.get_queryset(self._user).values("pk"))
                for source in self._sources
                if source.model._meta.concrete_model is candidate
            ]
            if allowed:
                return candidate._base_manager.filter(reduce(or_, allowed))
        usual = model._default_manager.all()  # it may hide deleted rows, or other tenants'
        return usual if usual.query.where else None

    def matching(
        self, query: str, match: Callable[[Column, str], Q], limit: int
    ) -> tuple[list[Any], int]:
        """The first rows that `query` names, and how many there are in all."""
        found = [c.keys(match(c, query), self._scope) for c in self._source.search_columns]
        everything = self._source.model._base_manager.order_by()
        if match is names.exactly:
            found += (everything.filter(pk=key).values("pk") for key in self._keys(query))
        # A union rather than OR, so that each part can use its own index.
        rows = self.rows.filter(pk__in=found[0].union(*found[1:], all=True))
        keys = list(rows.values_list("pk", flat=True)[:MANY_MATCHES])  # one scan, not two
        first = self.first(self.rows.filter(pk__in=keys[:limit]), limit + 1)[0]
        return first, len(keys) if len(keys) < MANY_MATCHES else rows.count()

    def _keys(self, query: str) -> list[Any]:
        folded, keys = names.fold(query), []
        for spelling in {query.strip(), folded, folded.upper()}:
            with suppress(ValidationError):
                keys.append(self._source.model._meta.pk.to_python(spelling))
        return [key for key in set(keys) if names.fold(str(key)) == folded]  # "007" is not row 7

    def first(self, rows: "QuerySet[Any]", limit: int, offset: int = 0) -> tuple[list[Any], int]:
        """Some of `rows`, and how many there are in all."""
        joins = [p for c in self._source.columns.values() if not c.many for p in c.relations]
        # Labels usually mention these relations. Django cannot join to a deferred one.
        joined = rows.defer(None).select_related(*joins) if joins else rows
        page = list(joined[offset : offset + limit])
        return page, len(page) if len(page) < limit and not offset else rows.count()

    def describe(self, rows: list[Any]) -> list[dict[str, Any]]:
        values = {p: c.read(rows, self._scope) for p, c in self._source.columns.items()}
        return [
            {path: values[path][row.pk] for path in values} | {"id": str(row.pk)} for row in rows
        ]

    def page(self, order_by: str | None, descending: bool, offset: int) -> dict[str, Any]:
        rows = self.rows
        if order_by:
            rank = self._source.columns[order_by].rank(self._scope)
            order = rank.desc if descending else rank.asc
            rows = rows.order_by(order(nulls_last=True), "pk")
        page, total = self.first(rows, PAGE_SIZE, offset)
        return {"total": total, "offset": offset, "rows": self.describe(page)}

    def count(self, group_by: str | None) -> dict[str, Any]:
        result: dict[str, Any] = {"total": self.rows.count()}
        if group_by:
            column = self._source.columns[group_by]
            grouped = column.across(self.rows, self._scope).values_list(F(column.key_path))
            counted = grouped.annotate(_rows=Count("pk", distinct=True))
            groups = list(counted.order_by("-_rows", column.key_path)[: MAX_GROUPS + 1])
            show = column.display_for(value for value, _ in groups)
            result["groups"] = [{"value": show(v), "count": n} for v, n in groups[:MAX_GROUPS]]
            if len(groups) > MAX_GROUPS:
                result["note"] = f"Only the {MAX_GROUPS} largest groups are shown."
        return result


def _each_row_once(rows: "QuerySet[Any]") -> "QuerySet[Any]":
    """A queryset that joins, as most row scoping does, can hold a row twice."""
    if rows.query.count_active_tables() > 1:
        rows = rows.distinct()
    query = rows.query
    terms = query.order_by or (query.default_ordering and rows.model._meta.ordering) or ()
    # The key breaks ties, or pages could repeat and skip rows.
    return rows.order_by(*(term for term in terms if not _multiplies(rows.model, term)), "pk")


def _multiplies(model: type[Model], ordering: Any) -> bool:
    try:
        return isinstance(ordering, str) and Column(model, ordering.lstrip("-")).many
    except FieldDoesNotExist:  # an annotation, or "pk"
        return False
