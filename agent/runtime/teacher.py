"""What a turn may learn from the site's staff. The app that stores their lessons provides it."""

from typing import Protocol

from django.utils.translation import gettext as _

from agent.events import Emit, Event, Progress, Stepped, TableShown


class Teacher(Protocol):
    """The lessons that one user may be given."""

    async def advice(self, message: str) -> str:
        """What the model is told behind this message, or nothing."""

    def is_verified(self, sql: str) -> bool:
        """Whether staff have verified this query."""


def mark_verified(teacher: Teacher, event: Event, emit: Emit) -> None:
    """Mark the table of a verified query or, if the model keeps it back, say so in a line."""
    if isinstance(event, TableShown) and teacher.is_verified(event.table.query or ""):
        event.table.verified = True
    elif isinstance(event, Stepped) and event.step.tool_name == "query":
        arguments = event.step.tool_input
        is_unseen = event.step.status == "done" and arguments.get("show") == "none"
        if is_unseen and teacher.is_verified(arguments["sql"]):
            emit(Progress(tool="query", content=_("Verified query")))
