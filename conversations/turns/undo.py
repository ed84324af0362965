"""Which change a turn undoes, and the old values that are kept for that."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from agent.events import UndoRecord, Write
from conversations.models import Conversation, OldValues, Turn, XiuxianChatMessage
from conversations.turns.refusals import Refusal

# In the metadata of the user's message: a click on Undo, or on that undo's card.
KEY = "undoTurnId"


@dataclass(frozen=True)
class Undoing:
    """The turn whose change is to be undone."""

    turn_id: str
    write: Write
    record: UndoRecord


def undone_by(conversation: Conversation | None, **turn: Any) -> UUID | None:
    """If the conversation's turn with these values is part of an undo, the id of the undone one."""
    turns = Turn.objects.filter(conversation=conversation, **turn)
    metadata = turns.values_list("prompt__metadata", flat=True).first() or {}
    return UUID(metadata[KEY]) if KEY in metadata else None


def find(conversation: Conversation | None, turn_id: UUID) -> Undoing:
    """Raises Refusal unless that turn of the conversation has a change that can be undone."""
    kept = OldValues.objects.filter(turn=turn_id, turn__conversation=conversation)
    for write, record in kept.values_list("turn__write", "record"):
        return Undoing(str(turn_id), Write.model_validate(write), UndoRecord.model_validate(record))
    raise Refusal("NOT_UNDOABLE", _("This change cannot be undone, or is undone already."))


def keep(turn: Turn, write: Write) -> None:
    """In a change's transaction: store its old values, and drop those that it has put back."""
    if write.undo_record:
        OldValues.objects.create(turn=turn, record=write.undo_record.as_json())
    if write.undoes:
        OldValues.objects.filter(turn=UUID(write.undoes)).delete()
        answer = XiuxianChatMessage.objects.filter(turn=UUID(write.undoes))
        for metadata in answer.values_list("metadata", flat=True):
            undone = {"undoable": False, "undoneBy": str(turn.pk)}
            answer.update(metadata=metadata | {"write": metadata["write"] | undone})
