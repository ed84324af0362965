"""Saves running turns and ends them. Each write holds only while the turn is still `running`.

Locks are taken in one order: conversation, daily tokens, turn, message.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import connections, router, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone, translation

from agent import errors
from agent.events import Text, Usage, Write
from agent.questions import Pause
from conversations import review_index
from conversations.conf import config
from conversations.models import (
    BACK_IN_QUEUE,
    Conversation,
    Question,
    Status,
    Turn,
    XiuxianChatMessage,
)
from conversations.teaching import budgets
from conversations.turns import questions, undo
from conversations.turns.events import Event, ending
from conversations.turns.metadata import Metadata

FINISHED = (Status.COMPLETED, Status.AWAITING_INPUT)


@dataclass(frozen=True)
class Snapshot:
    """A turn so far. A part that is None has not changed since it was last saved."""

    turn: Turn
    content: str
    metadata: dict[str, Any] | None
    memory: dict[str, Any] | None


@dataclass(frozen=True)
class Outcome:
    """How a turn ended. `next_seq` is None if its own worker was not the one to end it."""

    status: Status
    content: str
    metadata: Metadata
    memory: dict[str, Any]
    next_seq: int | None = None
    pause: Pause | None = None
    first_message_id: int = 0
    typed_choice: tuple[Question, str] | None = None


def is_unanswered(status: str, content: str) -> bool:
    """Whether a turn failed, or was stopped before its first word."""
    return not content if status == Status.STOPPED else status not in FINISHED


def _running(*turn_ids: Any) -> QuerySet[Turn]:
    return Turn.objects.filter(pk__in=turn_ids, status=Status.RUNNING)


def checkpoint(turn_ids: list[str], snapshots: list[Snapshot]) -> set[str]:
    """Renew the leases and save the progress. Returns the turns that may go on."""
    with transaction.atomic():
        _running(*turn_ids).update(renewed_at=Now())
        for snapshot in snapshots:
            if snapshot.memory is not None:
                _running(snapshot.turn.pk).update(memory=snapshot.memory)
            if snapshot.metadata is not None:
                XiuxianChatMessage.objects.filter(
                    pk=snapshot.turn.answer_id, status=Status.RUNNING
                ).update(metadata=snapshot.metadata)
        _save_texts(snapshots)
    wanted = _running(*turn_ids).filter(stop_requested=False)
    return {str(turn_id) for turn_id in wanted.values_list("pk", flat=True)}


def _save_texts(snapshots: list[Snapshot]) -> None:
    """In plain SQL: an update() for each of a thousand streams takes a sixth of a core."""
    connection = connections[router.db_for_write(XiuxianChatMessage)]
    table = connection.ops.quote_name(XiuxianChatMessage._meta.db_table)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {table} SET content = %s WHERE id = %s AND status = %s",
            [(s.content, s.turn.answer_id, Status.RUNNING.value) for s in snapshots],
        )


def record_write(turn: Turn, write: Write) -> None:
    """Runs inside the write's transaction, and undoes it if the turn was given up meanwhile."""
    if not _running(turn.pk).filter(write__isnull=True).update(write=write.as_json()):
        raise RuntimeError("The turn is over, or has made its approved change already.")
    undo.keep(turn, write)


def is_read_elsewhere(turn: Turn, within: float) -> bool:
    """Whether another worker had a reader in the last `within` seconds."""
    return _running(turn.pk).filter(read_at__gt=Now() - timedelta(seconds=within)).exists()


