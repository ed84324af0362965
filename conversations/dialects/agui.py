"""AG-UI 1.0, with our questions as its interrupts."""

import json
from collections.abc import Iterator

from ag_ui import core as ag

from agent.events import (
    Planned,
    PlanThinking,
    Progress,
    Step,
    Stepped,
    SubStepped,
    TableShown,
    Text,
    Thinking,
)
from agent.questions import Cards
from conversations.dialects import Dialect, Frame
from conversations.models import Turn
from conversations.turns.events import Asked, Ended, Entry, Started


class AgUi(Dialect):
    """Uses the chunk events, whose messages the client opens and closes by itself."""

    def __init__(self, turn: Turn, run_id: str) -> None:
        self._turn = turn
        self._run_id = run_id
        # Events of one type in a row are pieces of one message.
        self._message_type = self._message_id = ""
        self._has_spoken = False

    def frames(self, entry: Entry) -> Iterator[Frame]:
        """The entry's AG-UI events."""
        return map(_frame, self._map(entry))

    def _map(self, entry: Entry) -> Iterator[ag.BaseEvent]:
        event = entry.event
        entry_id = f"{self._turn.pk}-{entry.seq}"
        if event.type != self._message_type:
            self._message_type, self._message_id = event.type, entry_id
        message_id = self._message_id
        thread_id = self._turn.conversation.key
        if isinstance(event, Ended) and event.write:  # however the run ends
            yield ag.CustomEvent(name="write", value=event.write.as_json())
        match event:
            case Started():
                yield _started(thread_id, self._run_id)
            case Text(replace=True) if self._has_spoken:  # AG-UI cannot take text back
                self._message_type = ""
                yield ag.CustomEvent(name="answer_replaced", value={"content": event.content})
            case Text():
                self._has_spoken = True
                yield _say(message_id, event.content)
            case TableShown():
                self._has_spoken = True
                yield _say(entry_id, event.content)
                yield ag.CustomEvent(name="table", value=event.table.as_json())
            case Thinking() | PlanThinking():
                yield ag.ReasoningMessageChunkEvent(message_id=message_id, delta=event.content)
            case Progress() | Planned() | SubStepped():
                yield ag.CustomEvent(name=event.type, value=event.as_json())
            case Stepped():
                yield from _tool_call(entry_id, event.step)
            case Asked():
                yield _say(entry_id, event.confirmation.as_text())
            case Ended(failure=failure) if failure:
                yield ag.RunErrorEvent(message=failure.message, code=failure.code)
            case Ended():
                yield ag.RunFinishedEvent(
                    thread_id=thread_id, run_id=self._run_id, outcome=_outcome(event)
                )


def refused_run(thread_id: str, run_id: str, code: str, message: str) -> Iterator[Frame]:
    """A whole run that only says why its resume was not accepted."""
    yield _frame(_started(thread_id, run_id))
    yield _frame(ag.RunErrorEvent(message=message, code=code))


def _frame(event: ag.BaseEvent) -> Frame:
    return None, event.model_dump(mode="json", by_alias=True, exclude_none=True)


def _started(thread_id: str, run_id: str) -> ag.BaseEvent:
    return ag.RunStartedEvent(
        thread_id=thread_id, run_id=run_id, protocol_version=ag.PROTOCOL_VERSION
    )


def _say(message_id: str, text: str) -> ag.BaseEvent:
    return ag.TextMessageChunkEvent(message_id=message_id, role="assistant", delta=text)


def _tool_call(call_id: str, step: Step) -> Iterator[ag.BaseEvent]:
    arguments = json.dumps(step.tool_input, ensure_ascii=False)
    yield ag.ToolCallChunkEvent(
        tool_call_id=call_id, tool_call_name=step.tool_name, delta=arguments
    )
    yield ag.ToolCallResultEvent(
        message_id=f"{call_id}-result", tool_call_id=call_id, content=step.tool_output, role="tool"
    )


def _outcome(ended: Ended) -> ag.RunFinishedOutcome:
    if ended.confirmation:
        return ag.RunFinishedInterruptOutcome(interrupts=[_interrupt(ended.confirmation)])
    if ended.status == "stopped":
        return ag.RunFinishedCancelledOutcome()
    return ag.RunFinishedSuccessOutcome()


def _interrupt(question: Cards) -> ag.Interrupt:
    options = [{"const": c.id, "title": c.label} for c in question.candidates]
    return ag.Interrupt(
        id=question.confirmation_id,
        reason="confirmation" if question.kind == "approval" else "input_required",
        message=question.statement(),
        response_schema={
            "type": "object",
            "properties": {"selectedId": {"type": "string", "oneOf": options}},
            "required": ["selectedId"],
        },
        expires_at=question.expires_at.isoformat() if question.expires_at else None,
        metadata=question.as_json(),
    )
