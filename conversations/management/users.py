"""Finds the user that a command was given, and acts as they would."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth import get_user_model
from django.core.exceptions import DisallowedHost, ValidationError
from django.core.management.base import CommandError
from django.http import HttpRequest
from django.urls import reverse

T = TypeVar("T")


def user_named(name: str) -> Any:
    """The user who logs in with this name. Raises CommandError."""
    users = get_user_model()
    try:
        return users._default_manager.get_by_natural_key(name)
    except (users.DoesNotExist, ValidationError, ValueError):
        raise CommandError(f"There is no user {name!r}.") from None


def with_request(user: Any, host: str, work: Callable[[HttpRequest], T]) -> T:
    """Call `work` with the user's request for the chat, inside the project's middleware.

    What it writes to the default database is undone. Raises CommandError.
    """
    from agent.admin.visits import PageRefused, visit

    request = HttpRequest()
    request.user, request.META = user, {"HTTP_HOST": host} if host else {}
    try:
        if host:
            request.get_host()
        return visit(
            request, None, reverse("conversations:stream"), lambda page: work(page.request)
        )
    except (PageRefused, DisallowedHost) as error:
        raise CommandError(f"The site does not let this user in: {error}") from None