def end(turn: Turn, outcome: Outcome) -> list[Event] | None:
    """Store how the turn ended. Returns its closing events, or None if it had ended already."""
    with transaction.atomic():
        # A dead worker's turn is ended by whoever finds it, which is no activity of the user's.
        active_at = F("updated_at") if outcome.next_seq is None else timezone.now()
        conversation = Conversation.objects.filter(pk=turn.conversation_id)
        conversation.update(updated_at=active_at, **BACK_IN_QUEUE)
        usage = outcome.metadata.usage or Usage()
        # Even if the turn is gone: deleting it must not take back what it cost.
        spent = usage.input_tokens + usage.output_tokens + usage.uncounted_tokens
        budgets.spend(turn.user_id, spent)
        writes = list(_running(turn.pk).select_for_update().values_list("write", flat=True))
        if not writes:
            return None
        write = Write.model_validate(writes[0]) if writes[0] else outcome.metadata.write
        metadata = outcome.metadata.with_write(write)
        stored = metadata.as_json()
        if outcome.pause:
            state = questions.open_question(turn, outcome.pause, outcome.first_message_id)
            stored["questionState"] = state
        review_index.index_answer(turn, stored)
        if outcome.typed_choice:
            questions.record_typed_choice(*outcome.typed_choice)
        closing = ending(turn.answer_id, outcome.status, outcome.content, metadata)
        Turn.objects.filter(pk=turn.pk).update(
            status=outcome.status,
            memory=outcome.memory,
            **({"write": write.as_json()} if write else {}),
            last_seq=None if outcome.next_seq is None else outcome.next_seq + len(closing) - 1,
            first_token_ms=metadata.first_token_ms,
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cached_tokens or 0,
            output_tokens=usage.output_tokens,
        )
        XiuxianChatMessage.objects.filter(pk=turn.answer_id).update(
            status=outcome.status, content=outcome.content, metadata=stored
        )
        if turn.replaces and is_unanswered(outcome.status, outcome.content):
            earlier = Turn.objects.values_list("prompt", "answer").get(pk=turn.replaces)
            XiuxianChatMessage.objects.filter(pk__in=earlier).update(replaced=False)
    return closing


def end_late(turn: Turn, outcome: Outcome) -> list[Event]:
    """For a turn that was given up while its worker could not reach the database: keep its text."""
    with transaction.atomic():
        given_up = Turn.objects.filter(pk=turn.pk, status=Status.INTERRUPTED, last_seq=None)
        if given_up.update(memory=outcome.memory):
            answer = XiuxianChatMessage.objects.filter(pk=turn.answer_id)
            stored = Metadata.from_json(answer.values_list("metadata", flat=True).get())
            ending_fields = {
                "error": stored.error,
                "write": stored.write or outcome.metadata.write,
                "cards": None,
            }
            metadata = outcome.metadata.model_copy(update=ending_fields)
            answer.update(content=outcome.content, metadata=metadata.as_json())
    return stored_events(turn.pk)


def end_abandoned(turns: QuerySet[Turn]) -> int:
    """Mark as interrupted those of `turns` whose worker has died. Anyone who looks may do so."""
    lease = timedelta(seconds=config().lease_seconds)
    abandoned = turns.filter(status=Status.RUNNING, renewed_at__lt=Now() - lease)
    ended = 0
    for turn_id, conversation_id in abandoned.order_by("conversation_id").values_list(
        "pk", "conversation_id"
    ):
        with transaction.atomic():
            Conversation.objects.filter(pk=conversation_id).update(updated_at=F("updated_at"))
            # Looked at again under the locks: its worker may only have been slow.
            for turn in abandoned.select_for_update().filter(pk=turn_id):
                _interrupt(turn)
                ended += 1
    return ended


def _interrupt(turn: Turn) -> None:
    metadata = Metadata.from_json(turn.answer.metadata)
    with translation.override(metadata.language):
        metadata.error = errors.interrupted()
        end(turn, Outcome(Status.INTERRUPTED, turn.answer.content, metadata, turn.memory))


def stored_events(turn_id: Any) -> list[Event]:
    """A finished turn without its event log: the whole answer at once, then the ending."""
    message = XiuxianChatMessage.objects.filter(turn=turn_id).first()
    if message is None:  # deleted while it ran
        return ending(0, Status.STOPPED, "", Metadata())
    metadata = Metadata.from_json(message.metadata)
    whole = Text(content=message.content, replace=True, tables=metadata.tables or None)
    return [whole, *ending(message.pk, message.status, message.content, metadata)]
