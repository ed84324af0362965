"""The inside of a turn: plan, steps and sub-agents, in one envelope."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from agent.events import Planned, PlanThinking, Stepped, SubStepped, TableShown, Text, Thinking
from conversations.dialects import Dialect, Frame
from conversations.models import Turn
from conversations.turns.events import Asked, Ended, Entry, Event, Started


class Trace(Dialect):
    """The dialect of `/api/v1/chat/stream`."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._session_id = turn.conversation.key
        self._lengths = Counter[str]()

    def frames(self, entry: Entry) -> Iterator[Frame]:
        """The entry's one frame, unless this dialect leaves it out."""
        if mapped := self._map(entry.event):
            name, data = mapped
            time = entry.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            envelope = {"event": name, "sessionId": self._session_id, "seq": entry.seq}
            yield name, envelope | {"timestamp": time, "data": data}

    def _map(self, event: Event) -> tuple[str, dict[str, Any]] | None:
        match event:
            case Started():
                return "connected", {"sessionId": self._session_id, "streamId": str(self._turn.pk)}
            case Text(replace=True):
                self._lengths["token"] = 0
                tables = {"tables": [t.as_json() for t in event.tables]} if event.tables else {}
                return "token", self._piece("token", event.content) | {"replace": True} | tables
            case Text():
                return "token", self._piece("token", event.content)
            case TableShown():
                table = {"table": event.table.as_json()}
                return "token", self._piece("token", event.content) | table
            case Asked():
                gap = "\n\n" if self._lengths["token"] else ""
                text = self._piece("token", gap + event.confirmation.as_text())
                return "token", text | {"confirmationId": event.confirmation.confirmation_id}
            case Thinking() | PlanThinking():
                return event.type, self._piece(event.type, event.content)
            case Planned():
                return "plan", event.plan.as_json()
            case Stepped():
                return "step", event.step.as_json()
            case SubStepped():
                return "sub_progress", {
                    "parentToolName": event.parent_tool_name,
                    "subAgentType": event.sub_agent_type,
                    "subStep": event.step.step_number,
                    "currentTool": event.step.tool_name,
                    "step": event.step.as_json(),
                }
            case Ended(failure=None):
                return "done", result(self._turn, event)
            case Ended(failure=failure) if failure:
                return "error", failure.as_json()
        return None

    def _piece(self, name: str, content: str) -> dict[str, Any]:
        self._lengths[name] += len(content)
        return {"content": content, "accumulatedLength": self._lengths[name]}


def result(turn: Turn, ended: Ended) -> dict[str, Any]:
    """The data of `done`, which is also the plain route's whole response."""
    data = {
        "sessionId": turn.conversation.key,
        "answer": ended.answer,
        "steps": [step.as_json() for step in ended.steps],
        "totalSteps": len(ended.steps),
        "planSummary": ended.plan_summary,
        "durationMs": ended.duration_ms,
        "model": ended.model,
        "status": ended.status,
        "messageId": ended.message_id,
        "usage": ended.usage.as_json(),
    }
    if ended.tables:
        data["tables"] = [table.as_json() for table in ended.tables]
    if question := ended.confirmation:
        data["answer"] = f"{ended.answer}\n\n{question.as_text()}".lstrip()
        data["confirmation"] = question.as_json() | {"content": question.statement()}
    return data | ({"write": ended.write.as_json()} if ended.write else {})
