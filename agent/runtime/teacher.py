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

    def question_of(self, sql: str) -> str | None:
        """What it was verified for, if it was an example in this turn's advice."""


def mark_verified(teacher: Teacher, event: Event, emit: Emit) -> None:
    """Mark the table of a verified query or, if the model keeps it back, say so in a line.

    A model may copy an example that answers another question, so the mark names that question.
    """
    if isinstance(event, TableShown) and teacher.is_verified(event.table.query or ""):
        event.table.verified = True
        event.table.verified_for = teacher.question_of(event.table.query or "")
    elif isinstance(event, Stepped) and event.step.tool_name == "query":
        arguments = event.step.tool_input
        is_unseen = event.step.status == "done" and arguments.get("show") == "none"
        if is_unseen and teacher.is_verified(arguments["sql"]):
            line = _("Verified query")
            if question := teacher.question_of(arguments["sql"]):
                line = _("Verified for “%(question)s”") % {"question": question}
            emit(Progress(tool="query", content=line))
