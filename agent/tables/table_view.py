"""What may be read of some rows: their listed fields, and where their relations lead."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, cast

from django.db.models import Field, ForeignObjectRel, Model, QuerySet

from agent.orm_internals import annotations_of, has_filters_of, has_same_condition
from agent.tables.catalog import Catalog, is_filtered
from agent.tables.computed import Computed
from agent.tables.long_columns import without_long_values
from agent.tables.table import Table
from agent.tables.tables import Entry, Tables


@dataclass
class Member:
    """A listed field, annotation or relation.

    `beyond` are the paths that are listed through a relation, as `name` in `team__name`. `table` is
    set on the way back along a relation that another table lists; `entry`, if that is not open.
    """

    name: str
    field: Any
    title: str
    listed: bool = False
    beyond: list[str] = field(default_factory=list)
    annotation: bool = False
    table: Table | None = None
    entry: Entry | None = None
    computed: Computed | None = None

    @property
    def is_relation(self) -> bool:
        """Whether it leads to other rows."""
        return bool(self.field.is_relation) and not self.annotation

    @property
    def many(self) -> bool:
        """Whether it may lead to several rows."""
        return self.is_relation and bool(self.field.one_to_many or self.field.many_to_many)


@dataclass(eq=False)
class TableView:
    """A table's rows, or those that a relation leads to.

    `offered` are the tables that a query may name. A view is `refused` if its model has a table
    that this user may not read, and not `labelled` if only some of its fields were listed.
    """

    catalog: Catalog
    offered: Sequence[Table]
    model: type[Model]
    rows: "QuerySet[Any]"
    table: Table | None = None
    beyond: Sequence[str] = ()
    labelled: bool = True
    refused: bool = False

    @classmethod
    def of(cls, catalog: Catalog, offered: Sequence[Table], table: Table) -> "TableView":
        """The view of a table's own rows. A request works out its members only once."""
        key = id(offered), id(table)  # the view holds both, so neither id is used again
        if key not in catalog.views:
            catalog.views[key] = cls(catalog, offered, table.model, table.rows, table)
        return cast(TableView, catalog.views[key])

    @property
    def title(self) -> str:
        """What users call one of its rows."""
        return self.table.title if self.table else str(self.model._meta.verbose_name)

    @property
    def title_plural(self) -> str:
        """What users call its rows."""
        return self.table.title_plural if self.table else str(self.model._meta.verbose_name_plural)

    @property
    def is_narrowed(self) -> bool:
        """Whether it hides more from this user than the default manager hides from everyone."""
        usual = self.catalog.usual_rows(self.rows.model)
        return is_filtered(self.rows) and not has_same_condition(self.rows, usual)

    @cached_property
    def members(self) -> dict[str, Member]:
        """All that a query may name here, besides `id`."""
        members: dict[str, Member] = {}
        for path in (*(self.table.fields if self.table else ()), *self.beyond):
            name, _, rest = path.partition("__")
            if self.table and path in annotations_of(self.rows):
                output = annotations_of(self.rows)[path].output_field
                title = self.table.titles.get(path, path.replace("_", " "))
                members[path] = Member(path, output, title, True, annotation=True)
                continue
            found = self.model._meta.get_field(name)
            member = members.setdefault(name, Member(name, found, _title(found)))
            member.listed = member.listed or not rest
            member.beyond += [rest] if rest else []
        for name, computed in self.table.computed.items() if self.table else ():
            members[name] = Member(name, Field(name=name), computed.title, True, computed=computed)
        for member in self._ways_back() if self.table else ():
            members.setdefault(member.name, member)
        joinable = partial(self.catalog.is_joinable, self.model)
        return {
            n: m for n, m in members.items() if not m.is_relation or joinable(m.field.related_model)
        }

    @property
    def name_member(self) -> Member | None:
        """The listed field that is most like a row's name."""
        names = self.table.search if self.table else self.beyond
        found = (self.members[name] for name in names if name in self.members)
        return next((member for member in found if not member.is_relation), None)

    def is_name(self, column: str) -> bool:
        """Whether a column names its rows. A searched one such as a city does not."""
        if not self.table:
            return "name" in column
        search = self.table.search
        return column in search and (column == search[0] or "name" in column)

    def follow(self, member: Member) -> "TableView":
        """The view of the rows that a relation leads to."""
        catalog, offered, model = self.catalog, self.offered, member.field.related_model
        if member.entry and not member.table:
            member = self._opened(member, member.entry)
            if not member.table:
                return TableView(catalog, offered, model, QuerySet(model).none(), refused=True)
        if table := member.table or catalog.table_for(model):
            rows = _as_related_manager(table) if member.many else table.rows
            if table.model is model and rows is table.rows and not member.beyond:
                return TableView.of(catalog, offered, table)
            return TableView(catalog, offered, model, rows, table, member.beyond)
        shows_label = self.table and member.name in self.table.label_only
        if catalog.is_guarded(model) and not shows_label:
            return TableView(catalog, offered, model, QuerySet(model).none(), refused=True)
        rows = catalog.usual_rows(model)
        return TableView(catalog, offered, model, rows, None, member.beyond, labelled=member.listed)

    def unopened(self, member: Member) -> Entry | None:
        """The table that `follow` would have to open, if the user is likely to have it."""
        if member.entry or member.table:
            entries = [member.entry] if member.entry else []
        else:
            entries = self.catalog.entries_for(member.field.related_model)
        return next((entry for entry in entries if entry.is_listed and not entry.is_asked), None)

    def label(self, row: Any) -> str:
        """A row's name."""
        return self.table.label(row) if self.table else self.catalog.label(row)

    def loading(self, database: str) -> "QuerySet[Any]":
        """Its rows, joined to the relations that labels tend to mention."""
        names = [field.name for field in self._joined]
        rows = self.rows.using(database).order_by().defer(None)
        return rows.select_related(*names) if names else rows

    @property
    def _joined(self) -> list[Any]:
        model, joinable = self.rows.model, self.catalog.is_joinable
        fields = (field for field in model._meta.fields if field.is_relation)
        return [field for field in fields if joinable(model, field.related_model)]

    def load(self, keys: Iterable[Any], database: str) -> dict[Any, Any]:
        """The rows with these keys, in the keys' order. Long values are read only if used."""
        wanted = list(dict.fromkeys(keys))
        rows = self.loading(database).filter(pk__in=wanted)
        found = {row.pk: row for row in without_long_values(rows, self._joined)}
        return {key: found[key] for key in wanted if key in found}

    def _ways_back(self) -> Iterable[Member]:
        for entry in Tables.of(self.offered).offered:
            if entry.is_asked:
                yield from self._ways_back_from(entry)
                continue
            for forward in _relations(entry.model):
                if _is_a(self.model, forward.related_model):
                    back = forward.remote_field
                    yield Member(_way_back_name(entry, forward), back, _title(back), entry=entry)

    def _ways_back_from(self, entry: Entry) -> Iterable[Member]:
        if not (table := entry.open()):
            return
        for path, column in table.columns.items():
            name = path.partition("__")[0]
            target = column.relations.get(name)
            if not (target and _is_a(self.model, target)):
                continue
            forward = table.model._meta.get_field(name)
            back: Any = forward.remote_field
            if forward in _relations(table.model):
                title = table.title_plural if back.multiple else table.title
                yield Member(_way_back_name(entry, forward), back, title, table=table)
            elif isinstance(forward, ForeignObjectRel):
                yield Member(back.name, back, _title(back), table=table)

    def _opened(self, member: Member, entry: Entry) -> Member:
        """The way back with its table, or with none if that does not list the relation."""
        found = (back for back in self._ways_back_from(entry) if back.field is member.field)
        opened = next(found, member)
        is_joinable = self.catalog.is_joinable(self.model, member.field.related_model)
        return opened if is_joinable else member


