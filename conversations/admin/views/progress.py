"""A running turn's events, rendered for an open transcript."""

from typing import Any

from django.template.loader import render_to_string

from agent.events import Planned, PlanThinking, Progress, Stepped, TableShown, Text, Thinking
from conversations.admin.views.steps import step_context
from conversations.rendering.answers import AnswerStream
from conversations.turns.events import Entry

Parts = dict[str, Any]


class TurnProgress:
    """Gives only what is new, so the bytes sent stay in proportion to the length of the turn."""

    def __init__(self) -> None:
        # The stored answer will bring the links that this reviewer may open.
        self._answer = AnswerStream(show_query=True, show_links=False)

    def parts(self, entries: list[Entry]) -> Parts:
        """What these entries add to each part of the message, by the names in transcript.js."""
        parts: Parts = {}
        for _seq, _time, event in entries:
            match event:
                case Text() | TableShown():
                    self._add_to_answer(parts, event)
                case Thinking():
                    _append(parts, "thinking", event.content)
                case PlanThinking():
                    _append(parts, "planThinking", event.content)
                case Progress():
                    parts.setdefault("progress", []).append(event.content)
                case Planned():
                    _append(parts, "plan", _html("plan", event.plan.as_json()))
                case Stepped():
                    _append(parts, "steps", _html("step", step_context(event.step.as_json())))
        return parts

    def _add_to_answer(self, parts: Parts, event: Text | TableShown) -> None:
        if isinstance(event, Text) and event.replace:
            parts.pop("answer", None)
            parts["replace"] = True
        if update := self._answer.add(event):
            settled = parts.get("answer", {}).get("settled", "") + update["settled"]
            parts["answer"] = {"settled": settled, "tail": update["tail"]}
            parts.pop("text", None)  # the new tail has it
        else:
            _append(parts, "text", event.content)


def _append(parts: Parts, name: str, text: str) -> None:
    parts[name] = parts.get(name, "") + text


def _html(name: str, value: dict[str, Any]) -> str:
    return render_to_string(f"admin/conversations/{name}.html", {name: value})
