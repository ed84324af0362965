"""Which of a model's fields the admin shows to one user."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.contrib.admin.utils import flatten_fieldsets
from django.core.exceptions import FieldDoesNotExist
from django.db.models import CharField, QuerySet
from django.http import HttpRequest

from agent.admin.any_row import for_any_row, overrides
from agent.tables.columns import Column
from agent.tables.secrets import is_closed_model, is_password_widget

# Past this many rows, a form whose fields depend on the row adds no columns to the list's.
MAX_ROWS_ASKED = 100
MAX_GUESSED_NAMES = 2
FIELD_HOOKS = ("get_fieldsets", "get_fields", "get_exclude", "get_form", "get_formset")
FORM_HOOKS = (
    *FIELD_HOOKS,
    *("get_readonly_fields", "formfield_for_dbfield", "formfield_for_choice_field"),
    *("formfield_for_foreignkey", "formfield_for_manytomany"),
)


@dataclass
class FormLayout:
    """The names on a form, and those of them that are known to be read-only."""

    names: Sequence[str]
    read_only: Sequence[str]


# What building a form has told us, by the ModelAdmin's class and declarations.
_LAYOUTS: dict[Any, FormLayout] = {}
_MASKED: dict[Any, set[str]] = {}


def form_layout(admin: Any, request: HttpRequest, rows: "QuerySet[Any]") -> FormLayout:
    """What the form of every one of `rows` shows. For an inline, they are its parent's rows."""
    if overrides(admin, *FORM_HOOKS):
        return _ask_layout(admin, request, rows)
    # Finding out builds a form, and the answer is the same for every request.
    declared = (admin.fieldsets, admin.fields, admin.exclude, admin.readonly_fields, admin.form)
    key = type(admin), admin.model, getattr(admin, "parent_model", None), repr(declared)
    if key not in _LAYOUTS:
        _LAYOUTS[key] = _ask_layout(admin, request, rows)
    return _LAYOUTS[key]


def _ask_layout(admin: Any, request: HttpRequest, rows: "QuerySet[Any]") -> FormLayout:
    read_only = for_any_row(lambda row: list(admin.get_readonly_fields(request, row)))
    if read_only is None:
        # Locking a field of some rows does not hide it.
        always = admin.get_readonly_fields(request, None)
        read_only = [name for name in admin.readonly_fields if name in always]
    asked = copy(admin)  # some hooks assign to self.exclude and the like
    asked.get_readonly_fields = lambda *args, **kwargs: list(read_only)
    if not overrides(admin, *FIELD_HOOKS):  # an inline asks these, but its fields stay the same
        for action in ("add", "change", "delete"):
            setattr(asked, f"has_{action}_permission", lambda *args: True)

    def names_of(row: Any) -> list[str]:
        return list(flatten_fieldsets(asked.get_fieldsets(request, row)))

    names = for_any_row(names_of)
    if names is None:
        sample = list(rows[: MAX_ROWS_ASKED + 1]) or [None]
        forms = [names_of(row) for row in sample] if len(sample) <= MAX_ROWS_ASKED else [[]]
        names = [name for name in forms[0] if all(name in form for form in forms)]
    return FormLayout(names, read_only)


def readable_paths(
    admin: Any,
    request: HttpRequest,
    rows: "QuerySet[Any]",
    names: Iterable[Any],
    is_secret: Callable[[Any], bool],
) -> list[str]:
    """Those of `names` that a query can read and that are no secret. Methods are left out."""
    model: Any = rows.model
    masked, paths = _masked_fields(admin, request), []
    for name in names:
        if not isinstance(name, str) or name in masked:
            continue
        if column := _column(model, name):
            if _is_open(column, is_secret):
                paths.append(name)
        elif name in rows.query.annotations:
            output = rows.query.annotations[name].output_field
            named = output.clone()
            named.name = named.verbose_name = name
            # F("password") gives that very field, whatever the annotation is called.
            if not (is_secret(named) or (output.name and is_secret(output))):
                paths.append(name)
    return list(dict.fromkeys(paths))


def name_paths(
    admin: Any, request: HttpRequest, listed: Sequence[str], is_secret: Callable[[Any], bool]
) -> list[str]:
    """The text fields among `search_fields`, or failing those, the listed ones most like a name."""
    model, masked, paths = admin.model, _masked_fields(admin, request), []
    searched = admin.get_search_fields(request) if hasattr(admin, "get_search_fields") else ()
    for entry in searched or ():
        path = str(entry).lstrip("^=@")
        path = path if _column(model, path) else path.rpartition("__")[0]  # as in name__iexact
        column = _column(model, path)
        if column and column.is_text and _is_open(column, is_secret) and path not in masked:
            paths.append(path)
    if paths:
        return list(dict.fromkeys(paths))
    own = [path for path in listed if "__" not in path and _is_short_text(_column(model, path))]
    named = [path for path in own if "name" in path or "title" in path]
    required = [path for path in own if not model._meta.get_field(path).blank]
    return named[:MAX_GUESSED_NAMES] or required[:1]


@cache
def _column(model: Any, path: str) -> Column | None:
    try:
        return Column(model, path)
    except FieldDoesNotExist:
        return None


def _is_open(column: Column, is_secret: Callable[[Any], bool]) -> bool:
    return not (is_secret(column.field) or _leads_to_secret(column))


@cache
def _leads_to_secret(column: Column) -> bool:
    return any(map(is_closed_model, column.relations.values()))


def _is_short_text(column: Column | None) -> bool:
    return bool(column and isinstance(column.field, CharField) and not column.field.choices)


def _masked_fields(admin: Any, request: HttpRequest) -> set[str]:
    """The fields that a form draws as passwords, whatever they are called. It is asked once."""
    key = type(admin), admin.model, admin.form
    if key in _MASKED:
        return _MASKED[key]
    widgets = [(name, field.widget) for name, field in admin.form.declared_fields.items()]
    widgets += (getattr(getattr(admin.form, "Meta", None), "widgets", None) or {}).items()
    try:
        own, is_inline = copy(admin), hasattr(admin, "parent_model")
        form = own.get_formset(request).form if is_inline else own.get_form(request)
        made = [(name, field.widget) for name, field in form().fields.items()]
    except Exception:  # it works only with a row, so its declarations must do
        made = []
    masked = {name for name, widget in widgets + made if is_password_widget(widget)}
    if made:
        _MASKED[key] = masked
    return masked
