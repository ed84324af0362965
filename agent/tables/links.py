"""A row's page in Django's admin."""

from django.apps import apps
from django.contrib.admin.sites import all_sites
from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse

from agent.orm_internals import has_condition


def admin_url(request: HttpRequest, row: Model) -> str | None:
    """The row's page in the first admin site where this user may open it."""
    if not apps.is_installed("django.contrib.admin"):
        return None
    model, options = type(row), row._meta
    for site in sorted(all_sites, key=lambda site: site.name):
        if not (site.is_registered(model) and site.has_permission(request)):
            continue
        model_admin = site.get_model_admin(model)
        if not model_admin.has_view_or_change_permission(request, row):
            continue
        listed = model_admin.get_queryset(request)
        if has_condition(listed) and not listed.filter(pk=row.pk).exists():
            continue
        name = f"{site.name}:{options.app_label}_{options.model_name}_change"
        try:
            return reverse(name, args=[quote(row.pk)], urlconf=getattr(request, "urlconf", None))
        except NoReverseMatch:  # the site is not among this request's addresses
            continue
    return None
