"""What a project's tool is given."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from django.http import HttpRequest

from agent.events import DataTable, Progress
from agent.questions import Candidate
from agent.tools.call_context import CallContext
from agent.tools.showing import data_table


class XiuxianAgentContext:
    """One tool call's request, and its ways to reach the user.

    `XiuxianAgentContext(request)` is enough to call a tool with no model; what the tool notifies
    and shows is then found in `reported`.
    """

    def __init__(self, request: HttpRequest, *, _call: CallContext | None = None) -> None:
        self._call = _call or CallContext(request)
        self.request = request
        self.user: Any = request.user
        self.topic_id = self._call.topic_id
        self.reported: list[Progress | DataTable] = self._call.reported

    def notify(self, line: object) -> None:
        """Show the user a line of progress, at once."""
        self._call.notify(line)

    def show(
        self,
        columns: Sequence[object],
        rows: Iterable[Sequence[Any]],
        *,
        caption: object = "",
        chart: Literal["bar", "line"] | None = None,
        links: Iterable[str | None] = (),
    ) -> None:
        """Put a table or a chart into the answer. The model does not see it."""
        self._call.show_table(data_table(columns, rows, caption, chart, links))

    def ask(self, question: object, options: Iterable[str | Candidate]) -> str:
        """Return the id of the option that the user picks.

        The tool stops here. After the click it runs again from its start, and this call returns.
        """
        return self._call.ask(question, options)


def public_context(call: CallContext) -> XiuxianAgentContext:
    """The part of a call that a project's code may use."""
    return XiuxianAgentContext(call.request, _call=call)
