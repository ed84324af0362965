"""What `purge_conversations` deletes besides conversations. Lessons are the site's, and stay."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from conversations.teaching.models import DailyTokens, Evaluation, Pin, SavedQuestion


def purgeable(user: Any | None, before: datetime | None) -> list[QuerySet[Any]]:
    """Records of past use go by age. What a user keeps goes only with all else that is theirs."""
    whose = {} if user is None else {"user": user}
    if before is None:
        return [SavedQuestion.objects.filter(author=user), Pin.objects.filter(**whose)]
    return [
        Evaluation.objects.filter(created_at__lt=before, **whose),
        DailyTokens.objects.filter(day__lt=before.date(), **whose),
    ]
