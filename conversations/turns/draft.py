"""The assistant's message while it is being written."""

import time
from collections import defaultdict
from typing import Any

from agent.events import Event, Planned, PlanThinking, Progress, Stepped, SubStepped, Text, Thinking


class Draft:
    def __init__(self, metadata: dict[str, Any]) -> None:
        self.text_changes = 0
        self.metadata_changes = 0
        self._start = time.monotonic()
        self._fields = dict(metadata)
        self._text: list[str] = []
        self._thoughts: dict[str, list[str]] = defaultdict(list)
        self._lists: dict[str, list[Any]] = {"progress": [], "steps": []}

    def add(self, event: Event) -> None:
        if isinstance(event, Text | Thinking) and "firstTokenMs" not in self._fields:
            self._fields["firstTokenMs"] = self.elapsed_ms()
        if isinstance(event, Text):
            self._text.append(event.content)
            self.text_changes += 1
            return
        self.metadata_changes += 1
        match event:
            case Thinking():
                self._thoughts["thinking"].append(event.content)
            case PlanThinking():
                self._thoughts["planThinking"].append(event.content)
            case Progress():
                self._lists["progress"].append({"tool": event.tool, "content": event.content})
            case SubStepped():
                line = {"tool": event.parent_tool_name, "content": event.line}
                self._lists["progress"].append(line)
            case Planned():
                self._fields["plan"] = event.plan.as_json()
            case Stepped():
                self._lists["steps"].append(event.step.as_json())

    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._start) * 1000)

    def content(self) -> str:
        return "".join(self._text)

    def metadata(self) -> dict[str, Any]:
        thoughts = {name: "".join(pieces) for name, pieces in self._thoughts.items()}
        return self._fields | thoughts | {name: list(items) for name, items in self._lists.items()}
