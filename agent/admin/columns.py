"""Which of a model's fields the admin shows to one user."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from django.contrib.admin.utils import flatten_fieldsets
from django.core.exceptions import FieldDoesNotExist
from django.db.models import CharField, QuerySet
from django.http import HttpRequest

from agent.admin.hooks import overrides
from agent.admin.internals import FORM_VIEWS
from agent.orm_internals import annotations_of
from agent.tables.columns import Column
from agent.tables.secrets import is_closed_model, is_password_widget

logger = logging.getLogger(__name__)

MAX_GUESSED_NAMES = 2
# Each of these is given the row, and has a say in which fields its page shows.
FIELD_HOOKS = ("get_fieldsets", "get_fields", "get_exclude", "get_form", "get_formset")
PAGE_HOOKS = (
    *(view for view in FORM_VIEWS if view != "add_view"),
    *("render_change_form", "get_object"),
)
PERMISSION_HOOKS = ("has_view_permission", "has_view_or_change_permission")


def row_guards(admin: Any, request: HttpRequest | None = None) -> list[str]:
    """The methods that may close the pages of some rows to this user."""
    if request and not (overrides(admin, *PERMISSION_HOOKS) or admin.has_view_permission(request)):
        return overrides(admin, "has_change_permission")  # which is then all that lets them in
    return overrides(admin, *PERMISSION_HOOKS)


def row_hooks(admin: Any, request: HttpRequest | None = None) -> list[str]:
    """The methods through which what a row's form shows may depend on the row."""
    if hasattr(admin, "parent_model"):
        return overrides(admin, *FIELD_HOOKS)
    return overrides(admin, *FIELD_HOOKS, *PAGE_HOOKS) + row_guards(admin, request)


def form_names(admin: Any, request: HttpRequest) -> list[str]:
    """The names on the form. Where they may depend on the row, also those for a blank row."""

    def names(row: Any) -> list[str]:
        return list(flatten_fieldsets(admin.get_fieldsets(request, row)))

    if row_hooks(admin) or (request.user.is_superuser and overrides(admin, "get_readonly_fields")):
        return for_blank_rows(getattr(admin, "parent_model", admin.model), names)
    return names(None)


def for_blank_rows(model: Any, ask: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """What `ask` gives for an unsaved row and for none. It need not work for either."""
    answers: list[Any] = []
    for make_row in (model, lambda: None):
        try:
            answers += ask(make_row())
        except Exception:
            logger.debug("An admin's hook needs a real %s", model.__name__, exc_info=True)
    return answers


def is_stored(rows: "QuerySet[Any]", name: Any) -> bool:
    """Whether a name is a field, a path or an annotation, which a query can read."""
    model: Any = rows.model
    if annotation := annotations_of(rows).get(name):
        return not annotation.contains_over_clause  # a query reads it for one row at a time
    return isinstance(name, str) and bool(_column(model, name))


def is_shadowed(admin: Any, rows: "QuerySet[Any]", name: Any) -> bool:
    """Whether the admin shows a method of its own in place of the annotation of that name."""
    return name in annotations_of(rows) and callable(getattr(admin, name, None))


def is_secret_column(rows: "QuerySet[Any]", name: str, is_secret: Callable[[Any], bool]) -> bool:
    """Whether a name that `is_stored` holds a secret, or leads through a model of secrets."""
    model: Any = rows.model
    if column := _column(model, name):
        return is_secret(column.field) or any(map(is_closed_model, column.relations.values()))
    output = annotations_of(rows)[name].output_field
    named = output.clone()
    named.name = named.verbose_name = name
    # F("password") gives that very field, whatever the annotation is called.
    return is_secret(named) or bool(output.name and is_secret(output))


def name_paths(
    admin: Any, request: HttpRequest, listed: Sequence[str], is_secret: Callable[[str], bool]
) -> list[str]:
    """The text fields among `search_fields`, or failing those, the listed ones most like a name."""
    model, paths = admin.model, []
    searched = admin.get_search_fields(request) if hasattr(admin, "get_search_fields") else ()
    for entry in searched or ():
        path = str(entry).lstrip("^=@")
        path = path if _column(model, path) else path.rpartition("__")[0]  # as in name__iexact
        column = _column(model, path)
        if column and column.is_text and not is_secret(path):
            paths.append(path)
    if paths:
        return list(dict.fromkeys(paths))
    own = [path for path in listed if "__" not in path and _is_short_text(_column(model, path))]
    named = [path for path in own if "name" in path or "title" in path]
    required = [path for path in own if not model._meta.get_field(path).blank]
    return named[:MAX_GUESSED_NAMES] or required[:1]


def password_fields(admin: Any, request: HttpRequest) -> set[str]:
    """The fields that a form draws as passwords, whatever they are called."""
    widgets = [(name, field.widget) for name, field in admin.form.declared_fields.items()]
    widgets += (getattr(getattr(admin.form, "Meta", None), "widgets", None) or {}).items()
    with suppress(Exception):  # it works only with a row, so its declarations must do
        is_inline = hasattr(admin, "parent_model")
        form = admin.get_formset(request).form if is_inline else admin.get_form(request)
        widgets += ((name, field.widget) for name, field in form().fields.items())
    return {name for name, widget in widgets if is_password_widget(widget)}


@cache
def _column(model: Any, path: str) -> Column | None:
    try:
        return Column(model, path)
    except FieldDoesNotExist:
        return None


def _is_short_text(column: Column | None) -> bool:
    return bool(column and isinstance(column.field, CharField) and not column.field.choices)
