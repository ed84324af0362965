"""Signing in by OAuth. django-oauth-toolkit issues the tokens, and this says which ones count."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from oauth2_provider.contrib.rest_framework import OAuth2Authentication
from oauth2_provider.scopes import get_scopes_backend
from oauth2_provider.views import OAuthProtectedResourceMetadataView
from rest_framework.request import Request

from conversations.turns.refusals import Refusal

SCOPE = "mcp"


class InsufficientScope(Refusal):
    """The token is good, but its user did not agree to this use of it."""

    def __init__(self) -> None:
        super().__init__("FORBIDDEN", f"The token needs the scope {SCOPE}.")


def required_scopes() -> list[str]:
    """Ours, if the site has declared it."""
    return [SCOPE] if SCOPE in get_scopes_backend().get_all_scopes() else []


def authenticate(request: Request) -> tuple[Any, Any] | None:
    """The user and their token, if it was issued for this endpoint. Raises Refusal."""
    user, token = OAuth2Authentication().authenticate(request) or (None, None)
    # The toolkit compares a token's resource with the address, but passes one that names none.
    if not (token and token.resource and user and user.is_active):
        return None
    if not token.allow_scopes(required_scopes()):
        raise InsufficientScope
    return user, token


def challenge(request: HttpRequest, refusal: Refusal) -> dict[str, str]:
    """What `WWW-Authenticate` tells a client that has to sign in, or nothing if that is no use."""
    if refusal.status != 401 and not isinstance(refusal, InsufficientScope):
        return {}
    return {
        "resource_metadata": request.build_absolute_uri(reverse("conversations:mcp-oauth")),
        **({"scope": SCOPE} if required_scopes() else {}),
        **({} if refusal.status == 401 else {"error": "insufficient_scope"}),
    }


class ResourceMetadataView(OAuthProtectedResourceMetadataView):  # type: ignore[misc]
    """Tells a client where to sign in, and what to ask for."""

    def get_resource(self, request: HttpRequest) -> str:
        """The endpoint's address."""
        return request.build_absolute_uri(reverse("conversations:mcp"))

    def get_scopes_supported(self) -> list[str]:
        """None of the site's other scopes, all of which a client would ask for."""
        return required_scopes()
