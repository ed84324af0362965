"""Who is calling: a login with CSRF, a token or, in the demo, a sample account."""

from typing import Any

from django.apps import apps
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from conversations import conf
from conversations.page.session import PAGE_HEADER
from conversations.turns import refusals
from conversations.turns.refusals import Refusal


class SessionAuthentication(authentication.SessionAuthentication):
    """A Django login."""

    def enforce_csrf(self, request: Request) -> None:
        """Refuse with a code of its own, so that a page can renew its token."""
        try:
            super().enforce_csrf(request._request)  # type: ignore[arg-type]
        except exceptions.PermissionDenied as error:
            raise Refusal("CSRF_FAILED", str(error.detail)) from None


def authenticators() -> list[authentication.BaseAuthentication]:
    """The configured classes, then tokens if they are installed, then the session."""
    classes = [import_string(path) for path in conf.config().authentication_classes]
    if apps.is_installed("rest_framework.authtoken"):
        classes.append(authentication.TokenAuthentication)
    return [cls() for cls in (*classes, SessionAuthentication)]


def identify(request: Request, mock_user_id: Any) -> Any:
    """The user who is calling. Raises Refusal."""
    accounts = conf.mock_users()
    if mock_user_id not in (None, ""):
        if accounts is None:
            raise Refusal("MOCK_USER_DISABLED", _("mockUserId works only in the demo."))
        if str(mock_user_id) not in accounts:
            known = _("Choose from %(ids)s.") % {"ids": ", ".join(accounts)}
            raise refusals.invalid("mockUserId", known)
        return accounts[str(mock_user_id)]
    if request.user and request.user.is_authenticated:
        return request.user
    if accounts and PAGE_HEADER not in request.headers:
        return next(iter(accounts.values()))
    raise Refusal("UNAUTHENTICATED", _("Please log in, or send a token."))
