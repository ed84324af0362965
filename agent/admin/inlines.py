"""The rows that inlines show on their parents' pages, as a table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.forms.models import BaseInlineFormSet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from agent.admin import columns
from agent.admin.hooks import overrides
from agent.admin.internals import inline_link
from agent.admin.tables import AdminTable, may_open, may_read_form, secrets_in, stored_table
from agent.tables.allowed_rows import only_allowed
from agent.tables.catalog import is_filtered, united
from agent.tables.table import Table

INLINE_HOOKS = ("get_inlines", "get_inline_instances")


class NeedsFields(PermissionDenied):
    """The admin cannot say what every row's page shows, so the developer must."""


def read_inlines(parent: AdminTable, model: Any, request: Any) -> list[AdminTable]:
    """A table for each of the parent's inlines of a model. Raises PermissionDenied."""
    admin = parent.admin
    if not parent.opens_rows:
        raise PermissionDenied(f"The pages of {admin.opts.label}'s rows do not open")
    hooks = overrides(admin, *columns.PAGE_HOOKS) + columns.row_guards(admin, request)
    if hooks and not (request.user.is_superuser or model in parent.asker.fields):
        raise NeedsFields(f"{type(admin).__name__}.{hooks[0]} may hide it on some rows")
    if overrides(admin, *INLINE_HOOKS):  # each page is then asked whether it has the inline
        inlines = columns.for_blank_rows(admin.model, partial(admin.get_inline_instances, request))
        inlines += [kind(admin.model, admin.admin_site) for kind in admin.inlines]
    else:
        inlines = admin.get_inline_instances(request)
    own = {type(inline): inline for inline in inlines if inline.model is model}.values()
    if not (shown := [i for i in own if i.has_view_or_change_permission(request, None)]):
        raise PermissionDenied(f"{type(admin).__name__} shows this user no such inline")
    return [_read(parent, inline, request) for inline in shown]


def as_one(opened: Sequence[AdminTable]) -> Table:
    """The table of a model that several inlines show. It is changed through one of them."""
    tables = [own.table for own in opened]
    if not (table := next((own.table for own in opened if own.has_all_rows), None)):
        table = united(tables)
        table.fields = list(dict.fromkeys([*(own.link.name for own in opened), *table.fields]))
        table.usual_rows = {model: rows for t in tables for model, rows in t.usual_rows.items()}
        table.routes = {model: route for t in tables for model, route in t.routes.items()}
        table.url = lambda row: next(filter(None, (own.url(row) for own in tables)), None)
        table.title_plural = _(", ").join(dict.fromkeys(own.title_plural for own in tables))
    has_one_parent = len({own.url for own in opened}) == 1
    return table if has_one_parent else replace(table, filters=(), choices={})


def _read(parent: AdminTable, inline: Any, request: Any) -> AdminTable:
    asker, admin = parent.asker, parent.admin
    link = inline_link(admin.model, inline.model, inline.fk_name)
    names = asker.fields.get(inline.model)
    if names is None:
        names = columns.form_names(inline, request) if may_read_form(inline, request) else []
    parents, own_rows = parent.table.rows, inline.get_queryset(request)
    if opens := may_open(admin, request):
        parents = only_allowed(parents, opens)
    rows = own_rows.filter(**{f"{link.name}__pk__in": parents.using(None).order_by().values("pk")})
    allows = None
    if _picks_own_rows(admin, inline) or columns.row_guards(inline, request):
        keys_on_page = cache(partial(_keys_on_page, admin, request, type(inline)))
        rows = rows.select_related(link.name)

        def allows(row: Any) -> bool:
            return row.pk in keys_on_page(getattr(row, link.name))

    def url(row: Any) -> str | None:
        holder = getattr(row, link.name)
        return None if holder is None else parent.table.url(holder)

    secrets = secrets_in(asker, inline, request)
    table, secret = stored_table(secrets, inline, request, rows, [link.name, *names], allows)
    table.url, table.choices, table.filters = url, parent.table.choices, parent.table.filters
    if table.choices or any(own.is_on for own in table.filters):
        words = {"rows": table.title_plural, "parents": parent.table.title_plural}
        table.title_plural = _("%(rows)s of %(parents)s") % words
    opened = AdminTable(asker, inline, request, parent.url, table, secrets, secret, link=link)
    is_partial = link.null or table.allows or is_filtered(parents) or is_filtered(own_rows)
    opened.has_all_rows = not is_partial
    return opened


def _picks_own_rows(admin: Any, inline: Any) -> bool:
    """Whether a page may show fewer of an inline's rows than its `get_queryset` has."""
    hooks = ("__init__", "get_queryset")
    return bool(
        any(getattr(inline.formset, hook) is not getattr(BaseInlineFormSet, hook) for hook in hooks)
        or overrides(inline, "get_formset")
        or overrides(admin, "get_formset_kwargs", "get_formsets_with_inlines", *INLINE_HOOKS)
    )


def _keys_on_page(admin: Any, request: HttpRequest, kind: Any, row: Any) -> set[Any]:
    """The keys of one inline's rows on the page of the parent's `row`."""
    for formset, inline in admin.get_formsets_with_inlines(request, row):
        if type(inline) is kind and inline.has_view_or_change_permission(request, row):
            options = admin.get_formset_kwargs(request, row, inline, formset.get_default_prefix())
            return {shown.pk for shown in formset(**options).get_queryset()}
    return set()
