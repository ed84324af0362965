"""Who is calling: the user by a bearer token, and the client by its own word."""

import secrets
from functools import cache
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import signing
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from agent.record import storable
from conversations.common import mcp_setup
from conversations.mcp import tokens
from conversations.models import CLIENT_LENGTH
from conversations.turns.refusals import Refusal

SESSION_HEADER = "Mcp-Session-Id"
_SALT = "xiuxian-chat.mcp"
_has_oauth = cache(mcp_setup.has_oauth)


class BearerAuthentication(authentication.TokenAuthentication):
    """A token from `create_chat_token`, or else from OAuth."""

    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        """None only if there is no `Authorization`: a bad one never gets the demo's account."""
        if "Authorization" not in request.headers:
            return None
        if found := self._chat_token(request) or self._oauth_token(request):
            return found
        raise Refusal("UNAUTHENTICATED", _("Send a valid token, as Authorization: Bearer."))

    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        """An API token, or the one for MCP alone."""
        if not key.startswith(tokens.PREFIX):
            return super().authenticate_credentials(key)
        if (user := tokens.owner_of(key)) and user.is_active:
            return user, None
        raise exceptions.AuthenticationFailed

    def _chat_token(self, request: Request) -> tuple[Any, Any] | None:
        if not apps.is_installed("rest_framework.authtoken"):
            return None
        try:
            return super().authenticate(request)
        except exceptions.AuthenticationFailed:
            return None

    def _oauth_token(self, request: Request) -> tuple[Any, Any] | None:
        # With another scheme, the toolkit would look for a token in the query string.
        if not (_has_oauth() and request.headers["Authorization"].lower().startswith("bearer ")):
            return None
        from conversations.mcp import oauth

        return oauth.authenticate(request)


def challenge(request: HttpRequest, refusal: Refusal) -> str | None:
    """The `WWW-Authenticate` header of a refusal, if another token could help."""
    is_invalid = refusal.status == 401 and "Authorization" in request.headers
    parameters = {"error": "invalid_token"} if is_invalid else {}
    if _has_oauth():
        from conversations.mcp import oauth

        parameters |= oauth.challenge(request, refusal)
    if not parameters:
        return "Bearer" if refusal.status == 401 else None
    return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in parameters.items())


def check_origin(request: HttpRequest) -> None:
    """Refuse a browser that calls for another site, even one whose name now leads here."""
    try:
        own = f"{request.scheme}://{request.get_host()}"
    except DisallowedHost:
        raise Refusal("FORBIDDEN", "This host name is not in ALLOWED_HOSTS.") from None
    if request.headers.get("Origin", own) not in (own, *settings.CSRF_TRUSTED_ORIGINS):
        raise Refusal("FORBIDDEN", "This origin is not in CSRF_TRUSTED_ORIGINS.")


def forget_cookies(request: HttpRequest) -> None:
    """Or tools would see them and their session, and the admin would be asked with them."""
    request.COOKIES = {}
    request.META.pop("HTTP_COOKIE", None)
    if hasattr(request, "session"):
        request.session = type(request.session)()


def session_id(client: str) -> str:
    """Older clients name themselves only once. They send this back, so no worker has to know."""
    return signing.dumps([_one_line(client), secrets.token_hex(8)], salt=_SALT)


def client_name(request: HttpRequest, stated: str | None) -> str:
    """What the client calls itself: in this request, in its handshake, or as its user agent."""
    if not stated:
        try:
            stated = signing.loads(request.headers.get(SESSION_HEADER, ""), salt=_SALT)[0]
        except signing.BadSignature:
            stated = request.headers.get("User-Agent")
    return _one_line(stated or "") or "?"


def _one_line(name: str) -> str:
    return " ".join(storable(name).split())[:CLIENT_LENGTH]
