"""Requests an admin page for the user, through the project's own middleware and URLs."""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from html import unescape
from io import BytesIO
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

from django.conf import settings
from django.contrib.admin.utils import quote
from django.contrib.messages.storage.base import BaseStorage
from django.core.exceptions import DisallowedHost, PermissionDenied
from django.core.handlers.base import BaseHandler
from django.core.signals import setting_changed
from django.db import DEFAULT_DB_ALIAS, connection, router, transaction
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.urls import get_script_prefix, resolve, reverse, set_urlconf
from django.utils import translation
from django.utils.cache import add_never_cache_headers
from django.utils.encoding import iri_to_uri
from django.utils.html import strip_tags
from django.utils.safestring import SafeData

from agent.admin.hooks import Hook, ViewEnded, hooked
from agent.admin.internals import InnerRequest, through_middleware
from agent.bounds.lock_limit import lock_limit
from agent.threads import run_apart

T = TypeVar("T")
# The headers that are about the chat's own request, and not about who sends it.
OWN_HEADERS = ("HTTP_X_REQUESTED_WITH", "HTTP_IDEMPOTENCY_KEY", "SCRIPT_URL", "REDIRECT_URL")
_arrival: ContextVar[tuple[str | None, Callable[..., Any]]] = ContextVar("arrival")


class PageRefused(PermissionDenied):
    """The site did not give the page. `location` is where it sent the user instead."""

    def __init__(self, url: str, response: Any) -> None:
        self.location: str | None = response.get("Location")
        answer = f"redirects to {self.location}" if self.location else "answers"
        super().__init__(f"{url} {answer} ({response.status_code})")


class Inbox(BaseStorage):
    """Stands in for the messages framework's storage, and keeps what a ModelAdmin says."""

    def __init__(self) -> None:
        super().__init__(HttpRequest())
        self.said: list[tuple[int, str]] = []

    def add(self, level: int, message: Any, extra_tags: str | None = "") -> None:
        """Keep a message's level and text."""
        self.said.append((level, plain_text(message)))

    def update(self, response: Any) -> None:
        """Store nothing."""

    def __iter__(self) -> Any:
        return iter(())

    def __len__(self) -> int:
        return 0


@dataclass
class Page:
    """A request that the middleware has let through, and the view that its URL leads to."""

    admin: Any
    request: Any
    view: Callable[[Any], Any]
    response: Any = None

    def respond(self, **hooks: Hook) -> Any:
        """Run the view. Returns its response, not rendered, or None if a hook stopped it."""
        try:
            with hooked(self.admin, hooks):
                self.response = self.view(self.request)
        except ViewEnded:
            return None
        except Http404 as error:
            raise PermissionDenied(str(error)) from None
        return self.response

    def request_for(self, url: str, data: QueryDict) -> Any:
        """A copy of the request that posts `data` to `url`, for trying out a form."""
        other = copy(self.request)
        other.method, other.POST, other.inbox = "POST", data, Inbox()
        if url != other.path:
            other.path_info = path_info(url).decode()
            other.path = get_script_prefix().rstrip("/") + other.path_info
            other.resolver_match = resolve(other.path_info, getattr(other, "urlconf", None))
        return other


def visit(
    outer: HttpRequest,
    admin: Any,
    url: str,
    work: Callable[[Page], T],
    data: QueryDict | None = None,
) -> T:
    """Request `url` as the sender of `outer`, and call `work` where the view would be called.

    Without `data` it is a GET, and whatever it writes is undone. It runs on a thread of its own,
    so that the tenant, language or time zone which a middleware sets or clears stays there.
    Raises PageRefused if a middleware answers instead, and whatever `work` raises.
    """
    request, language = _inner_request(outer, url, data), translation.get_language()
    tenant, schema = getattr(connection, "tenant", None), _schema()
    results: list[T] = []
    errors: list[Exception] = []
    answer = HttpResponse(content_type="text/plain")
    add_never_cache_headers(answer)  # or a site-wide cache would give it out as the page

    def arrive(view: Any, arrived: Any, /, *args: Any, **kwargs: Any) -> HttpResponse:
        page = Page(admin, arrived, lambda request: view(request, *args, **kwargs))
        try:
            if arrived.user.pk != outer.user.pk or (admin and _schema() != schema):
                raise PermissionDenied(f"A middleware gives {url} another user or tenant")
            with translation.override(language):
                results.append(work(page))
        except Exception as error:
            errors.append(error)
            answer.status_code = 400
        else:
            if page.response is not None and page.response.has_header("Location"):
                answer.status_code, answer["Location"] = 302, page.response["Location"]
        return answer

    def send() -> Any:
        set_urlconf(settings.ROOT_URLCONF)
        _arrival.set((language, arrive))
        written = router.db_for_write(admin.model) if admin else DEFAULT_DB_ALIAS
        undone = {DEFAULT_DB_ALIAS, written} if data is None else ()
        with ExitStack() as stack:
            for database in sorted(undone):
                stack.enter_context(lock_limit(database, atomic=True))
                stack.callback(transaction.set_rollback, True, database)
            return through_middleware(_handler(), request)

    try:
        response = run_apart(send)
    finally:
        if _schema() != schema:  # the connection is shared, unlike the thread
            connection.set_tenant(tenant)  # type: ignore[attr-defined]
    if errors:
        raise errors[0]
    is_replaced = response is not answer and response.status_code != answer.status_code
    if not results or is_replaced or response.status_code >= 400:
        raise PageRefused(url, response)
    return results[0]


