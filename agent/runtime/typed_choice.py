"""A question that the user answered in words ("the second one") instead of with a click."""

from collections.abc import Iterable
from contextlib import suppress

from django.db.models import Model
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from pydantic_ai.messages import ToolCallPart

from agent.questions import ALL_OF_THEM, Pause
from agent.tools.base import BaseTool
from agent.tools.function import BuiltInTool


class TypedChoice:
    """Works out, from what the model does next, which card the user's words meant."""

    def __init__(self, superseded: Pause | None) -> None:
        self._pause = superseded if superseded and superseded.cards.kind == "choice" else None
        self._offered = {c.id for c in self._pause.cards.candidates} if self._pause else set()
        self._looked_up: set[str] = set()
        self._option: str | None = None

    @property
    def selected_id(self) -> str | None:
        """The option that the model named, or the one offered row that it went on with."""
        only_row = next(iter(self._looked_up)) if len(self._looked_up) == 1 else None
        return self._option or only_row

    def notice(self, rows: Iterable[Model]) -> None:
        """Note the offered ones among the rows that a call has named."""
        model = self._pause.cards.candidate_model if self._pause else None
        keys = {str(row.pk) for row in rows if row._meta.label_lower == model}
        self._looked_up |= keys & self._offered

    def read_ahead(self, calls: Iterable[ToolCallPart]) -> None:
        """Take an option that is named in the same response as the call that needs it."""
        for call in calls:
            if call.tool_name == self.choose_option.__name__:
                with suppress(ToolFailed):  # the call itself will say so
                    self.choose_option(str(call.args_as_dict().get("option_id")))

    def answers_for(self, tool: str) -> dict[str, str]:
        """What a new call of the tool that asked may take as settled."""
        if self._pause and self._option and self._pause.cards.tool == tool:
            return self._pause.asking_call.answers | {self._pause.key: self._option}
        return {}

    def tools(self) -> list[BaseTool]:
        """Rows are chosen by id, but any other option needs a tool to be chosen with."""
        if not self._pause or (
            self._pause.cards.candidate_model and ALL_OF_THEM not in self._offered
        ):
            return []
        return [BuiltInTool(self.choose_option, title=_("Note the choice"))]

    def choose_option(self, option_id: str) -> str:
        """Record the option that the user's message picks, then call the asking tool again."""
        if option_id not in self._offered:
            raise ToolFailed("That option was not offered.")
        self._option = option_id
        return "Recorded."
