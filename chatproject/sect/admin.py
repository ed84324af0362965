from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from chatproject.sect.models import Cultivator, Peak, Scroll

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin

admin.site.site_header = admin.site.site_title = _("Qingyun Sect")


@admin.register(Cultivator)
class CultivatorAdmin(ModelAdmin):
    list_display = ["id", "name", "peak", "realm", "stage", "root_type", "aptitude", "status"]
    list_display_links = ["id", "name"]
    list_filter = ["peak", "realm", "status"]
    search_fields = ["id", "name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["id"] if obj else []  # saving under another id would copy the row


@admin.register(Peak)
class PeakAdmin(ModelAdmin):
    list_display = ["name", "english_name", "secret"]


@admin.register(Scroll)
class ScrollAdmin(ModelAdmin):
    list_display = ["title", "topic", "peak"]
    list_filter = ["topic"]
    search_fields = ["title", "text"]
