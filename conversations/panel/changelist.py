"""The rows of an admin list, found again by requesting its address."""

from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import Resolver404, resolve
from django.utils import translation

from agent.admin.lists import visit_list
from agent.admin.visits import path_info


def listed_rows(request: HttpRequest, address: str) -> "QuerySet[Any]":
    """All that the list at `address` holds for this user, on all its pages.

    Raises PermissionDenied if it is no list that they may open, and whatever the admin raises for
    a filter that it does not accept.
    """
    parts, path = urlsplit(address), path_info(address).decode(errors="replace")
    language = translation.get_language_from_path(path) or translation.get_language()
    with translation.override(language):  # for i18n_patterns
        try:
            match = resolve(path, getattr(request, "urlconf", None))
        except Resolver404:
            raise PermissionDenied from None
        admin = getattr(match.func, "model_admin", None)
        if not (admin and (match.url_name or "").endswith("_changelist")):
            raise PermissionDenied
        url = f"{parts.path}?{parts.query}".rstrip("?")
        rows: QuerySet[Any] = visit_list(request, admin, url, lambda _, found: found.queryset)
        return rows
