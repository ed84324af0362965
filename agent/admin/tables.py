"""One ModelAdmin and its inlines as tables, for one request."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import Any

from django.forms.models import BaseInlineFormSet, _get_foreign_key
from django.http import HttpRequest
from django.urls import NoReverseMatch

from agent.admin.any_row import for_any_row, overrides
from agent.admin.columns import FormLayout, form_layout, name_paths, readable_paths
from agent.admin.editors import Shown
from agent.admin.pages import Pages
from agent.admin.requests import page_url
from agent.tables.table import Table, table_name

VIEW_HOOKS = ("has_view_permission", "has_change_permission", "has_view_or_change_permission")


def show_admin(pages: Pages, request: HttpRequest, is_secret: Callable[[Any], bool]) -> Shown:
    """What the list and the forms show. `request` is that of the list page."""
    admin = pages.admin
    rows = admin.get_queryset(request)
    layout = form_layout(admin, request, rows) if pages.opens_rows else FormLayout((), ())
    fields = readable_paths(
        admin, request, rows, [*admin.get_list_display(request), *layout.names], is_secret
    )
    table = Table(
        name=table_name(admin.model),
        rows=rows,
        fields=fields,
        search=name_paths(admin, request, fields, is_secret),
        url=partial(_row_url, admin, request),
        allows=_row_check(admin, request),
    )
    return Shown(admin, request, table, layout, is_secret, pages.opens_rows is not False)


def show_inlines(parent: Shown, wanted: Callable[[Any], bool]) -> Iterator[tuple[Shown, Any]]:
    """The inlines whose models are `wanted`, each with its foreign key to the parent."""
    admin, request = parent.admin, parent.request
    if not (admin.inlines or overrides(admin, "get_inlines", "get_inline_instances")):
        return

    def visible(row: Any) -> list[Any]:
        inlines = admin.get_inline_instances(request, row)
        return [inline for inline in inlines if inline.has_view_or_change_permission(request, row)]

    inlines = for_any_row(visible)
    depends_on_row = inlines is None
    if inlines is None:
        inlines = visible(None) or [kind(admin.model, admin.admin_site) for kind in admin.inlines]
    for inline in inlines:
        is_generic = hasattr(inline, "ct_field")
        if is_generic or inline.model._meta.auto_created or not wanted(inline.model):
            continue
        link = _get_foreign_key(admin.model, inline.model, fk_name=inline.fk_name)
        if not depends_on_row or inline.has_view_or_change_permission(request, None):
            by_page = depends_on_row or _picks_own_rows(admin, inline)
            yield _show_inline(parent, inline, link, by_page), link


def labels_without_tables(table: Table, readable: Collection[Any]) -> list[str]:
    """The relations that lead to no table of the user's. The admin still shows their labels."""
    return [
        path
        for path, column in table.columns.items()
        if path in column.relations and "__" not in path
        if column.relations[path]._meta.concrete_model not in readable
    ]


def _picks_own_rows(admin: Any, inline: Any) -> bool:
    """Whether a page may show fewer of an inline's rows than its `get_queryset` has."""
    hooks = ("__init__", "get_queryset")
    return (
        any(getattr(inline.formset, hook) is not getattr(BaseInlineFormSet, hook) for hook in hooks)
        or overrides(inline, "get_formset")
        or overrides(admin, "get_formset_kwargs", "get_formsets_with_inlines")
    )


def _keys_on_page(parent: Shown, kind: Any, row: Any) -> set[Any]:
    """The keys of one inline's rows on the page of the parent's `row`."""
    admin, request = parent.admin, parent.request
    for formset, inline in admin.get_formsets_with_inlines(request, row):
        if type(inline) is kind and inline.has_view_or_change_permission(request, row):
            options = admin.get_formset_kwargs(request, row, inline, formset.get_default_prefix())
            return {shown.pk for shown in formset(**options).get_queryset()}
    return set()


def _show_inline(parent: Shown, inline: Any, link: Any, by_page: bool) -> Shown:
    """With `by_page`, a row counts only if its parent's page is found to show it."""
    request, parents = parent.request, parent.table.rows
    keys = parents.using(None).order_by().values("pk")
    rows = inline.get_queryset(request).filter(**{f"{link.name}__pk__in": keys})
    layout = form_layout(inline, request, parents)
    fields = readable_paths(inline, request, rows, [link.name, *layout.names], parent.is_secret)
    keys_on_page = cache(partial(_keys_on_page, parent, type(inline)))
    table = Table(
        name=table_name(inline.model),
        rows=rows.select_related(link.name) if by_page else rows,
        fields=fields,
        search=name_paths(inline, request, fields, parent.is_secret),
        url=lambda row: parent.table.url(getattr(row, link.name)),
        allows=(lambda row: row.pk in keys_on_page(getattr(row, link.name))) if by_page else None,
    )
    return Shown(inline, request, table, layout, parent.is_secret)


def _row_url(admin: Any, request: HttpRequest, row: Any) -> str | None:
    try:
        return page_url(request, admin, "change", row)
    except NoReverseMatch:  # get_urls() has taken the page away
        return None


def _row_check(admin: Any, request: HttpRequest) -> Callable[[Any], bool] | None:
    """Whether the user may open a row's page, unless that is so for all of them."""
    may_view = partial(admin.has_view_or_change_permission, request)
    if overrides(admin, "get_object"):
        return lambda row: may_view(row) and admin.get_object(request, str(row.pk)) is not None
    return may_view if overrides(admin, *VIEW_HOOKS) and not for_any_row(may_view) else None
