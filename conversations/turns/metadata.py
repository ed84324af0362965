"""The metadata of an assistant's message. docs/api.md describes its JSON."""

from typing import Any

from django.utils.translation import gettext as _
from pydantic import Field

from agent.events import DataTable, Failure, Plan, Step, Usage, Write
from agent.questions import Cards
from agent.record import Record


class ProgressLine(Record):
    """A line of progress, as it was streamed."""

    tool: str
    content: str
    transient: bool | None = None


class Metadata(Record):
    """All that an answer has besides its text."""

    turn_id: str | None = None
    model: str = ""
    language: str | None = None
    thinking: str | None = None
    plan_thinking: str | None = None
    plan: Plan | None = None
    progress: list[ProgressLine] = []
    steps: list[Step] = []
    tables: list[DataTable] = Field(default=[], exclude=True)
    cards: Cards | None = Field(default=None, exclude=True)
    usage: Usage | None = None
    first_token_ms: int | None = None
    duration_ms: int | None = None
    error: Failure | None = None
    write: Write | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Metadata":
        """Read what `as_json` wrote."""
        return cls.model_validate(
            stored | {"cards": stored if "confirmationId" in stored else None}
        )

    def as_json(self) -> dict[str, Any]:
        """The stored form, in which the cards' fields stand beside the others."""
        tables = {"tables": [table.as_json() for table in self.tables]} if self.tables else {}
        return super().as_json() | tables | (self.cards.as_json() if self.cards else {})

    def with_write(self, write: Write | None) -> "Metadata":
        """A copy with `write`. Its error, if any, tells of the change and invites no retry."""
        error = self.error
        if write and error:
            note = _("The approved change was made.")
            error = Failure(code=error.code, message=f"{error.message} {note}", retryable=False)
        return self.model_copy(update={"write": write, "error": error})
