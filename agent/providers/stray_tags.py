"""Catches the markup of open models that a badly set up server leaves in the answer's text."""

import re
from collections.abc import Collection

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart

from agent.providers.failures import CALL_AS_TEXT
from agent.providers.relay import Listener, Relay

# The id of reasoning that was taken out of the answer.
TAKEN_BACK = "taken_back"
THINKING_START, THINKING_END = "<think>", "</think>"
CALL_TAGS = (
    "<tool_call>",
    "<function=",
    "<|tool_call",
    "<|python_tag|>",
    "<minimax:tool_call>",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
)
LONGEST_CALL = 20_000
QUOTES = tuple("`\"'“‘「")
# How a call in plain JSON may begin, with its white space taken out.
JSON_CALL_STARTS = [
    fence + bracket + '{{"name":"{tool}","' + key + '":'
    for fence in ("", "```", "```json")
    for bracket in ("", "[")
    for key in ("arguments", "parameters")
]
_TAGS = (THINKING_END, *CALL_TAGS)
_TAG = re.compile("|".join(map(re.escape, _TAGS)))
_BEGINNINGS = sorted({tag[:length] for tag in _TAGS for length in range(1, len(tag))})
_UNFINISHED_TAG = re.compile(rf"(?:{'|'.join(map(re.escape, _BEGINNINGS))})\Z")


class StrayTagRelay(Relay):
    """Takes back reasoning that had no opening tag, and keeps a tool call from being shown.

    A tag in quotes or in a code block is only being talked about, so it stays text.
    """

    def __init__(self, listener: Listener, tool_names: Collection[str]) -> None:
        super().__init__(listener)
        self._tool_names = tool_names
        self._shown: list[str] = []
        self._held = ""  # the possible start of a tag, or all from a call's tag on
        self._in_call = self._has_answer = self._is_altered = False
        self._has_thought = False
        self._taken_back = ""

    def thinking(self, piece: str) -> None:
        """Pass on reasoning. After it, a closing tag inside the answer ends nothing."""
        self._has_thought = True
        super().thinking(piece)

    def text(self, piece: str) -> None:
        """Pass on all of the text that cannot be markup."""
        text, self._held = self._held + piece, ""
        if not self._has_answer and self._holds_start(text):
            return
        if "<" not in text and "[" not in text:
            self._show(text)
            return
        call_start = None
        for tag in _TAG.finditer(text):
            ends_thinking = tag[0] == THINKING_END
            if self._has_thought if ends_thinking else call_start is not None:
                continue
            before = "".join(self._shown) + text[: tag.start()]
            if before.endswith(QUOTES) or before.count("```") % 2:
                continue
            if not ends_thinking:
                call_start = tag.start() if self._tool_names else None
            elif THINKING_START not in before:
                self._take_back(text[: tag.start()])
                self.text(text[tag.end() :])
                return
        self._in_call = call_start is not None
        unfinished = _UNFINISHED_TAG.search(text)
        end = unfinished.start() if unfinished else len(text)
        end = end if call_start is None else call_start
        self._show(text[:end])
        self._hold(text[end:])

    def finish(self, response: ModelResponse) -> None:
        """Make `response` say what was shown. Raises TurnFailed if its only call is text."""
        is_call = self._in_call and any(n in self._held for n in ('"name"', *self._tool_names))
        if is_call and not response.tool_calls:
            raise CALL_AS_TEXT.error()
        if not is_call:
            self._show(self._held)
        if is_call or self._is_altered:
            self._correct(response)

    def _holds_start(self, text: str) -> bool:
        """Deal with an answer that opens with a leftover tag, or with what may be a call."""
        start = text.lstrip()
        leftover = THINKING_END if self._has_thought else THINKING_START
        if start.startswith(leftover):
            self._is_altered = True
            self.text(start.removeprefix(leftover))
            return True
        if start and leftover.startswith(start):
            self._hold(text)
            return True
        if not start.startswith(("{", "[", "`")):
            return False
        written = "".join(start.split())
        calls = [call.format(tool=tool) for call in JSON_CALL_STARTS for tool in self._tool_names]
        self._in_call = written.startswith(tuple(calls))
        if could_be_call := self._in_call or any(call.startswith(written) for call in calls):
            self._hold(text)
        return could_be_call

    def _hold(self, text: str) -> None:
        self._held = text
        if len(text) > LONGEST_CALL:
            raise CALL_AS_TEXT.error()

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._has_answer = self._has_answer or not text.isspace()
            super().text(text)

    def _take_back(self, rest: str) -> None:
        self._taken_back, self._shown = "".join([*self._shown, rest]).strip(), []
        self._in_call, self._has_answer, self._is_altered = False, False, True
        self.listener.take_back()
        self.thinking(rest)

    def _correct(self, response: ModelResponse) -> None:
        parts = [part for part in response.parts if not isinstance(part, TextPart)]
        if self._taken_back:
            parts.insert(0, ThinkingPart(self._taken_back, id=TAKEN_BACK))
        answer = "".join(self._shown).strip()
        at = sum(isinstance(part, ThinkingPart) for part in parts)
        response.parts = [*parts[:at], *([TextPart(answer)] if answer else []), *parts[at:]]
