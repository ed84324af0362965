"""A project's admin as an assistant's tables."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.contrib import admin as django_admin
from django.contrib.admin import AdminSite
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse

from agent.admin.editors import AdminEditor, Shown
from agent.admin.grants import holds_grants
from agent.admin.inline_editor import InlineEditor
from agent.admin.pages import open_pages
from agent.admin.requests import page_request
from agent.admin.tables import labels_without_tables, show_admin, show_inlines
from agent.tables.secrets import is_closed_model
from agent.tables.source import TableSource
from agent.tables.table import Table

logger = logging.getLogger(__name__)

# A model, "app_label.ModelName", or "app_label" for all of an app's models.
Models = Sequence[type[Model] | str]


class AdminTools(TableSource):
    """Lets the assistant see and do what each user can in an admin site, and no more.

    The options cover the usual cases. For others, override the hooks.
    """

    is_fallback = True

    def __init__(
        self,
        site: AdminSite | None = None,
        *,
        only: Models | None = None,
        exclude: Models = (),
        read_only: bool = False,
    ) -> None:
        self.site: Any = django_admin.site if site is None else site
        self.only = only
        self.exclude = exclude
        self.read_only = read_only

    def includes(self, model: type[Model]) -> bool:
        """Whether a registered model, or an inline's, gets a table."""
        if is_closed_model(model) or is_among(model, self.exclude):
            return False
        return self.only is None or is_among(model, self.only)

    def is_read_only(self, request: HttpRequest, model: type[Model]) -> bool:
        """Whether a model's rows may only be read, whatever the admin allows."""
        return self.read_only

    def get_admins(self) -> list[Any]:
        """The ModelAdmins that become tables, in an order that stays the same."""
        admins = [admin for model, admin in self.site._registry.items() if self.includes(model)]
        return sorted(admins, key=lambda admin: admin.opts.label_lower)

    def get_models(self) -> list[type[Model]]:
        """The models of its ModelAdmins and their inlines."""
        admins = self.get_admins()
        inlines = [inline.model for admin in admins for inline in admin.inlines]
        return [admin.model for admin in admins] + list(filter(self._has_inline_table, inlines))

    def get_tables(self, request: HttpRequest) -> dict[object, Table]:
        """A table for each list that this user can open, and for each inline on its pages."""
        if not self.site.has_permission(request):
            return {}
        index = reverse(f"{self.site.name}:index", urlconf=getattr(request, "urlconf", None))
        tables: dict[type[Model], Table] = {}
        for admin in self.get_admins():
            listing = page_request(
                request, f"{index}{admin.opts.app_label}/{admin.opts.model_name}/"
            )
            try:
                tables = {table.model: table for table in self.open(admin, listing)} | tables
            except Exception:
                logger.exception("%s could not be opened, and is left out of this turn", admin)
        readable = {model._meta.concrete_model for model in tables}
        names = Counter(table.name for table in tables.values())
        for model, table in tables.items():
            table.label_only = labels_without_tables(table, readable)
            if names[table.name] > 1:
                table.name = f"{model._meta.app_label}_{table.name}"
        return {(self, t.model): t for t in sorted(tables.values(), key=lambda table: table.name)}

    def open(self, admin: Any, request: HttpRequest) -> Iterator[Table]:
        """The tables of one ModelAdmin. `request` is that of its list page."""
        if not (pages := open_pages(admin, request)):
            return
        shown = show_admin(pages, request, self.is_secret)
        if self._may_write(shown):
            shown.table.editor = AdminEditor(shown)
        yield shown.table
        if not pages.opens_rows:
            return
        for inline, link in show_inlines(shown, self._has_inline_table):
            if self._may_write(shown) and self._may_write(inline):
                inline.table.editor = InlineEditor(inline, shown, link)
            yield inline.table

    def _may_write(self, shown: Shown) -> bool:
        model = shown.table.model
        return not (self.is_read_only(shown.request, model) or holds_grants(model))

    def _has_inline_table(self, model: type[Model]) -> bool:
        return self.includes(model) and not self.site.is_registered(model)


def is_among(model: type[Model], entries: Models) -> bool:
    """Whether `only` or `exclude` names a model, or its app."""
    names = (model._meta.label_lower, model._meta.app_label.lower())
    return any(
        entry.lower() in names if isinstance(entry, str) else entry is model for entry in entries
    )
