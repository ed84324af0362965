"""Everything a turn reports while it works."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, JsonValue

from agent.record import Record

ColumnKind = Literal["text", "number", "date", "month", "year", "datetime", "duration", "boolean"]


class DataTable(Record):
    """Figures that go from the database to the user, without the model retyping them."""

    caption: str
    # The lines of "How this was worked out", if the caption leaves anything unsaid.
    details: list[str] | None = None
    columns: list[str]
    rows: list[list[JsonValue]]
    total: int
    # True if long values were cut short. A query's download has them whole.
    clipped: bool | None = None
    chart: Literal["bar", "line"] | None = None
    # For each row, the address of its record, or None.
    links: list[str | None] = []
    # For each column, how its values sort and align.
    kinds: list[ColumnKind] = []
    # For each column, the labels of its choices from the lowest to the highest, if it has any.
    orders: list[list[str]] | None = None
    # What a download runs again: the query, the rows that its names were settled on, and the time
    # that "today" and "last month" were counted from.
    query: str | None = None
    answers: dict[str, str] = {}
    asked_at: str | None = None
    # True if staff have verified the query; and for which question, if the user may be told.
    verified: bool | None = None
    verified_for: str | None = None
    # Where its Markdown stands in the answer's text, in characters.
    span: tuple[int, int] = (0, 0)

    def as_json(self) -> dict[str, Any]:
        """The table as clients get it, with `chart` even if there is none."""
        return super().as_json() | {"chart": self.chart}


class Text(Record):
    """The next piece of the answer or, with `replace`, all of it so far and the tables in it."""

    type: Literal["text"] = "text"
    content: str
    replace: bool = False
    tables: list[DataTable] | None = None


class TableShown(Record):
    """A table joins the answer. `content` is its Markdown, which is the answer's next piece."""

    type: Literal["shown"] = "shown"
    content: str
    table: DataTable


class Thinking(Record):
    """The next piece of the model's reasoning."""

    type: Literal["thinking"] = "thinking"
    content: str


class PlanThinking(Record):
    """The next piece of the reasoning behind the plan."""

    type: Literal["plan_thinking"] = "plan_thinking"
    content: str


class Progress(Record):
    """A line that tells the user what is going on, such as a tool's `ctx.notify()`."""

    type: Literal["progress"] = "progress"
    tool: str
    content: str
    # True if it explains a wait, and so holds only until the next event.
    transient: bool | None = None


class PlanStep(Record):
    """One tool that the model means to call. `title` is its name in the user's words."""

    step: int
    action: str
    reason: str = ""
    title: str | None = None


class Plan(Record):
    """The tools that the model means to call."""

    steps: list[PlanStep]
    summary: str


class Planned(Record):
    """The model has made its plan."""

    type: Literal["planned"] = "planned"
    plan: Plan


class Step(Record):
    """A tool call that finished or was refused. `unmatched` is a name that fitted no row."""

    step_number: int
    tool_name: str
    title: str | None = None
    tool_input: dict[str, Any]
    tool_output: str
    duration_ms: int
    status: Literal["done", "error"]
    unmatched: str | None = None
    sub_steps: list["Step"] = []


class Stepped(Record):
    """The assistant finished a tool call."""

    type: Literal["stepped"] = "stepped"
    step: Step


class SubStepped(Record):
    """A sub-agent finished a tool call. `line` says so in the user's words."""

    type: Literal["sub_stepped"] = "sub_stepped"
    parent_tool_name: str
    sub_agent_type: str
    step: Step
    line: str


class Usage(Record):
    """What a turn cost. `cached_tokens` are the input tokens that the provider had cached."""

    input_tokens: int = 0
    cached_tokens: int | None = None
    output_tokens: int = 0
    requests: int = 0
    # Only for budgets: an estimate for the requests that the provider gave no count of.
    uncounted_tokens: int = Field(default=0, exclude=True)


class Failure(Record):
    """Why a turn failed, in words for its user."""

    code: str
    message: str
    retryable: bool


class WrittenRow(Record):
    """A row that an approved change touched."""

    model: str
    pk: str
    label: str


class SavedRow(Record):
    """A digest of the values that a change left in a row, and the old ones as JSON."""

    pk: str
    digest: str
    old: dict[str, str] = {}


class UndoRecord(Record):
    """All that Undo needs of an INSERT or an UPDATE. It is for neither clients nor the model."""

    action: Literal["add", "change"]
    table: str
    choices: dict[str, str | None] = {}
    model: str
    database: str
    # Set if a translation was changed.
    language: str | None = None
    # Those that an UPDATE was given, or that an INSERT's digests stand for.
    fields: list[str]
    rows: list[SavedRow]


class Write(Record):
    """An approved change that was made. `undoes` and `undone_by` are the ids of turns."""

    tool: str
    call_id: str
    description: str
    output: str
    rows: list[WrittenRow] | None = None
    undoable: bool | None = None
    undoes: str | None = None
    undone_by: str | None = None
    undo_record: UndoRecord | None = Field(default=None, exclude=True, repr=False)


class Wrote(Record):
    """An approved change is committed."""

    type: Literal["wrote"] = "wrote"
    write: Write


Event = (
    Wrote | Text | TableShown | Thinking | PlanThinking | Progress | Planned | Stepped | SubStepped
)
Emit = Callable[[Event], None]
