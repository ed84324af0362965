"""What a turn's log holds: the agent's events, between a start and an ending."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from agent import events
from agent.events import DataTable, Failure, Step, Usage, Write
from agent.questions import Cards
from agent.record import Record
from conversations.turns.metadata import Metadata


class Started(Record):
    """The first event of every turn."""

    type: Literal["started"] = "started"


class Asked(Record):
    """The turn ends with a question, which is stored by now."""

    type: Literal["asked"] = "asked"
    confirmation: Cards


class Failed(Record):
    """The turn ends with an error."""

    type: Literal["failed"] = "failed"
    failure: Failure


class Ended(Record):
    """The stored result. It is the last event, and is logged only after it was committed."""

    type: Literal["ended"] = "ended"
    status: Literal["completed", "awaiting_input", "stopped", "failed"]
    message_id: int
    answer: str
    model: str = ""
    usage: Usage = Usage()
    duration_ms: int = 0
    steps: list[Step] = []
    tables: list[DataTable] = []
    plan_summary: str = ""
    confirmation: Cards | None = None
    failure: Failure | None = None
    write: Write | None = None


Event = Annotated[events.Event | Started | Asked | Failed | Ended, Field(discriminator="type")]


class Entry(NamedTuple):
    """An event, with its place in the turn's log."""

    seq: int
    time: datetime
    event: Event


def ending(message_id: int, status: str, answer: str, metadata: Metadata) -> list[Event]:
    """The events that close a stream, from a message as it is stored."""
    ended = Ended(
        status="failed" if status == "interrupted" else status,  # type: ignore[arg-type]
        message_id=message_id,
        answer=answer,
        model=metadata.model,
        usage=metadata.usage or Usage(),
        duration_ms=metadata.duration_ms or 0,
        steps=metadata.steps,
        tables=metadata.tables,
        plan_summary=metadata.plan.summary if metadata.plan else "",
        confirmation=metadata.cards,
        failure=metadata.error,
        write=metadata.write,
    )
    if ended.failure:
        return [Failed(failure=ended.failure), ended]
    return [Asked(confirmation=ended.confirmation), ended] if ended.confirmation else [ended]
