"""What the loop needs of anything that the model can call."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from pydantic_ai import ToolDefinition

from agent.threads import thread_context
from agent.tools.call_context import CallContext

R = TypeVar("R")


class BaseTool(ABC):
    """A function, or one tool of a toolset.

    One that `writes` runs only after an approval. One that is not `project_code` works on
    querysets that were built in the request, or outside the project altogether.
    """

    name: str
    writes = False
    project_code = True
    # Whether a database transaction can undo what it does.
    transactional = True
    # Calls of it that the system prompt shows.
    examples = ""

    @property
    def title(self) -> str:
        """Its name in the user's words."""
        return self.name.replace("_", " ")

    @property
    def read_only(self) -> bool:
        """Whether no call of it can lead to a change."""
        return not self.writes

    @property
    def approval_template(self) -> str | None:
        """The text of its approval card, which may name arguments in braces."""
        return None

    @property
    @abstractmethod
    def definition(self) -> ToolDefinition:
        """What the model is told about it."""

    @abstractmethod
    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's arguments as Python values. Raises ToolFailed."""

    @abstractmethod
    def invoke(self, ctx: CallContext, values: dict[str, Any]) -> Any:
        """Do its work, on a thread that may use the ORM."""

    def defaults(self) -> dict[str, Any]:
        """The values of the arguments that may be left out."""
        return {}


def wait_for(function: Callable[[], Awaitable[R]]) -> R:
    """Run a project's async code from a tool thread, to which its ORM calls come back."""
    enter = thread_context.get()

    async def in_context() -> R:
        with (enter or nullcontext)():
            return await function()

    # A thread's state must not be set on the server's event loop, which serves every tenant.
    return async_to_sync(in_context, force_new_loop=enter is not None)()
