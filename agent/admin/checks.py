"""Mistakes in AdminTools, and the tables that would be of no use, as Django system checks."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.apps import apps
from django.core.checks import CheckMessage, Error, Warning
from django.db.models import QuerySet
from django.urls import NoReverseMatch, reverse

from agent.admin import columns
from agent.admin.hooks import overrides
from agent.admin.internals import registered
from agent.admin.methods import is_method
from agent.admin.tools import AdminTools, is_among, model_of

DESCRIBE = "manage.py describe_assistant USERNAME says what a user gets, and what is withheld."


def check_admin_tools(source: AdminTools) -> Iterator[CheckMessage]:
    """All that can be told without a request."""
    if not apps.is_installed("django.contrib.admin"):
        yield Error("AdminTools needs django.contrib.admin in INSTALLED_APPS.", id="agent.E010")
        return
    if mistakes := [*_check_models(source)] or [*_check_fields(source)]:
        yield from mistakes
        return
    try:
        reverse(f"{source.site.name}:index")
    except NoReverseMatch:
        message = f"AdminTools: the admin site '{source.site.name}' is not in ROOT_URLCONF."
        yield Warning(message, "It gives tables only where it has an address.", id="agent.W003")
        return
    declared = set(map(model_of, source.fields))
    for place in source.get_places():
        if not (place.is_inline or place.model in declared):
            yield from _check_columns(source, place.admin)


def _check_models(source: AdminTools) -> Iterator[CheckMessage]:
    models = [*apps.get_models(), *registered(source.site)]
    hint = "List models, or write 'app_label.ModelName' or 'app_label'."
    for option, entries in (("only", source.only or ()), ("exclude", source.exclude)):
        if isinstance(entries, str):
            yield Error(f"AdminTools: {option} must be a list.", hint, id="agent.E010")
            continue
        for entry in entries:
            if not any(is_among(model, [entry]) for model in models):
                message = f"AdminTools: {entry!r} in {option} is no model."
                yield Error(message, hint, id="agent.E010")


def _check_fields(source: AdminTools) -> Iterator[CheckMessage]:
    hint = 'Write fields={Lead: ["name", "worth"]}.'
    fields: Any = source.fields
    if not isinstance(fields, Mapping) or any(isinstance(own, str) for own in fields.values()):
        yield Error("AdminTools: fields must give each model a list.", hint, id="agent.E010")
        return
    places = {place.model: place for place in source.get_places()}
    for key, names in fields.items():
        if not (place := places.get(model_of(key))):
            yield Error(f"AdminTools: {key!r} in fields has no table.", hint, id="agent.E010")
            continue
        rows: QuerySet[Any] = QuerySet(place.model)
        for name in names:
            where = f"AdminTools: {name!r} in the fields of {place.model._meta.label}"
            if columns.is_stored(rows, name):
                if columns.is_secret_column(rows, name, source.is_secret):
                    advice = "If it is harmless, override is_secret."
                    yield Warning(f"{where} is secret, so it is left out.", advice, id="agent.W003")
            elif place.is_inline or not is_method(place.admin, name):
                # A queryset of the project's own may have it as an annotation.
                is_open = overrides(place.inline or place.admin, "get_queryset")
                level, code = (Warning, "agent.W003") if is_open else (Error, "agent.E010")
                yield level(f"{where} is no field and no method of its list.", DESCRIBE, id=code)


def _check_columns(source: AdminTools, admin: Any) -> Iterator[CheckMessage]:
    """Warns where all but superusers would get nothing but the id."""
    rows: QuerySet[Any] = QuerySet(admin.model)
    hooks = columns.row_hooks(admin)
    if not hooks or overrides(admin, "get_list_display"):
        return
    listed = (name for name in admin.list_display if name != admin.opts.pk.name)
    if any(columns.is_stored(rows, name) or is_method(admin, name) for name in listed):
        return
    fields = (f for f in admin.opts.fields if not (f.primary_key or source.is_secret(f)))
    if names := [field.name for field in fields][:3]:
        yield Warning(
            f"The table of {admin.opts.label} has nothing but its id, except for superusers: "
            f"{hooks[0]} may hide fields on some rows, and list_display has none.",
            f"Declare its columns, as in AdminTools(fields={{{admin.opts.label!r}: {names}}}).",
            obj=type(admin),
            id="agent.W005",
        )
