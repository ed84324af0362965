"""Cards that pause a tool call, and what is kept so that any process can continue it."""

import secrets
import uuid
from datetime import datetime, timedelta
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field, field_validator

from agent.record import Record, storable

MAX_CANDIDATES = 8
APPROVAL_LIFETIME = timedelta(hours=1)
# The id of the card that stands for all namesakes together.
ALL_OF_THEM = "*"
# Among a query's answers, this makes even a name in a plain list stand for one row.
LISTED_NAMES = "listed names"
ROWS_IN_TEXT = 10


class Candidate(Record):
    """One card that the user can pick."""

    id: str
    label: str
    description: str = ""

    @field_validator("*", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> Any:
        return storable(str(value))


class Detail(Record):
    """One argument of a change that awaits approval. `title` is its name in the user's words."""

    name: str
    title: str | None = None
    value: str


class FieldChange(Record):
    """One field of one row, as text. A new row has no `old`."""

    name: str
    old: str | None = None
    new: str

    def __str__(self) -> str:
        before = "" if self.old is None else f"{self.old or '—'} → "
        return f"{self.name}: {before}{self.new or '—'}"


class RowChange(Record):
    """A row that a change touches, named so that its namesakes differ."""

    label: str
    link: str | None = None
    fields: list[FieldChange] = []

    def __str__(self) -> str:
        return " · ".join([self.label, *map(str, self.fields)])


class Effect(Record):
    """What approving does to a table: every row, and what a delete takes with them.

    An import has only the first of its `total` rows, and `notes` on those that it leaves out.
    """

    action: Literal["add", "change", "delete", "action"]
    rows: list[RowChange]
    also_deleted: list[str] = []
    total: int | None = None
    notes: list[str] | None = None

    def lines(self) -> list[str]:
        """The first rows and all that goes with them, for a client that shows only text."""
        lines = [f"- {row}" for row in self.rows[:ROWS_IN_TEXT]]
        if more := (self.total or len(self.rows)) - len(lines):
            lines.append("- " + _("and %(count)d more") % {"count": more})
        if self.also_deleted:
            lines.append(
                "- " + _("Also deleted: %(rows)s") % {"rows": ", ".join(self.also_deleted)}
            )
        return lines + [f"- {note}" for note in self.notes or ()]


class Cards(Record):
    """A question to the user, with the candidates that answer it.

    For a choice between rows, `query` is what was typed. `match` tells whether the rows are
    namesakes, which share `name`, or only resemble it.
    """

    kind: Literal["choice", "approval"] = "choice"
    candidates: list[Candidate]
    total: int
    question: str
    tool: str
    query: str | None = None
    candidate_model: str | None = None
    match: Literal["namesakes", "loose"] | None = None
    name: str | None = None
    details: list[Detail] | None = None
    effect: Effect | None = None
    # On an approval: that it cannot be undone, in the user's words.
    warning: str | None = None
    expires_at: datetime | None = None
    confirmation_id: str = Field(default_factory=lambda: str(uuid.uuid4()))

    @classmethod
    def approval(
        cls, tool: str, question: str, details: list[Detail], effect: Effect | None = None
    ) -> "Cards":
        """Approve and Reject, with ids that no other question has."""
        token = secrets.token_hex(8)
        return cls(
            kind="approval",
            question=storable(question),
            candidates=[
                Candidate(id=f"approve-{token}", label=_("Approve")),
                Candidate(id=f"reject-{token}", label=_("Reject")),
            ],
            total=2,
            tool=tool,
            details=details,
            effect=effect,
            expires_at=timezone.now() + APPROVAL_LIFETIME,
        )

    def statement(self) -> str:
        """The question with the rows that it would change."""
        return "\n".join([self.question, *(self.effect.lines() if self.effect else [])])

    def as_text(self) -> str:
        """The statement and the numbered candidates, for a client that draws no cards."""
        options = [
            f"{number}. {' · '.join(filter(None, [c.label, c.description]))} (ID: {c.id})"
            for number, c in enumerate(self.candidates, 1)
        ]
        return "\n".join([self.statement(), *filter(None, [self.warning]), *options])


class RowStamp(Record):
    """A row as it was when an approval card showed it. A deleted row has no digest."""

    model: str
    pk: str
    digest: str
    database: str | None = None


class CallState(Record):
    """What is settled about one tool call.

    `answers` has the id that was picked for each of its questions. The other fields are for an
    approval: what its card showed, so that a change since then is noticed, and the user's verdict.
    """

    answers: dict[str, str] = {}
    stamps: list[RowStamp] = []
    also_saved: list[RowStamp] = []
    arguments: dict[str, Any] = {}
    values_digest: str | None = None
    undoable: bool = False
    approved: bool | None = None
    # The JSON of a DataTable with every row, where the card shows only the first.
    all_rows: dict[str, Any] | None = None


class Pause(Record):
    """Tool calls that wait for the user.

    The call `call_id` has shown `cards`, and finds the user's choice under `key` in its answers.
    """

    cards: Cards = Field(alias="question")
    call_id: str
    key: str
    calls: dict[str, CallState]

    @property
    def asking_call(self) -> CallState:
        """What is settled about the call that asked."""
        return self.calls[self.call_id]

    def answered(self, selected_id: str) -> dict[str, CallState]:
        """The waiting calls, once the user has picked `selected_id`."""
        calls = self.model_copy(deep=True).calls
        if self.cards.kind == "approval":
            calls[self.call_id].approved = selected_id == self.cards.candidates[0].id
        else:
            calls[self.call_id].answers[self.key] = selected_id
        return calls


class Paused(BaseException):
    """Unwinds a tool to ask the user. Not an Exception, so a tool's own handlers let it pass."""

    def __init__(self, pause: Pause) -> None:
        self.pause = pause
