"""From the `inputs` of `run_action` to what the page would post for them."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.questions import Detail
from agent.tables.editor import Posted
from agent.writes.differences import as_text
from agent.writes.target import Target
from agent.writes.values import Values

POSTED = "inputs"


class Inputs:
    """The fields of a table's action form. May pause the call to ask about a name."""

    def __init__(self, target: Target) -> None:
        self._target, self._boxes = target, target.editor.action_inputs()
        shown = {name: box.field for name, box in self._boxes.items() if not box.is_hidden}
        self._reader = Values(target, shown)

    def posted(self, given: Mapping[str, Any]) -> Posted:
        """Those left out take their initial values. After the click, all are as on the card."""
        state = self._target.ctx.state
        if not state.approved:
            if given and not self._reader.fields:
                raise ToolFailed(f"The actions of {self._target.table.name} take no inputs.")
            assignments = [(name, self._literal(name, value)) for name, value in given.items()]
            values = {name: box.initial for name, box in self._boxes.items()}
            values |= self._reader.read(assignments, [None])[0]
            state.arguments[POSTED] = {
                key: texts
                for name, box in self._boxes.items()
                for key, texts in _spelled(name, box.field.widget, _typed(box.field, values[name]))
            }
        posted: Posted = state.arguments.get(POSTED, {})
        return posted

    def details(self, cleaned: Mapping[str, Any]) -> list[Detail]:
        """For the card: every input, even an empty one."""
        details = []
        for name, field in self._reader.fields.items():
            value = cleaned.get(name)
            value = list(value) if isinstance(value, QuerySet) else value
            text = as_text(field, value, self._reader.relations.get(name))
            details.append(Detail(name=name, title=str(self._boxes[name].label), value=text or "—"))
        return details

    def _literal(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            raise ToolFailed(f"The input {name} takes a text, a number or a list.")
        if not isinstance(value, list):
            return exp.convert(value)
        if self._reader.field_name(name) in self._reader.relations:
            return exp.convert(tuple(value))
        return exp.convert(",".join(map(str, value)))


def _typed(field: forms.Field, value: Any) -> Any:
    if isinstance(value, datetime) and timezone.is_aware(value):
        return timezone.localtime(value)
    return field.prepare_value(value) if isinstance(field, forms.ModelChoiceField) else value


def _spelled(name: str, widget: Any, value: Any) -> Iterator[tuple[str, list[str]]]:
    if isinstance(widget, forms.MultiWidget):
        parts: Any = value if isinstance(value, list) else widget.decompress(value)
        for suffix, inner, part in zip(widget.widgets_names, widget.widgets, parts, strict=False):  # type: ignore[attr-defined]
            yield from _spelled(name + suffix, inner, part)
    elif isinstance(widget, forms.CheckboxInput):
        yield from [(name, ["on"])] if value else []
    elif isinstance(value, list | tuple):
        yield name, list(map(str, value))
    else:
        yield name, ["" if value is None else str(value)]
