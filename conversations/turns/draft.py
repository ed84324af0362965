"""The assistant's message while it is being written."""

import time

from agent.events import (
    Event,
    Planned,
    PlanThinking,
    Progress,
    Stepped,
    SubStepped,
    TableShown,
    Text,
    Thinking,
)
from conversations.turns.metadata import Metadata, ProgressLine


class Draft:
    """Gathers a turn's events, and counts the changes so that only new ones are saved."""

    def __init__(self, metadata: Metadata) -> None:
        self.text_changes = 0
        self.metadata_changes = 0
        self._start = time.monotonic()
        self._metadata = metadata
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._plan_thinking: list[str] = []

    def add(self, event: Event) -> None:
        """Take in the next event."""
        metadata = self._metadata
        if metadata.first_token_ms is None and isinstance(event, Text | Thinking | TableShown):
            metadata.first_token_ms = self.elapsed_ms()
        if isinstance(event, Text):
            if event.replace:
                self._text.clear()
            self._text.append(event.content)
            self.text_changes += 1
            return
        self.metadata_changes += 1
        match event:
            case TableShown():
                self._text.append(event.content)
                metadata.tables.append(event.table)
            case Thinking():
                self._thinking.append(event.content)
            case PlanThinking():
                self._plan_thinking.append(event.content)
            case Progress():
                metadata.progress.append(ProgressLine.model_validate(event.as_json()))
            case SubStepped():
                metadata.progress.append(
                    ProgressLine(tool=event.parent_tool_name, content=event.line)
                )
            case Planned():
                metadata.plan = event.plan
            case Stepped():
                metadata.steps.append(event.step)

    def elapsed_ms(self) -> int:
        """The time since the turn began."""
        return round((time.monotonic() - self._start) * 1000)

    def content(self) -> str:
        """The answer so far."""
        return "".join(self._text)

    def metadata(self) -> Metadata:
        """The metadata so far."""
        thoughts = {"thinking": self._thinking, "plan_thinking": self._plan_thinking}
        return self._metadata.model_copy(
            update={k: "".join(v) or None for k, v in thoughts.items()}
        )
