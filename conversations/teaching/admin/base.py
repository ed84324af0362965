"""What the teaching admins share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse

from conversations.common.tenants import tenant_of

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class TenantAdmin(ModelAdmin):
    """Shows one tenant's rows, even to a superuser: a query can be tried only under its own."""

    list_per_page = 50

    class Media:
        css = {
            "all": [
                "admin/conversations/review.css",
                "conversations/css/answer.css",
                "conversations/css/result.css",
                "admin/conversations/teaching.css",
            ]
        }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """The rows of the request's tenant."""
        return super().get_queryset(request).filter(tenant=tenant_of(request))

    def route(self, pattern: str, view: Callable[..., HttpResponse], page: str) -> URLPattern:
        """The address of a page of this admin's own."""
        name = f"{self.opts.app_label}_{self.opts.model_name}_{page}"
        return path(pattern, self.admin_site.admin_view(view), name=name)

    def url(self, page: str, *args: Any) -> str:
        """The address of one of its pages, such as "change"."""
        name = f"admin:{self.opts.app_label}_{self.opts.model_name}_{page}"
        return reverse(name, args=args, current_app=self.admin_site.name)
