"""What a turn keeps for later turns, and how that becomes a history that providers accept."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from agent.events import Write
from agent.questions import Paused
from agent.record import storable

UNFINISHED = "This call did not finish, so it has no result."


class Transcript:
    """One turn's model responses and tool results, current at every moment."""

    def __init__(self) -> None:
        self.messages: list[ModelMessage] = []
        self.text_length = 0
        self.has_response = False
        self._calls: dict[str, ToolCallPart] = {}
        self._answered: set[str] = set()

    def expect(self, response: ModelResponse) -> None:
        self._calls = {call.tool_call_id: call for call in response.tool_calls}
        self._answered = set()

    def add_response(self, response: ModelResponse, text_length: int) -> None:
        self.messages.append(response)
        self.text_length = text_length
        self.has_response = True
        self.expect(response)

    def add_result(self, tool: str, call_id: str, output: str, *, failed: bool = False) -> None:
        self._add(ToolReturnPart(tool, output, call_id, outcome="failed" if failed else "success"))

    def add_refusals(self, request: ModelMessage) -> None:
        """Keep the results that the library gave by itself, to unknown tools or bad arguments."""
        for part in request.parts:
            if isinstance(part, ToolReturnPart) and part.tool_call_id in self._unanswered():
                self.add_result(
                    part.tool_name, part.tool_call_id, part.model_response_str(), failed=True
                )

    def add_unanswered(self, paused: Paused) -> None:
        """Tell the model what was on offer when the user typed something else."""
        for call_id in paused.calls:
            note = "Not run: it was waiting for an earlier question."
            if call_id == paused.call_id:
                note = _what_was_offered(paused)
            self.add_result(paused.question.tool, call_id, note)

    def _unanswered(self) -> set[str]:
        return self._calls.keys() - self._answered

    def _add(self, result: ToolReturnPart) -> None:
        self._answered.add(result.tool_call_id)
        self.messages.append(ModelRequest([result]))

    def arguments(self, call_id: str) -> dict[str, Any]:
        arguments: dict[str, Any] = storable(self._calls[call_id].args_as_dict())
        return arguments

    def as_json(self) -> dict[str, Any]:
        messages = ModelMessagesTypeAdapter.dump_python(self.messages, mode="json")
        return {"messages": storable(messages), "textLength": self.text_length}


def _what_was_offered(paused: Paused) -> str:
    question = paused.question
    if question.kind == "approval":
        return (
            f"Not run: the user did not click Approve on “{question.question}”. Words approve "
            "nothing; if the user wants the change, call the tool again to show a new card."
        )
    offered = "\n".join(
        f"{number}. {candidate.label} {candidate.description} (ID: {candidate.id})"
        for number, candidate in enumerate(question.candidates, 1)
    )
    how = "call the tool again with its ID" if question.candidate_model else "call choose_option"
    return (
        f"Not run: the user was shown {len(question.candidates)} of {question.total} options and "
        f"replied in words. If the reply clearly picks one, {how}.\n{offered}"
    )


@dataclass
class PastTurn:
    prompt: str
    answer: str = ""
    transcript: dict[str, Any] = field(default_factory=dict)
    write: Write | None = None

    def messages(self) -> list[ModelMessage]:
        messages = ModelMessagesTypeAdapter.validate_python(self.transcript.get("messages", []))
        if self.write:
            # It was committed with the change, so it is there even if the worker then died.
            result = ToolReturnPart(self.write.tool, self.write.output, self.write.call_id)
            messages.insert(0, ModelRequest([result]))
        if partial := self.answer[self.transcript.get("textLength", 0) :].strip():
            messages.append(ModelResponse([TextPart(partial)]))
        return messages


def selection_prompt(selected_id: str | None, text: str) -> str:
    return f"(用户选择了ID为 {selected_id} 的选项) {text}" if selected_id else text


def build_history(
    turns: Sequence[PastTurn], current: Sequence[ModelMessage], pending: Collection[str]
) -> tuple[list[ModelMessage], list[str]]:
    """The past as messages, and the prompts at its end that no response has followed yet.

    A result may be stored turns after its call, or never. Here each one stands right behind its
    call; only the `pending` calls of the last response are left open.
    """
    history: list[ModelMessage] = []
    prompts: list[str] = []
    calls: list[ToolCallPart] = []
    results: dict[str, ToolReturnPart] = {}

    def settle(leave_open: Collection[str] = ()) -> None:
        parts = [
            replace(results[c.tool_call_id], tool_name=c.tool_name)
            if c.tool_call_id in results
            else ToolReturnPart(c.tool_name, UNFINISHED, c.tool_call_id, outcome="failed")
            for c in calls
            if c.tool_call_id not in leave_open
        ]
        if parts:
            history.append(ModelRequest(parts))

    for prompt, messages in [*((turn.prompt, turn.messages()) for turn in turns), (None, current)]:
        prompts += [prompt] if prompt else []
        for message in messages:
            if isinstance(message, ModelRequest):
                results |= {
                    p.tool_call_id: p for p in message.parts if isinstance(p, ToolReturnPart)
                }
                continue
            settle()
            if prompts:
                history.append(ModelRequest([UserPromptPart("\n\n".join(prompts))]))
            history.append(message)
            prompts, calls, results = [], message.tool_calls, {}
    settle(leave_open=pending)
    return history, prompts
