"""Puts the panel on every admin site's pages, whatever their templates, and guards their forms."""

import gzip
from typing import Any

from asgiref.sync import sync_to_async
from django.contrib.admin.options import IS_POPUP_VAR
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.deprecation import MiddlewareMixin
from django.utils.text import compress_string

from conversations.panel.launcher import PageFocus, launcher, list_focus, row_focus


class AdminPanelMiddleware(MiddlewareMixin):
    """List it after any middleware that compresses pages with something other than gzip."""

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        if self.async_mode:  # or Django would change threads for every request
            self.process_view = self._process_view_async  # type: ignore[method-assign]

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> Any:
        """Send an admin form back if saving it would undo the assistant's change."""
        if not _may_save_forms(request):
            return None
        from conversations.panel.stale import warn_if_stale  # it loads the assistant's libraries

        return warn_if_stale(request, view.model_admin, args, kwargs)

    async def _process_view_async(
        self, request: HttpRequest, view: Any, args: Any, kwargs: Any
    ) -> Any:
        if not _may_save_forms(request):
            return None
        return await sync_to_async(type(self).process_view)(self, request, view, args, kwargs)

    def process_template_response(self, request: HttpRequest, response: Any) -> Any:
        """Note in an admin form what its rows hold now."""
        if _may_have_forms(request):
            from conversations.panel.stale import add_stamp

            add_stamp(request, response)
        return response

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        """Add the form's stamp and the panel's script to an admin page."""
        if not _is_admin_page(request, response):
            return response
        is_zipped = response.has_header("Content-Encoding")  # as by gzip_page
        page = gzip.decompress(response.content) if is_zipped else response.content
        if hasattr(response, "with_chat_stamp"):
            page = response.with_chat_stamp(page)
        page = _with_launcher(request, response, page)
        if is_zipped:
            page = compress_string(page, max_random_bytes=GZipMiddleware.max_random_bytes)
        response.content = page
        if response.has_header("Content-Length"):
            response["Content-Length"] = len(page)
        return response

    async def __acall__(self, request: HttpRequest) -> HttpResponseBase:
        """Unlike the mixin, change threads only for the admin's pages."""
        response: HttpResponseBase = await self.get_response(request)  # type: ignore[misc]
        if _is_admin_page(request, response):
            await sync_to_async(self.process_response)(request, response)
        return response


def _may_save_forms(request: HttpRequest) -> bool:
    return request.method == "POST" and _may_have_forms(request)


def _may_have_forms(request: HttpRequest) -> bool:
    match = request.resolver_match
    return (
        match is not None
        and (match.url_name or "").endswith(("_change", "_changelist"))
        and hasattr(match.func, "model_admin")
    )


def _is_admin_page(request: HttpRequest, response: HttpResponseBase) -> bool:
    match = request.resolver_match
    return (
        match is not None
        and "admin" in match.app_names
        and match.url_name not in ("login", "logout")
        and isinstance(response, HttpResponse)
        and response.status_code == 200
        and response.get("Content-Type", "").startswith("text/html")
        and not response.has_header("Content-Disposition")
        and response.get("Content-Encoding", "gzip") == "gzip"
    )


def _with_launcher(request: HttpRequest, response: HttpResponse, page: bytes) -> bytes:
    before, end, after = page.rpartition(b"</body>")
    is_popup = IS_POPUP_VAR in request.GET or _context(response).get("is_popup")
    if is_popup or not end or b' data-chat-panel="' in before:
        return page
    script = launcher(request, _focus(request, response), in_admin=True)
    return before + script.encode(response.charset, "xmlcharrefreplace") + end + after


def _context(response: HttpResponseBase) -> dict[str, Any]:
    return getattr(response, "context_data", None) or {}


def _focus(request: HttpRequest, response: HttpResponse) -> PageFocus | None:
    context = _context(response)
    # The change page calls its row `original`; the history and delete pages call it `object`.
    if isinstance(row := context.get("original", context.get("object")), Model):
        return row_focus(row)
    if isinstance(changelist := context.get("cl"), ChangeList):
        return list_focus(request, changelist)
    return None
