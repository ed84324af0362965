"""Links from a transcript to the admin pages of the rows that it names."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from django.apps import apps
from django.contrib.admin import AdminSite, utils
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import NoReverseMatch, Resolver404, get_script_prefix, resolve, reverse
from django.utils import translation

from conversations.rendering.links import is_safe_link


@dataclass
class RowLinks:
    """Addresses of the admin pages that this reviewer may open. Any other is left empty."""

    site: AdminSite
    request: HttpRequest
    _allowed: dict[str, bool] = field(default_factory=dict)

    def to(self, label: str | None, pk: str) -> str:
        """The change page of a row."""
        return self.allowed(self.address(label, pk))

    def allowed(self, link: str | None) -> str:
        """A link that was made for someone else. One that leads out of the admin stays."""
        self.check([link])
        return link if link and self._allowed[link] else ""

    def check(self, links: Iterable[str | None]) -> None:
        """Find out about many links at once, with one query for each model."""
        wanted: dict[Any, dict[str, str]] = defaultdict(dict)
        for link in {link for link in links if link and link not in self._allowed}:
            self._allowed[link] = is_safe_link(link)
            if self._allowed[link] and (page := self._admin_page(link)):
                wanted[page[0]][link] = page[1]
        for model_admin, pks in wanted.items():
            refused = self._refused(model_admin, set(pks.values()))
            self._allowed |= {link: False for link, pk in pks.items() if pk in refused}

    def address(self, label: str | None, pk: str) -> str:
        """The change page of a row, whoever may open it."""
        try:
            options = apps.get_model(label or "")._meta
            name = f"admin:{options.app_label}_{options.model_name}_change"
            return reverse(name, args=[utils.quote(pk)], current_app=self.site.name)
        except (LookupError, ValueError, NoReverseMatch):
            return ""

    def _admin_page(self, link: str) -> tuple[Any, str] | None:
        """The ModelAdmin and the key of the row whose page this is."""
        path = "/" + unquote(urlsplit(link).path).removeprefix(get_script_prefix())
        language = translation.get_language_from_path(path) or translation.get_language()
        try:
            with translation.override(language):  # for i18n_patterns
                match = resolve(path, getattr(self.request, "urlconf", None))
            return match.func.model_admin, utils.unquote(match.kwargs["object_id"])  # type: ignore[attr-defined]
        except (Resolver404, AttributeError, KeyError):
            return None

    def _refused(self, model_admin: Any, pks: set[str]) -> set[str]:
        """Those of `pks` whose pages would answer 403."""
        request, may_view = self.request, model_admin.has_view_or_change_permission
        if model_admin.admin_site.has_permission(request) and may_view(request):
            with suppress(ValidationError, ValueError):  # a link with no real key
                rows = model_admin.get_queryset(request).filter(pk__in=pks)
                return {str(row.pk) for row in rows if not may_view(request, row)}
        return pks
