"""Turns a conversation into messages that providers accept, within a budget."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from agent.runtime.memory import Memory, PastTurn
from agent.runtime.prompt import user_prompt
from agent.tools.output import clipped

UNFINISHED = "This call did not finish, so it has no result."
DROPPED = "[This result was dropped to save room. Call the tool again if it is needed.]"
SHORTEST_RESULT = 500


class _Entry(NamedTuple):
    prompt: str
    messages: list[ModelMessage]


class History:
    """The past turns and the current one, whose `memory` grows as it runs."""

    def __init__(
        self,
        past: Sequence[PastTurn],
        text: str,
        selected_id: str | None,
        memory: Memory,
        budget: int,
    ) -> None:
        self._text, self._selected_id, self._memory = text, selected_id, memory
        self._budget = budget
        # Follows the note, in this turn alone: later ones get advice on their own messages.
        self.advice = ""
        self.past = _still_sendable(past)
        texts = [*(turn.text for turn in self.past), text]
        self._entries = list(map(_entry, self.past, texts[1:]))
        # A click continues calls that were made before it, so it needs their turns.
        clicks = takewhile(lambda turn: turn.selected_id, reversed(self.past))
        self._needed = min(len(list(clicks)) + 1, len(self.past)) if selected_id else 0

    @property
    def last_typed(self) -> str:
        """The user's latest message that was no click on a card."""
        typed = (turn.text for turn in reversed(self.past) if not turn.selected_id)
        return next(typed, "") if self._selected_id else self._text

    def waiting_calls(self, call_ids: Iterable[str]) -> list[ToolCallPart]:
        """The calls with these ids in the latest response."""
        earlier = (message for entry in self._entries[::-1] for message in entry.messages[::-1])
        latest = next(message for message in earlier if isinstance(message, ModelResponse))
        return [call for call in latest.tool_calls if call.tool_call_id in set(call_ids)]

    def messages(self) -> list[ModelMessage]:
        """What to send now. Old tool results go first, then old turns, then newer results."""
        note = "\n".join(filter(None, [self._memory.note, self.advice]))
        prompt = user_prompt(self._text, self._selected_id, note)
        entries = [*self._entries, _Entry(prompt, self._memory.messages)]
        while True:
            messages, old = _in_order(entries), len(_in_order(entries[:-1]))
            if size_of(messages) > self._budget:
                _drop_results(messages, min(old, _latest_results(messages)), self._budget)
            if size_of(messages) <= self._budget:
                return messages
            if len(entries) == self._needed + 1:
                break
            del entries[0]
        _drop_results(messages, _latest_results(messages), self._budget)
        _clip_latest_results(messages, self._budget)
        return messages

    def shorten(self) -> bool:
        """Halve what is sent. False if it cannot get any shorter."""
        before = size_of(self.messages())
        self._budget = before // 2
        return size_of(self.messages()) < before

    def forget_past(self) -> int | None:
        """Send no earlier turn that can be spared. Returns how many stay, or None if all must."""
        spare = len(self._entries) - self._needed
        del self._entries[:spare]
        return self._needed if spare else None


def _still_sendable(past: Sequence[PastTurn]) -> list[PastTurn]:
    reaches = (turn.memory.reach for turn in past)
    starts = (at - reach for at, reach in enumerate(reaches) if reach is not None)
    return list(past[max([0, *starts]) :])


def _entry(turn: PastTurn, next_text: str) -> _Entry:
    messages = list(turn.memory.messages)
    if turn.write:
        # It was committed with the change, so it is there even if the worker then died.
        result = ToolReturnPart(turn.write.tool, turn.write.output, turn.write.call_id)
        messages.insert(0, ModelRequest([result]))
    if not turn.finished and (turn.memory.refused or not turn.answer or turn.text == next_text):
        # As if it had not been said; only the results that it gave to earlier calls stay.
        return _Entry("", list(takewhile(lambda m: isinstance(m, ModelRequest), messages)))
    if partial := turn.answer[turn.memory.text_length :].strip():
        messages.append(ModelResponse([TextPart(partial)]))
    return _Entry(user_prompt(turn.text, turn.selected_id, turn.memory.note), messages)


def _in_order(entries: Sequence[_Entry]) -> list[ModelMessage]:
    """A result may be stored turns after its call, or never. Here each is right behind its call."""
    history: list[ModelMessage] = []
    prompts: list[str] = []  # several, if the user clicked through several cards
    calls: list[ToolCallPart] = []
    results: dict[str, ToolReturnPart] = {}

    def settle() -> None:
        parts = [
            replace(results[c.tool_call_id], tool_name=c.tool_name)
            if c.tool_call_id in results
            else ToolReturnPart(c.tool_name, UNFINISHED, c.tool_call_id, outcome="failed")
            for c in calls
        ]
        history.extend([ModelRequest(parts)] if parts else [])
        history.extend([ModelRequest([UserPromptPart("\n\n".join(prompts))])] if prompts else [])

    for entry in entries:
        prompts += [entry.prompt] if entry.prompt else []
        for message in entry.messages:
            if isinstance(message, ModelResponse):
                settle()
                history.append(message)
                prompts, calls, results = [], message.tool_calls, {}
            else:
                results |= {result.tool_call_id: result for result in _results(message)}
    settle()
    return history


def size_of(messages: Sequence[ModelMessage]) -> int:
    """The characters of text, reasoning, arguments and results."""
    parts = (part for message in messages for part in message.parts)
    return sum(len(str(getattr(p, "content", None) or getattr(p, "args", ""))) for p in parts)


def _results(message: ModelMessage) -> list[ToolReturnPart]:
    return [part for part in message.parts if isinstance(part, ToolReturnPart)]


def _latest_results(messages: list[ModelMessage]) -> int:
    """Where the requests begin that the model has not responded to yet."""
    return max((at + 1 for at, m in enumerate(messages) if isinstance(m, ModelResponse)), default=0)


def _drop_results(messages: list[ModelMessage], before: int, budget: int) -> None:
    excess = size_of(messages) - budget
    for result in (result for message in messages[:before] for result in _results(message)):
        saved = len(str(result.content)) - len(DROPPED)
        if excess > 0 and saved > 0:
            result.content = DROPPED  # a copy, made by _in_order
            excess -= saved


def _clip_latest_results(messages: list[ModelMessage], budget: int) -> None:
    latest = [r for message in messages[_latest_results(messages) :] for r in _results(message)]
    excess = size_of(messages) - budget
    if latest and excess > 0:
        room = (sum(len(str(result.content)) for result in latest) - excess) // len(latest)
        for result in latest:
            result.content = clipped(str(result.content), max(room - len(DROPPED), SHORTEST_RESULT))
