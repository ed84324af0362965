"""A Django model as a set of tools, and as a parameter type for other tools."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeVar, get_origin

from django.contrib.auth import get_permission_codename
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _
from pydantic import Field
from pydantic_ai import ToolFailed
from pydantic_core import core_schema

from agent.arguments import Reference
from agent.context import XiuxianAgentContext
from agent.permissions import Permission, is_allowed
from agent.questions import MAX_CANDIDATES, Candidate, NeedsAnswer, Question
from agent.record import storable
from agent.rows import names
from agent.rows.columns import Column
from agent.rows.filters import MAX_QUERY_LENGTH, Filter
from agent.rows.table import PAGE_SIZE, Table
from agent.tools import Tool

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

M = TypeVar("M", bound=Model)
MAX_FILTERS = 10
MAX_DESCRIPTION_LENGTH = 120


class ModelTool(Generic[M]):
    """Gives the model `find_<name>`, `list_<name>` and `count_<name>` over `fields`."""

    def __init__(
        self,
        model: type[M],
        *,
        search: Sequence[str],
        fields: Sequence[str],
        queryset: Callable[[Any], QuerySet[M]] | None = None,
        label: Callable[[M], str] = str,
        description: Callable[[M], str] | None = None,
        name: str | None = None,
        question: "StrOrPromise | None" = None,
        permission: Permission = None,
    ) -> None:
        self.model = model
        self.search = search
        self.fields = fields
        self.name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", model.__name__).lower()
        self.permission = permission
        self._queryset = queryset
        self._label = label
        self._description = description
        self._question = question

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {path: Column(self.model, path) for path in self.fields}

    @cached_property
    def search_columns(self) -> list[Column]:
        return [Column(self.model, path) for path in self.search]

    def allows(self, user: Any) -> bool:
        options = self.model._meta
        view = f"{options.app_label}.{get_permission_codename('view', options)}"
        return is_allowed(user, self.permission) and bool(self._queryset or user.has_perm(view))

    def get_queryset(self, user: Any) -> QuerySet[M]:
        if not self.allows(user):
            return self.model._default_manager.none()
        return (self._queryset(user) if self._queryset else self.model._default_manager).all()

    def label(self, row: M) -> str:
        return str(self._label(row))

    def table(self, ctx: XiuxianAgentContext, filters: list[Filter[Any]] | None = None) -> Table:
        return Table(self, ctx.user, ctx.run.assistant.model_tools, filters)

    def resolve(
        self, ctx: XiuxianAgentContext, query: str, *, key: str, table: Table | None = None
    ) -> M:
        """The one row that `query` names. Asks the user when that is in any doubt."""
        table = table or self.table(ctx)
        if key not in ctx.state.answers:
            row = self._only_match(ctx, table, storable(query), key)
            # Pinned, so that a later question in this call cannot end on a different row.
            ctx.state.answers[key] = str(row.pk)
        elif chosen := table.first(table.rows.filter(pk=ctx.state.answers[key]), 2)[0]:
            row = chosen[0]
        else:
            raise ToolFailed(_("That choice is no longer available."))
        ctx.run.typed_choice.notice(row)
        return row

    def _only_match(self, ctx: XiuxianAgentContext, table: Table, query: str, key: str) -> M:
        if not names.fold(query):
            raise ToolFailed(_("A name or an id is needed."))
        for match in (names.exactly, names.spelled_otherwise, names.partly):
            exact = match is names.exactly
            rows: list[M]
            rows, total = table.matching(query, match, MAX_CANDIDATES)
            if exact and len(rows) == total == 1:
                return rows[0]
            if rows:
                question = Question(
                    question=self._question_text(exact, total),
                    candidates=self._candidates(table, rows),
                    total=total,
                    tool=ctx.tool,
                    query=query.strip(),
                    candidate_model=self.model._meta.label_lower,
                )
                raise NeedsAnswer(key, question)
        values = {"name": self.model._meta.verbose_name, "query": query.strip()}
        raise ToolFailed(_("No %(name)s matches “%(query)s”.") % values)

    def _question_text(self, exact: bool, total: int) -> str:
        options = self.model._meta
        values = {"name": options.verbose_name_plural, "total": total, "shown": MAX_CANDIDATES}
        if total > MAX_CANDIDATES:
            text = _(
                "%(total)d %(name)s match; these are the first %(shown)d. "
                "Choose one, or tell me more to narrow them down:"
            )
        elif not exact:
            text = _("Nothing matches exactly. Did you mean:")
        elif self._question:
            return str(self._question)
        else:
            text = _("Several %(name)s have that name. Please choose:")
        return text % values

    def _candidates(self, table: Table, rows: list[M]) -> list[Candidate]:
        labels = [self.label(row) for row in rows]
        if self._description:
            notes = [str(self._description(row)) for row in rows]
        else:
            notes = _what_differs(table.describe(rows), labels)
        return [
            Candidate(id=str(row.pk), label=label, description=note)
            for row, label, note in zip(rows, labels, notes, strict=True)
        ]

    def __get_pydantic_core_schema__(self, annotated: Any, *_: Any) -> core_schema.CoreSchema:
        """In `Annotated[Person, people]`, the model writes a name and the tool gets a row."""
        text = core_schema.str_schema(
            max_length=MAX_QUERY_LENGTH,
            coerce_numbers_to_str=True,
            metadata={"pydantic_js_updates": {"description": f"A {self.name}'s name or id."}},
        )
        row = core_schema.no_info_after_validator_function(lambda q: Reference(self, q), text)
        if get_origin(annotated) is list:
            return core_schema.list_schema(row)
        if annotated == self.model | None:
            return core_schema.nullable_schema(row)
        if not (isinstance(annotated, type) and issubclass(self.model, annotated)):
            raise TypeError(f"A ModelTool of {self.model.__name__} cannot stand for {annotated}")
        return row

    @cached_property
    def tools(self) -> list[Tool]:
        sortable = [path for path, c in self.columns.items() if not c.many and not c.target]
        field_name: Any = Literal[tuple(self.fields)]
        sort_name: Any = Literal[tuple(sortable)] if sortable else type(None)
        conditions: Any = Annotated[list[Filter[field_name]], Field(max_length=MAX_FILTERS)]
        name: Any = Annotated[str, Field(max_length=MAX_QUERY_LENGTH, coerce_numbers_to_str=True)]
        position: Any = Annotated[int, Field(ge=0, le=10**9)]

        def opened(ctx: XiuxianAgentContext, filters: Any) -> Table:
            ctx.notify(
                _("Looking up %(name)s records...") % {"name": self.model._meta.verbose_name}
            )
            return self.table(ctx, filters)

        def find(ctx: XiuxianAgentContext, query: name, filters: conditions = ()) -> Any:
            table = opened(ctx, filters)
            return table.describe([self.resolve(ctx, query, key="row:query", table=table)])[0]

        def page(
            ctx: XiuxianAgentContext,
            filters: conditions = (),
            order_by: sort_name | None = None,
            descending: bool = False,
            offset: position = 0,
        ) -> Any:
            return opened(ctx, filters).page(order_by, descending, offset)

        def count(
            ctx: XiuxianAgentContext, filters: conditions = (), group_by: field_name | None = None
        ) -> Any:
            return opened(ctx, filters).count(group_by)

        noun = f"{self.name} ({self.model._meta.verbose_name})"
        purposes: dict[str, tuple[Callable[..., Any], str]] = {
            "find": (
                find,
                f"Look up one {noun} by name or id. If several match, the user is asked to choose. "
                "Add filters only for details that the user gave.",
            ),
            "list": (page, f"List {noun} records, {PAGE_SIZE} at a time. {self._field_guide()}"),
            "count": (count, f"Count {noun} records, in all or for each value of a field."),
        }
        return [
            Tool(function, name=f"{verb}_{self.name}", description=text, permission=self.allows)
            for verb, (function, text) in purposes.items()
        ]

    def _field_guide(self) -> str:
        entries = []
        for path, column in self.columns.items():
            title = getattr(column.field, "verbose_name", path)
            choices = f": {', '.join(list(column.choices.values())[:30])}" if column.choices else ""
            entries.append(f"{path} ({title}{choices})")
        return f"Fields: {'; '.join(entries)}."


def _what_differs(rows: list[dict[str, Any]], labels: list[str]) -> list[str]:
    """For each card, the listed values that tell it from the others; failing those, its id."""
    paths = [p for p in rows[0] if len(rows) == 1 or any(row[p] != rows[0][p] for row in rows)]
    notes = []
    for row, label in zip(rows, labels, strict=True):
        cells = [row[path] for path in paths if path != "id"]
        values = [
            str(v) for cell in cells for v in (cell if isinstance(cell, list) else [cell]) if v
        ]
        notes.append(" · ".join(v for v in values if v not in label)[:MAX_DESCRIPTION_LENGTH])
    cards = list(zip(labels, notes, strict=True))
    return [
        note if cards.count((label, note)) == 1 else f"{note} · ID {row['id']}".removeprefix(" · ")
        for row, (label, note) in zip(rows, cards, strict=True)
    ]
