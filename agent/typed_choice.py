"""A question that the user answered in words ("the second one") instead of with a click."""

from django.db.models import Model
from pydantic_ai import ToolFailed

from agent.questions import Paused
from agent.tools import Tool, tool


class TypedChoice:
    def __init__(self, superseded: Paused | None) -> None:
        self._paused = superseded if superseded and superseded.question.kind == "choice" else None
        self._offered = {c.id for c in self._paused.question.candidates} if self._paused else set()
        self.selected_id: str | None = None

    def notice(self, row: Model) -> None:
        """Count the first offered row that a tool resolves as the user's choice."""
        if (
            self._paused
            and self.selected_id is None
            and self._paused.question.candidate_model == row._meta.label_lower
            and str(row.pk) in self._offered
        ):
            self.selected_id = str(row.pk)

    def answers_for(self, tool: str) -> dict[str, str]:
        """What a new call of the tool that asked may take as settled."""
        if self._paused and self.selected_id and self._paused.question.tool == tool:
            return self._paused.asking_call.answers | {self._paused.key: self.selected_id}
        return {}

    def tools(self) -> list[Tool]:
        """Rows are chosen by id, but the options of `ctx.ask()` need a tool to be chosen with."""
        if not self._paused or self._paused.question.candidate_model:
            return []

        @tool
        def choose_option(option_id: str) -> str:
            """Record the option that the user's message picks, then call the asking tool again."""
            if option_id not in self._offered:
                raise ToolFailed("That option was not offered.")
            self.selected_id = option_id
            return "Recorded."

        return [choose_option]
