"""A limit on wrong passwords. It counts in the database, so it holds across workers."""

import hashlib
import math
import unicodedata
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.db import connections, router, transaction
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import ngettext

from conversations.models import LoginAttempt

PERIOD = timedelta(minutes=15)
# Two limits, so that a stranger at one address cannot lock the account's owner out.
ATTEMPTS_FROM_ONE_ADDRESS = 10
ATTEMPTS_FROM_ANYWHERE = 100


class LimitedLoginForm(AuthenticationForm):
    """A login form that checks no password for an account that has had too many wrong ones."""

    retry_after = 0

    def clean(self) -> dict[str, Any]:
        """Count the attempt, then check the password. The right one clears the count."""
        name, password = self.cleaned_data.get("username"), self.cleaned_data.get("password")
        if name is None or not password:
            return super().clean()
        stored = LoginAttempt.objects.using(router.db_for_write(LoginAttempt))
        stored.filter(created_at__lte=timezone.now() - PERIOD).delete()
        address = self.request.META.get("REMOTE_ADDR") if self.request else ""
        # Stored before it is counted, so that attempts made at the same moment see each other.
        attempt = stored.create(account=_account(name), address=(address or "")[:64])
        from_anywhere = stored.filter(account=attempt.account)
        from_here = from_anywhere.filter(address=attempt.address)
        self.retry_after = max(
            _seconds_to_wait(from_here, ATTEMPTS_FROM_ONE_ADDRESS),
            _seconds_to_wait(from_anywhere, ATTEMPTS_FROM_ANYWHERE),
        )
        if self.retry_after:
            attempt.delete()  # a refused attempt does not lengthen the wait
            raise _too_many(math.ceil(self.retry_after / 60))
        cleaned = super().clean()
        from_here.delete()
        return cleaned


def limited_login(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Decorate a login view whose form is a `LimitedLoginForm`, so that it refuses with 429."""

    @wraps(view)
    def limited(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response = view(request, *args, **kwargs)
        form = (getattr(response, "context_data", None) or {}).get("form")
        if isinstance(form, LimitedLoginForm) and form.retry_after:
            response.status_code = 429
            response["Retry-After"] = form.retry_after
        return response

    for alias in connections:  # under ATOMIC_REQUESTS, attempts would not see each other
        transaction.non_atomic_requests(alias)(limited)
    return limited


def _account(name: str) -> str:
    """One key for all spellings that a database may take for the same name.

    It is a digest because people sometimes type their password as their name.
    """
    letters = filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())
    return hashlib.sha256("".join(letters).encode()).hexdigest()


def _seconds_to_wait(attempts: Any, limit: int) -> int:
    times = attempts.order_by("-created_at").values_list("created_at", flat=True)
    first_over_limit = times[limit:].first()
    if first_over_limit is None:
        return 0
    return max(1, math.ceil((first_over_limit + PERIOD - timezone.now()).total_seconds()))


def _too_many(minutes: int) -> ValidationError:
    message = ngettext(
        "Too many wrong passwords. Please try again in %(minutes)d minute.",
        "Too many wrong passwords. Please try again in %(minutes)d minutes.",
        minutes,
    )
    return ValidationError(message, code="too_many_attempts", params={"minutes": minutes})
