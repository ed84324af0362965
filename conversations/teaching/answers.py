"""What a stored answer asked and ran, so that a reviewer can verify or correct it."""

from typing import Any

from conversations.models import XiuxianChatMessage

RECENT_ANSWERS = 50


def question_of(answer: XiuxianChatMessage) -> str:
    """What the user last typed before it. A click on a card is no question."""
    earlier = answer.conversation.messages.filter(role=answer.Role.USER, pk__lt=answer.pk)
    typed = earlier.exclude(metadata__has_key="selectedId").order_by("-pk")
    return " ".join((typed.values_list("content", flat=True).first() or "").split())


def queries_of(answer: XiuxianChatMessage, status: str = "done") -> list[str]:
    """The different queries of the steps that ended with this status, in order."""
    steps = (step for step in answer.metadata.get("steps", []) if step["toolName"] == "query")
    written = (step["toolInput"].get("sql") for step in steps if step["status"] == status)
    return list(dict.fromkeys(sql for sql in written if isinstance(sql, str)))


def choices_in(answer: XiuxianChatMessage, sql: str) -> dict[str, str]:
    """The rows that the query's names were settled on, if the answer showed its table."""
    tables = (
        t for t in answer.metadata.get("tables", []) if t.get("query", "").strip() == sql.strip()
    )
    return next((table.get("answers", {}) for table in tables), {})


def latest_choices(user: Any, tenant: str, sql: str) -> dict[str, str]:
    """The same, for the last time that this user was shown this very query."""
    own = XiuxianChatMessage.objects.filter(conversation__user=user, conversation__tenant=tenant)
    shown = own.filter(metadata__has_key="tables").order_by("-pk")[:RECENT_ANSWERS]
    return next(filter(None, (choices_in(answer, sql) for answer in shown)), {})
