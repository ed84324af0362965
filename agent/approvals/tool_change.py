"""A call of a function, or of a toolset's tool, that was declared as a write."""

from collections import Counter
from typing import Any

from django.db.models import Model
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.approvals.change import Change, Preview
from agent.questions import Detail
from agent.tools.arguments import Reference, RowFinder, with_rows
from agent.tools.base import BaseTool
from agent.tools.call_context import CallContext
from agent.tools.output import as_output, as_plain


class ToolChange(Change):
    """Shows every argument, and then calls the tool with those very arguments."""

    def __init__(
        self, tool: BaseTool, ctx: CallContext, values: dict[str, Any], finder: RowFinder
    ) -> None:
        self.transactional = self.needs_admin_history = tool.transactional
        self._tool = tool
        self._ctx = ctx
        self._given = values
        self._finder = finder
        self._values: dict[str, Any] = {}
        self._names: dict[Model, str] = {}

    def preview(self) -> Preview:
        """The approval text and the arguments, with each row told from its namesakes."""
        given = self._as_approved()
        defaults = {n: value for n, value in self._tool.defaults().items() if n not in given}
        self._values = with_rows(given | defaults, self._find)
        shown = {name: self._display(value) for name, value in self._values.items()}
        template = self._tool.approval_template
        return Preview(
            template.format(**shown)
            if template
            else _("Run %(tool)s?") % {"tool": self._tool.title},
            rows=list(self._names),
            details=[
                Detail(name=name, title=self._title(name), value=value)
                for name, value in shown.items()
            ],
        )

    def apply(self) -> Any:
        """Call the tool."""
        return self._tool.invoke(self._ctx, self._values)

    def _as_approved(self) -> dict[str, Any]:
        """The arguments that the card showed. Validating anew may generate other defaults."""
        state, values = self._ctx.state, self._given
        if not state.approved:
            state.arguments = as_plain(values)
        elif as_plain(values) != state.arguments:
            values = self._tool.validate(state.arguments)
            if as_plain(values) != state.arguments:
                raise ToolFailed("The arguments are no longer those approved. Nothing was changed.")
        return values

    def _find(self, reference: Reference, key: str) -> Model:
        row = self._finder.find(self._ctx, reference, key)
        self._names[row] = self._finder.name(reference, row)
        return row

    def _display(self, value: Any) -> str:
        if isinstance(value, Model) and value in self._names:
            return self._names[value]
        if isinstance(value, list | tuple) and any(isinstance(item, Model) for item in value):
            return ", ".join(map(self._display, value))
        text = as_output(value)
        # Dates, decimals and enums are JSON strings; their quotes are no part of the value.
        return text if isinstance(value, str) else text.strip('"')

    def _title(self, name: str) -> str:
        """A parameter in the user's words: its model's name, unless another shares that."""
        value = self._values[name]
        if isinstance(value, Model) and Counter(map(type, self._values.values()))[type(value)] == 1:
            return str(value._meta.verbose_name)
        return _(name)
