"""A relation's new value, found by its name among the rows that the user may choose."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db.models import Manager, QuerySet
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.questions import MAX_CANDIDATES, Candidate
from agent.tables.names.ids import by_key, by_stated_id
from agent.tables.names.lookup import distinct_labels, find_row, keys_meant
from agent.tables.table import Table
from agent.tables.text import fold, nearest
from agent.writes.target import Target

MAX_LABELS_COMPARED = 5000


class Relation:
    """One ModelChoiceField of a form. Remembers its answers, since many rows share a value."""

    def __init__(self, target: Target, name: str, field: Any) -> None:
        self.name = name
        self._target, self._field = target, field
        self._choices: QuerySet[Any] = field.queryset
        self._found: dict[tuple[str, bool], Any] = {}
        self._labels: dict[Any, str | None] = {}

    def find(self, value: Any, *, is_key: bool = False) -> Any:
        """The row that a name or a key stands for. Pauses the call if that is in doubt."""
        asked = str(value), is_key or not isinstance(value, str)
        if asked not in self._found:
            self._found[asked] = self._find(*asked)
        return self._found[asked]

    def stored(self, row: Any) -> list[Any]:
        """The rows that a many-to-many field of `row` holds now."""
        related = getattr(row, self.name, None)
        return list(related.order_by("pk")) if isinstance(related, Manager) else []

    def is_visible(self, related: Any) -> bool:
        """Whether the user may know of a related row."""
        return self._label(related) is not None

    def label(self, related: Any) -> str:
        """A related row's name on a card."""
        return self._label(related) or _("(hidden)")

    @cached_property
    def _table(self) -> Table | None:
        table = self._target.catalog.table_for(self._choices.model)
        return table and replace(table, rows=table.rows.using(self._choices.db))

    @cached_property
    def _is_open(self) -> bool:
        """Whether rows with no table of the user's can be named all the same."""
        is_guarded = self._target.catalog.is_guarded(self._choices.model)
        return self._target.editor.lists_choices(self._field, is_guarded=is_guarded)

    def _label(self, related: Any) -> str | None:
        if related.pk not in self._labels:
            table, label = self._table, None
            if table and (rows := list(table.rows.filter(pk=related.pk))):
                label = distinct_labels(self._target.catalog, table, rows)[0]
            elif not table and (self._is_open or self.name in self._target.table.label_only):
                usual = related._meta.default_manager.using(self._choices.db)
                if usual.filter(pk=related.pk).exists():
                    label = self._target.catalog.label(related)
            self._labels[related.pk] = label
        return self._labels[related.pk]

    def _find(self, text: str, is_key: bool) -> Any:
        target, table, rows = self._target, self._table, self._choices
        if table:
            # A form may offer no choices until it has seen the other values.
            offered = rows.using(None).order_by().values("pk")
            rows = table.rows.filter(pk__in=offered) if rows.exists() else table.rows
        elif not self._is_open and self.name in target.table.label_only:
            if not (is_key or by_stated_id(rows, text)):
                raise ToolFailed(f"This user may not read the choices of {self.name}. Give an id.")
        elif not self._is_open:
            raise ToolFailed(f"This user may not read the choices of {self.name}, so not set it.")
        if is_key:
            key = self._only(by_key(rows, text), f"id {text}")
            if table and (meant := keys_meant(target.ctx, target.catalog, table, key, among=rows)):
                [key] = meant
        elif table and table.search:
            asked = f"set:{self.name}:{fold(text)}"
            key = find_row(target.ctx, target.catalog, table, text, key=asked, among=rows).pk
        else:
            key = self._only(by_stated_id(rows, text) or self._by_label(rows, text), f"'{text}'")
        # The table may be that of a proxy or a parent, whose rows the form would not take.
        found = self._choices.model._base_manager.using(self._choices.db).filter(pk=key)
        return self._only(list(found), f"'{text}'")

    def _only(self, found: list[Any], asked: str) -> Any:
        if not found:
            raise ToolFailed(f"{self.name} cannot be {asked[:80]}: there is no such choice.")
        return found[0]

    def _choice_label(self, row: Any) -> str:
        return self._target.catalog.label(row, self._field.label_from_instance)

    def _by_label(self, rows: "QuerySet[Any]", text: str) -> list[Any]:
        if rows[MAX_LABELS_COMPARED:].exists():
            raise ToolFailed(f"{self.name} has too many choices to go by name. Give its id.")
        label = self._table.label if self._table else self._choice_label
        labels = {row.pk: label(row) for row in rows}
        keys = [key for key in labels if fold(labels[key]) == fold(text)] or by_key(rows, text)
        if len(keys) == 1:
            return keys
        if len(keys) > MAX_CANDIDATES:
            raise ToolFailed(f"{len(keys)} choices of {self.name} have that name. Ask for its id.")
        names = {"name": rows.model._meta.verbose_name_plural}
        question = _("Several %(name)s have that name. Please choose:") % names
        if not keys:
            close = nearest(text, labels.values())
            keys = [key for key in labels if labels[key] in close][:MAX_CANDIDATES]
            question = _("Nothing matches exactly. Did you mean:")
        cards = [Candidate(id=str(k), label=labels[k], description=f"ID {k}") for k in keys]
        picked = self._target.ctx.ask(question, cards) if cards else None
        return [key for key in keys if str(key) == picked]
