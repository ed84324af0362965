"""Counts each day's tokens over all workers. A day ends at midnight in the site's TIME_ZONE."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import F, Sum
from django.utils import timezone

from conversations.conf import config
from conversations.teaching.models import DailyTokens


def today() -> date:
    """The day that is being counted. A user's own time zone must not give them a new one."""
    return datetime.now(timezone.get_default_timezone()).date()


def next_reset() -> datetime:
    """When the budgets start again."""
    return datetime.combine(today() + timedelta(days=1), time(), timezone.get_default_timezone())


def seconds_until(moment: datetime) -> int:
    """The wait, rounded up."""
    return int((moment - datetime.now(UTC)).total_seconds()) + 1


def spend(user_id: Any, tokens: int) -> None:
    """Add to today's count, whether or not there is a budget: one may be set later today."""
    if not tokens:
        return
    own = {"day": today(), "user_id": user_id}
    row = DailyTokens.objects.filter(**own)
    if not row.update(tokens=F("tokens") + tokens):
        DailyTokens.objects.bulk_create([DailyTokens(**own)], ignore_conflicts=True)
        row.update(tokens=F("tokens") + tokens)


def user_has_spent_all(user: Any) -> bool:
    """Whether this user has reached USER_TOKENS_PER_DAY."""
    return _has_reached(config().user_tokens_per_day, user=user)


def site_has_spent_all() -> bool:
    """Whether all users together have reached TOKENS_PER_DAY."""
    return _has_reached(config().tokens_per_day)


def _has_reached(budget: int | None, **whose: Any) -> bool:
    if budget is None:
        return False
    counts = DailyTokens.objects.filter(day=today(), **whose)
    return bool(counts.aggregate(spent=Sum("tokens", default=0))["spent"] >= budget)
