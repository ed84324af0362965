"""Stored questions: opened by a turn, and closed exactly once."""

import uuid
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agent.questions import Paused
from agent.rows.names import fold
from agent.rows.stamps import changed_rows
from conversations.models import Conversation, Offer, Question, Turn, XiuxianChatMessage
from conversations.refusals import Refusal

State = Question.State


def open_question(turn: Turn, paused: Paused, first_message_id: int) -> dict[str, Any]:
    """Returns what the question adds to its message's metadata."""
    archived = Conversation.objects.filter(pk=turn.conversation_id, archived=True).exists()
    question = Question.objects.create(
        conversation_id=turn.conversation_id,
        message_id=turn.answer_id,
        state=State.ARCHIVED if archived else State.OPEN,
        query=fold(paused.question.query or "")[:200],
        paused=paused.as_json(),
        first_message_id=first_message_id,
    )
    Offer.objects.bulk_create(
        Offer(question=question, candidate_id=candidate.id, label=candidate.label)
        for candidate in paused.question.candidates
    )
    state = {"confirmationId": str(question.id), "questionState": question.state}
    return paused.question.as_json() | state


def find_offer(
    user: Any, conversation: Conversation | None, selected_id: str, confirmation_id: str | None
) -> Offer:
    """The caller's newest offer of `selected_id`, provided that it can still be taken."""
    offers = Offer.objects.filter(question__conversation__user=user, candidate_id=selected_id)
    if conversation:
        offers = offers.filter(question__conversation=conversation)
    if confirmation_id:
        try:
            offers = offers.filter(question=uuid.UUID(confirmation_id))
        except ValueError:
            offers = offers.none()
    offer = offers.select_related("question__conversation").order_by("-pk").first()
    if offer is None:
        raise Refusal("INVALID_SELECTION", _("That option was not offered."))
    state = offer.question.state
    if state == State.OPEN and (lapsed := _lapsed(offer.question)):
        state = lapsed if close(offer.question, lapsed) else State.ANSWERED
    if state != State.OPEN:
        raise closed(state)
    return offer


def _lapsed(question: Question) -> State | None:
    paused = Paused.model_validate(question.paused)
    if not paused.question.expires_at:  # no write depends on it
        return None
    if paused.question.expires_at <= timezone.now():
        return State.EXPIRED
    return State.OUTDATED if changed_rows(paused.asking_call.stamps) else None


def closed(state: str) -> Refusal:
    messages: dict[str, str] = {
        State.EXPIRED: _("This approval has expired. Please ask again."),
        State.OUTDATED: _("The record has changed since this card was shown. Please ask again."),
    }
    return Refusal("QUESTION_CLOSED", messages.get(state, _("This question is already closed.")))


def close(question: Question, state: State, selected_id: str | None = None) -> bool:
    """False if it was closed already: of two clicks at once, one gets True."""
    with transaction.atomic():
        if not Question.objects.filter(pk=question.pk, state=State.OPEN).update(state=state):
            return False
        choice = _choice(selected_id, "click") if selected_id else {}
        _annotate(question, {"questionState": state} | choice)
    return True


def record_typed_choice(question: Question, selected_id: str) -> None:
    _annotate(question, _choice(selected_id, "text"))


def _choice(selected_id: str, how: str) -> dict[str, Any]:
    return {"selectedId": selected_id, "selectedBy": how, "selectedAt": timezone.now()}


def _annotate(question: Question, fields: dict[str, Any]) -> None:
    message = XiuxianChatMessage.objects.filter(pk=question.message_id)
    message.update(metadata=message.values_list("metadata", flat=True).get() | fields)
