"""CONTENT, THINKING, PROGRESS, CONFIRMATION, ERROR and DONE."""

from collections.abc import Iterator
from typing import Any

from agent.events import (
    Planned,
    PlanThinking,
    Progress,
    Stepped,
    SubStepped,
    TableShown,
    Text,
    Thinking,
)
from conversations.dialects import Frame
from conversations.models import Turn
from conversations.rendering.answers import AnswerStream
from conversations.rendering.tables import Downloads
from conversations.turns.events import Asked, Ended, Entry, Event, Failed


class SixType:
    """`html` adds rendered Markdown to the answer, and `trace` adds each finished step."""

    def __init__(
        self, turn: Turn, *, html: bool = False, trace: bool = False, mock_user_id: str = ""
    ) -> None:
        self._ids = {"conversationId": turn.conversation.key, "turnId": str(turn.pk)}
        downloads = Downloads(turn.conversation.key, turn.answer_id, mock_user_id)
        self._answer = AnswerStream(downloads=downloads) if html else None
        self._trace = trace

    def frames(self, entry: Entry) -> Iterator[Frame]:
        """The entry's one frame, unless this dialect leaves it out."""
        if mapped := self._map(entry.event):
            kind, content, fields = mapped
            yield kind, {"type": kind, **self._ids, "seq": entry.seq, "content": content, **fields}

    def is_slow(self, entry: Entry) -> bool:
        """Whether the entry has so much to render that `frames` should run on a thread."""
        event = entry.event
        if not self._answer or not isinstance(event, Text | TableShown | Ended):
            return False
        return self._answer.is_slow(None if isinstance(event, Ended) else event)

    def _map(self, event: Event) -> tuple[str, str, dict[str, Any]] | None:
        """The frame's type, its content and its other fields."""
        match event:
            case Text():
                fields: dict[str, Any] = {"replace": True} if event.replace else {}
                if event.tables:
                    fields["tables"] = [table.as_json() for table in event.tables]
                return "CONTENT", event.content, fields | self._rendered(event)
            case TableShown():
                fields = {"table": event.table.as_json()}
                return "CONTENT", event.content, fields | self._rendered(event)
            case Thinking() | PlanThinking():
                return "THINKING", event.content, {}
            case Progress():
                fields = {"transient": True} if event.transient else {}
                return "PROGRESS", event.content, {"tool": event.tool} | fields
            case Planned():
                fields = {"tool": "plan", "plan": event.plan.as_json()}
                return "PROGRESS", event.plan.summary, fields
            case SubStepped():
                detail = {"subStep": event.step.as_json()} if self._trace else {}
                return "PROGRESS", event.line, {"tool": event.parent_tool_name} | detail
            case Stepped() if self._trace:
                return "PROGRESS", "", {"tool": event.step.tool_name, "step": event.step.as_json()}
            case Asked():
                question = event.confirmation
                return "CONFIRMATION", question.statement(), question.as_json()
            case Failed():
                failure = event.failure.as_json()
                return "ERROR", failure.pop("message"), failure
            case Ended():
                fields = {"status": event.status, "messageId": event.message_id}
                fields["usage"] = event.usage.as_json()
                fields |= {"write": event.write.as_json()} if event.write else {}
                fields |= {"html": self._answer.finish()} if self._answer else {}
                return "DONE", "", fields
        return None

    def _rendered(self, event: Text | TableShown) -> dict[str, Any]:
        html = self._answer.add(event) if self._answer else None
        return {"html": html} if html else {}
