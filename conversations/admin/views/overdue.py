"""No background job ends dead turns or expires approvals, so a page does it before it reports."""

from conversations.models import Question, Turn
from conversations.turns.questions import close_lapsed
from conversations.turns.storage import end_abandoned


def close_overdue(conversation_id: int | None = None) -> None:
    """End the turns of dead workers and close lapsed approvals, in one conversation or in all."""
    scope = {} if conversation_id is None else {"conversation": conversation_id}
    end_abandoned(Turn.objects.filter(**scope))
    close_lapsed(Question.objects.filter(**scope))
