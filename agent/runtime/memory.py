"""What a turn keeps for the model to see in later turns."""

from dataclasses import dataclass, field
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ToolReturnPart,
)

from agent.events import Write
from agent.questions import ALL_OF_THEM, Cards, Pause
from agent.record import storable


@dataclass
class Memory:
    """One turn's model responses and tool results, current at every moment."""

    messages: list[ModelMessage]
    # How much of the answer those messages account for. The rest was cut off in mid-response.
    text_length: int = 0
    # What the model was told behind the user's words, such as the time.
    note: str = ""
    # The rows whose ids the model was given, each as `row_key` writes it.
    rows: list[str] = field(default_factory=list)
    # Set if the provider refused this turn, which must then never be sent again.
    refused: bool = False
    # Set if the provider refused the history: how many earlier turns may still be sent.
    reach: int | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Memory":
        """Read what `as_json` wrote."""
        messages = ModelMessagesTypeAdapter.validate_python(stored.get("messages", []))
        fields = {name: stored[name] for name in _PLAIN_FIELDS if name in stored}
        return cls(messages, stored.get("textLength", 0), **fields)

    def as_json(self) -> dict[str, Any]:
        """The form in which it is stored, with the messages in Pydantic AI's own format."""
        messages = ModelMessagesTypeAdapter.dump_python(self.messages, mode="json")
        fields = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        return {"messages": storable(messages), "textLength": self.text_length, **fields}

    def add_result(self, tool: str, call_id: str, output: str, *, failed: bool = False) -> None:
        """Keep a call's result."""
        result = ToolReturnPart(tool, output, call_id, outcome="failed" if failed else "success")
        self.messages.append(ModelRequest([result]))

    def close_waiting_calls(self, pause: Pause) -> None:
        """Give each paused call a result, since the user has typed instead of clicking a card.

        The model is told what the cards offered, and may use their ids from now on.
        """
        if model := pause.cards.candidate_model:
            self.rows += [f"{model}:{candidate.id}" for candidate in pause.cards.candidates]
        for call_id in pause.calls:
            note = "Not run: it was waiting for an earlier question."
            if call_id == pause.call_id:
                note = _what_was_offered(pause.cards)
            self.add_result(pause.cards.tool, call_id, note)


_PLAIN_FIELDS = ("note", "rows", "refused", "reach")


def _what_was_offered(cards: Cards) -> str:
    if cards.kind == "approval":
        return (
            f"Not run: the user did not click Approve on “{cards.question}”. Words approve "
            "nothing; if the user wants the change, call the tool again to show a new card."
        )
    offered = "\n".join(
        f"{number}. {candidate.label} {candidate.description} (ID: {candidate.id})"
        for number, candidate in enumerate(cards.candidates, 1)
    )
    how = "call the tool again with its ID" if cards.candidate_model else "call choose_option"
    if cards.candidate_model and cards.candidates[-1].id == ALL_OF_THEM:
        how += f". For all of them, call choose_option with {ALL_OF_THEM}, then the tool as before"
    shown = min(len(cards.candidates), cards.total)
    return (
        f"Not run: the user was shown {shown} of {cards.total} options and "
        f"replied in words. If the reply clearly picks one, {how}.\n{offered}"
    )


@dataclass(frozen=True)
class PastTurn:
    """An earlier turn of the conversation. One that was stopped or failed is not `finished`."""

    text: str
    memory: Memory
    answer: str = ""
    selected_id: str | None = None
    write: Write | None = None
    finished: bool = True
