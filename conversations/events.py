"""What a turn's log holds: the agent's events, between a start and an ending."""

from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from agent import events
from agent.events import Failure, Step, Usage, Write
from agent.questions import Question
from agent.record import Record


class Confirmation(Question):
    confirmation_id: str


class Started(Record):
    type: Literal["started"] = "started"


class Asked(Record):
    type: Literal["asked"] = "asked"
    confirmation: Confirmation


class Failed(Record):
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
    plan_summary: str = ""
    confirmation: Confirmation | None = None
    failure: Failure | None = None
    write: Write | None = None


Event = Annotated[events.Event | Started | Asked | Failed | Ended, Field(discriminator="type")]


class Entry(NamedTuple):
    seq: int
    time: datetime
    event: Event


def ending(message_id: int, status: str, answer: str, metadata: dict[str, Any]) -> list[Event]:
    """The events that close a stream, from a message as it is stored."""
    ended = Ended.model_validate(
        metadata
        | {
            "status": "failed" if status == "interrupted" else status,
            "messageId": message_id,
            "answer": answer,
            "planSummary": metadata.get("plan", {}).get("summary", ""),
            "confirmation": metadata if "confirmationId" in metadata else None,
            "failure": metadata.get("error"),
        }
    )
    if ended.failure:
        return [Failed(failure=ended.failure), ended]
    return [Asked(confirmation=ended.confirmation), ended] if ended.confirmation else [ended]