@cache
def _relations(model: type[Model]) -> list[Any]:
    """The foreign keys and many-to-many fields that a model has itself."""
    return [
        field for field in (*model._meta.fields, *model._meta.many_to_many) if field.is_relation
    ]


def _way_back_name(entry: Entry, forward: Any) -> str:
    """The related name, unless it has none, or that stands for another admin's rows."""
    is_inherited = entry.is_lazy and forward.model is not entry.model
    back = forward.remote_field
    return f"{entry.name}_by_{forward.name}" if back.hidden or is_inherited else str(back.name)


def target_name(foreign_key: Any) -> str:
    """The field that a foreign key points to, by a name that a parent model knows too."""
    return "pk" if foreign_key.target_field.primary_key else str(foreign_key.target_field.name)


def _as_related_manager(table: Table) -> "QuerySet[Any]":
    """A list may show deleted rows, but `order.lines` has only the default manager's."""
    rows, usual = table.rows, table.usual_rows[table.model]
    if not is_filtered(usual) or has_filters_of(rows, usual) or any(f.is_on for f in table.filters):
        return rows
    return rows.filter(pk__in=usual.order_by().values("pk"))


def _is_a(model: type[Model], other: Any) -> bool:
    return issubclass(model, other._meta.concrete_model)


def _title(found: Any) -> str:
    if isinstance(found, ForeignObjectRel):
        options = found.related_model._meta
        return str(options.verbose_name_plural if found.multiple else options.verbose_name)
    return str(found.verbose_name)
