"""The one shape of everything that needs an approval."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Model
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.events import DataTable, UndoRecord
from agent.questions import Detail, Effect


@dataclass(frozen=True)
class Preview:
    """What an approval card shows. The approval holds only while `rows` stay as they are."""

    question: str
    rows: list[Model] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    effect: Effect | None = None
    # The values that it will write, in no user's language. They too must stay as they are.
    new_values: Any = None
    # Other rows that it saves. They are locked with `rows`, and may have changed since the card.
    also_saved: list[Model] = field(default_factory=list)
    # For a download, if `effect` has only the first rows.
    all_rows: DataTable | None = None
    # Whether `apply` can leave an `undo_record`.
    undoable: bool = False


class Refused(ToolFailed):
    """`message` is for the model, and `reason` says the same to a user where there is none."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def record_changed() -> ToolFailed:
    """For an approved change whose rows are no longer as its card showed them."""
    return ToolFailed(_("The record has changed since, so nothing was done."))


class Change(ABC):
    """Something that is done only after the user has seen it and clicked Approve.

    A tool offers one by returning it. After the click the tool is called again, perhaps in another
    process, and `preview` and `apply` then run in one transaction with the shown rows locked.
    """

    # Whether a database transaction can undo it.
    transactional = True
    # False if `apply` writes the admin's history by itself.
    needs_admin_history = True
    # What `apply` has kept, if the card promised an Undo.
    undo_record: UndoRecord | None = None

    @abstractmethod
    def preview(self) -> Preview:
        """Read and validate all that it needs, changing nothing. Raises ToolFailed."""

    @abstractmethod
    def apply(self) -> Any:
        """Make the change that `preview` last described, and return what the model is told."""
