"""The focus of an earlier message, for the requests that come back to it."""

from typing import Any
from uuid import UUID

from agent.calls.access import Access
from conversations.models import Offer, Turn
from conversations.panel.focus import TABLE_PREFIX, Focus, reopen

MAX_EARLIER = 1000


def focus_of_turn(user: Any, turn_id: UUID) -> Focus | None:
    """What the user was looking at when they began this turn."""
    turns = Turn.objects.filter(user=user, pk=turn_id)
    return _focus(turns.values_list("prompt__metadata", flat=True).first())


def focus_of_offer(
    user: Any, conversation_key: str | None, selected_id: str, confirmation_id: str | None
) -> Focus | None:
    """What they were looking at in the turn that showed this card."""
    offers = Offer.objects.filter(question__conversation__user=user, candidate_id=selected_id)
    offers = offers.filter(question__conversation__client="")
    if confirmation_id:
        try:
            offers = offers.filter(question=UUID(confirmation_id))
        except ValueError:  # admission refuses it
            return None
    if conversation_key:
        offers = offers.filter(question__conversation__key=conversation_key)
    asked = offers.order_by("-pk").values_list("question__message__turn__prompt__metadata")
    return _focus(next((metadata for (metadata,) in asked[:1]), None))


def offer_earlier_rows(access: Access) -> None:
    """Let a statement name the rows of one of the user's earlier messages, from another page."""

    def load(name: str) -> None:
        if not name.startswith(TABLE_PREFIX):
            return
        user: Any = access.request.user
        turns = Turn.objects.filter(user=user, prompt__metadata__has_key="focus")
        said = turns.order_by("-created_at").values_list("prompt__metadata", flat=True)
        earlier = (focus for focus in map(_focus, said[:MAX_EARLIER]) if focus)
        if focus := next((focus for focus in earlier if focus.table_name == name), None):
            reopen(access, focus)

    access.catalog.load_subset = load


def _focus(metadata: dict[str, Any] | None) -> Focus | None:
    stored = (metadata or {}).get("focus")
    return Focus.model_validate(stored) if stored else None
