"""Everything a run reports while it works."""

from collections.abc import Callable
from typing import Any, Literal

from agent.record import Record


class Text(Record):
    """The next piece of the answer or, with `replace`, the whole of it."""

    type: Literal["text"] = "text"
    content: str
    replace: bool = False


class Thinking(Record):
    type: Literal["thinking"] = "thinking"
    content: str


class PlanThinking(Record):
    type: Literal["plan_thinking"] = "plan_thinking"
    content: str


class Progress(Record):
    """A tool's `ctx.notify()` line."""

    type: Literal["progress"] = "progress"
    tool: str
    content: str


class PlanStep(Record):
    step: int
    action: str
    reason: str = ""


class Plan(Record):
    steps: list[PlanStep]
    summary: str


class Planned(Record):
    type: Literal["planned"] = "planned"
    plan: Plan


class Step(Record):
    """A finished tool call."""

    step_number: int
    tool_name: str
    tool_input: dict[str, Any]
    tool_output: str
    duration_ms: int
    status: Literal["done", "error"]
    sub_steps: list["Step"] = []


class Stepped(Record):
    type: Literal["stepped"] = "stepped"
    step: Step


class SubStepped(Record):
    """A sub-agent finished a tool call."""

    type: Literal["sub_stepped"] = "sub_stepped"
    parent_tool_name: str
    sub_agent_type: str
    step: Step

    @property
    def line(self) -> str:
        return f"{self.sub_agent_type}: {self.step.tool_name}"


class Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0


class Failure(Record):
    code: str
    message: str
    retryable: bool


class Write(Record):
    """An approved change that was made."""

    tool: str
    call_id: str
    description: str
    output: str


Event = Text | Thinking | PlanThinking | Progress | Planned | Stepped | SubStepped
Emit = Callable[[Event], None]
