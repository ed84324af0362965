"""The sect's records in Django's admin."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from chatproject.sect.models import Cultivator, LedgerEntry, Peak, Scroll

admin.site.site_header = admin.site.site_title = _("Qingyun Sect")


class SectAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Lists that fit a phone."""

    class Media:
        css = {"all": ["admin/sect/lists.css", "admin/conversations/filters.css"]}
        js = [forms.Script("admin/conversations/filters.js", defer=True)]


@admin.register(Cultivator)
class CultivatorAdmin(SectAdmin):
    """The roster."""

    list_display = ["id", "name", "peak", "realm", "stage", "root_type", "aptitude", "status"]
    list_display_links = ["id", "name"]
    list_filter = ["peak", "realm", "status"]
    search_fields = ["id", "name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """Saving under another id would copy the row."""
        return ["id"] if obj else []


@admin.register(LedgerEntry)
class LedgerEntryAdmin(SectAdmin):
    """The ledger of spirit stones."""

    list_display = ["date", "cultivator", "kind", "purpose", "amount"]
    list_filter = ["kind", "purpose", "cultivator__peak"]
    list_select_related = ["cultivator__peak"]
    search_fields = ["cultivator__id", "cultivator__name"]
    autocomplete_fields = ["cultivator"]


@admin.register(Peak)
class PeakAdmin(SectAdmin):
    """The peaks, secret ones included."""

    list_display = ["name", "english_name", "secret"]


@admin.register(Scroll)
class ScrollAdmin(SectAdmin):
    """The library."""

    list_display = ["title", "topic", "peak"]
    list_filter = ["topic"]
    search_fields = ["title", "text"]
