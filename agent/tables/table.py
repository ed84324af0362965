"""A model's rows and fields as one request may see them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from django.db import DEFAULT_DB_ALIAS, router
from django.db.models import Model, QuerySet

from agent.orm_internals import (
    annotations_of,
    has_joins,
    named_database,
    ordering_of,
    with_late_filters,
)
from agent.tables.allowed_rows import only_allowed
from agent.tables.columns import Column
from agent.tables.computed import Computed
from agent.tables.editor import Editor
from agent.tables.field_kinds import source_fields, unit_field
from agent.tables.list_filters import Choices, ListFilter

# Tables are made anew for each request, and a large admin has thousands of columns.
read_column = cache(Column)


@dataclass(eq=False)
class Table:
    """Make it in the request: it fixes the databases that the request's routers choose.

    `fields` and `search` are `__` paths or the names of annotations. A relation in `label_only`
    shows `str(row)` even if the user has no table of those rows, and then leads no further.
    `allows` hides single rows that the queryset cannot. The titles are what users call the table.
    """

    name: str
    rows: "QuerySet[Any]"
    fields: Sequence[str]
    search: Sequence[str]
    label: Callable[[Any], str] = str
    description: Callable[[Any], str | None] = lambda row: None
    url: Callable[[Any], str | None] = lambda row: None
    question: str | None = None
    write_database: str = ""
    title: str = ""
    title_plural: str = ""
    # What users call some of its annotations.
    titles: Mapping[str, str] = field(default_factory=dict)
    # What the model is told in place of the usual description.
    summary: str = ""
    label_only: Collection[str] = ()
    allows: Callable[[Any], bool] | None = None
    # How this user may change its rows, if at all.
    editor: Editor | None = None
    computed: Mapping[str, Computed] = field(default_factory=dict)
    # The filters that a query may set, and the values with which this table was opened.
    filters: Sequence[ListFilter] = ()
    choices: Choices = field(default_factory=dict)
    # For its model and those that its fields lead to: the default manager's rows, and the database
    # that the routers name. Either may depend on the request's thread.
    usual_rows: Mapping[type[Model], "QuerySet[Any]"] = field(default_factory=dict)
    routes: Mapping[type[Model], str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        options = self.model._meta
        self.title_plural = self.title_plural or self.title or str(options.verbose_name_plural)
        self.title = self.title or str(options.verbose_name)
        if not self.write_database:
            named = named_database(self.rows)
            self.write_database = routed_database(self.model) or named or DEFAULT_DB_ALIAS
            self.fields = _with_companions(self.rows, self.fields)
            rows = with_late_filters(self.rows.using(self.rows.db))
            self.rows = _each_row_once(rows, self.fields)
            models = {self.model, *self.related_models}
            self.usual_rows = {m: with_late_filters(m._default_manager.all()) for m in models}
            self.routes = {model: routed_database(model) for model in models}
            if self.allows:
                self.rows = only_allowed(self.rows, self.allows)

    @property
    def model(self) -> type[Model]:
        """The model of its rows."""
        return self.rows.model

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The listed fields that are not annotations, by their paths."""
        annotations = annotations_of(self.rows)
        return {
            path: read_column(self.model, path) for path in self.fields if path not in annotations
        }

    @cached_property
    def related_models(self) -> set[type[Model]]:
        """The models that its fields lead to."""
        searched = (path for path in self.search if path not in annotations_of(self.rows))
        columns = (*self.columns.values(), *(read_column(self.model, path) for path in searched))
        return {model for column in columns for model in column.relations.values()}

    def for_writing(self) -> "Table":
        """The same table, read where it is written."""
        return replace(self, rows=self.rows.using(self.write_database))


def table_name(model: type[Model]) -> str:
    """What a model's table is called unless it is given a name: `order_line` for OrderLine."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", model.__name__).lower()


def routed_database(model: type[Model]) -> str | None:
    """Where the routers write a model, or None if none of them says."""
    routers = (r for r in router.routers if hasattr(r, "db_for_write"))
    return next(filter(None, (r.db_for_write(model) for r in routers)), None)


def _with_companions(rows: "QuerySet[Any]", paths: Sequence[str]) -> list[str]:
    """An amount brings its currency, and a full set of translations their common name."""
    model: Any = rows.model
    found = []
    for path in paths:
        found.append(path)
        if path not in annotations_of(rows):
            field = read_column(model, path).field
            if unit := unit_field(field):
                found.append(path.removesuffix(field.name) + unit.name)
    own = [f for f in model._meta.concrete_fields if f.name not in found]
    found += [f.name for f in own if all(source.name in found for source in source_fields(f))]
    return list(dict.fromkeys(found))


def _each_row_once(rows: "QuerySet[Any]", fields: Sequence[str]) -> "QuerySet[Any]":
    """A queryset that joins, as most row scoping does, can hold a row twice."""
    if has_joins(rows):
        rows = rows.distinct()
    # Any other order would tell of values that the user may not see.
    own = {field.name for field in rows.model._meta.fields if not field.is_relation}
    listed = {"pk", rows.model._meta.pk.name, *(own | set(annotations_of(rows))) & set(fields)}
    kept = (
        term for term in ordering_of(rows) if isinstance(term, str) and term.lstrip("-") in listed
    )
    # The key breaks ties, or pages could repeat and skip rows.
    return rows.order_by(*kept, "pk")
