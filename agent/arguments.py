"""A call's arguments, with names turned into rows."""

from typing import TYPE_CHECKING, Any

from django.db.models import Model

from agent.context import XiuxianAgentContext
from agent.output import as_output
from agent.record import storable

if TYPE_CHECKING:
    from agent.model_tool import ModelTool


class Reference:
    """What the model wrote for a parameter that is annotated with a ModelTool."""

    def __init__(self, source: "ModelTool[Any]", query: str) -> None:
        self.source = source
        self.query = query

    def __str__(self) -> str:
        return self.query


class Arguments:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values
        self._labels: dict[Model, str] = {}

    @property
    def rows(self) -> list[Model]:
        return list(self._labels)

    def resolve(self, ctx: XiuxianAgentContext) -> dict[str, Any]:
        return {name: self._resolve(ctx, name, value) for name, value in self._values.items()}

    def _resolve(self, ctx: XiuxianAgentContext, path: str, value: Any) -> Any:
        if isinstance(value, Reference):
            row = value.source.resolve(ctx, value.query, key=f"row:{path}")
            self._labels[row] = value.source.label(row)
            return row
        if isinstance(value, dict):
            return {key: self._resolve(ctx, f"{path}.{key}", item) for key, item in value.items()}
        if type(value) in (list, tuple):
            items = (self._resolve(ctx, f"{path}.{i}", item) for i, item in enumerate(value))
            return type(value)(items)
        return storable(value) if type(value) is str else value

    def display(self, value: Any) -> str:
        """A resolved argument as an approval card shows it."""
        if isinstance(value, Model) and value in self._labels:
            return self._labels[value]
        if isinstance(value, list | tuple) and any(isinstance(item, Model) for item in value):
            return ", ".join(map(self.display, value))
        text = as_output(value)
        # Dates, decimals and enums are JSON strings; their quotes are no part of the value.
        return text if isinstance(value, str) else text.strip('"')