def page_url(request: HttpRequest, admin: Any, page: str, key: Any = None) -> str:
    """The address of a ModelAdmin's "changelist", "add", "change" or "delete" page."""
    name = f"{admin.admin_site.name}:{admin.opts.app_label}_{admin.opts.model_name}_{page}"
    urlconf = getattr(request, "urlconf", None)
    return reverse(name, args=[] if key is None else [quote(key)], urlconf=urlconf)


def leads_to(location: str | None, url: str) -> bool:
    """Whether a redirect from `url` leads to the same page, with whatever filters."""
    return bool(location and urlsplit(urljoin(url, location)).path == urlsplit(url).path)


def plain_text(value: object) -> str:
    """What the admin would show of a text, which may be marked as HTML."""
    text = str(value)
    return " ".join(unescape(strip_tags(text)).split()) if isinstance(text, SafeData) else text


def _schema() -> str | None:
    """Where django-tenants and the like keep the tenant."""
    return getattr(connection, "schema_name", None)


class _Handler(BaseHandler):
    def resolve_request(self, request: HttpRequest) -> Any:
        with translation.override(_arrival.get()[0]):  # that in which the address was made
            return super().resolve_request(request)

    def make_view_atomic(self, view: Any) -> Any:
        return partial(_arrival.get()[1], view)


@cache
def _handler() -> BaseHandler:
    handler = _Handler()
    handler.load_middleware()
    return handler


def _forget_handler(**kwargs: Any) -> None:
    _handler.cache_clear()


setting_changed.connect(_forget_handler)


def _inner_request(outer: HttpRequest, url: str, data: QueryDict | None) -> Any:
    body = data.urlencode().encode() if data else b""
    # A browser would follow the redirect to HTTPS.
    scheme = "https" if settings.SECURE_SSL_REDIRECT else outer.scheme
    host = _host(outer)
    # Some lists apply their default filter only to one who comes from elsewhere.
    came_from = url if data is not None or "?" in url else get_script_prefix()
    environ = {"SERVER_NAME": host, "SERVER_PORT": "80", "REMOTE_ADDR": "127.0.0.1"}
    environ |= {name: value for name, value in outer.META.items() if name not in OWN_HEADERS}
    own: dict[str, Any] = {
        "REQUEST_METHOD": "GET" if data is None else "POST",
        "SCRIPT_NAME": get_script_prefix().rstrip("/").encode().decode("latin-1"),
        "PATH_INFO": path_info(url).decode("latin-1"),
        "QUERY_STRING": iri_to_uri(urlsplit(url).query),
        "CONTENT_TYPE": "" if data is None else "application/x-www-form-urlencoded",
        "CONTENT_LENGTH": str(len(body)),
        "HTTP_ACCEPT": "text/html,*/*",
        "HTTP_HOST": host,
        "HTTP_REFERER": iri_to_uri(f"{scheme}://{host}{came_from}"),
        "wsgi.input": BytesIO(body),
        "wsgi.url_scheme": scheme,
    }
    request: Any = InnerRequest(environ | own, outer, copy(outer.user), Inbox())
    request.POST, request.COOKIES = data or QueryDict(), dict(outer.COOKIES)
    # One that was made by hand, as in a test, has what a middleware would have given it.
    names = (
        vars(outer) if outer.resolver_match is None else {"urlconf", "scope"} & vars(outer).keys()
    )
    for name in names:
        if not (name.startswith("_") or name == "session" or hasattr(request, name)):
            setattr(request, name, getattr(outer, name))
    return request


def path_info(url: str) -> bytes:
    """The part of an address that the URLconf resolves."""
    return b"/" + unquote_to_bytes(urlsplit(url).path).removeprefix(get_script_prefix().encode())


def _host(outer: HttpRequest) -> str:
    try:
        return outer.get_host()
    except (DisallowedHost, KeyError):  # it was made by hand
        named = (host.lstrip(".") for host in settings.ALLOWED_HOSTS if host != "*")
        return next(named, "localhost")
