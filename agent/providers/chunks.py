"""Reads the raw bytes of a Chat Completions stream, merging pieces of the same kind."""

import json
from dataclasses import dataclass
from typing import Any

from agent.record import storable

MAX_BUFFERED = 4_000_000


@dataclass
class Call:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""

    def json(self) -> str:
        text: str = storable(self.arguments)
        return text or "{}"

    def is_whole(self) -> bool:
        try:
            return isinstance(json.loads(self.arguments), dict)
        except ValueError:
            return False


class ChunkReader:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.finish_reason: str | None = None
        self.usage: dict[str, Any] = {}
        self.error: Any = None
        self._pieces: list[list[str]] = []
        self._unfinished_line = b""
        self._call_bytes = 0

    def feed(self, data: bytes) -> None:
        lines = (self._unfinished_line + data).replace(b"\r", b"\n").split(b"\n")
        self._unfinished_line = lines.pop()
        for line in lines:
            if line.startswith(b"data:") and line[5:].strip() not in (b"", b"[DONE]"):
                try:
                    self._read(json.loads(line[5:].decode(errors="replace")))
                except ValueError as error:
                    self.error = error
        if len(self._unfinished_line) + self._call_bytes > MAX_BUFFERED:
            self.error = "a line or a tool call without end"

    def take(self) -> list[tuple[str, str]]:
        """The text since the last call, as (field name, text), in order."""
        pieces, self._pieces = self._pieces, []
        if pieces and "\ud800" <= pieces[-1][1][-1] <= "\udbff" and not self.finish_reason:
            # Half of an emoji, from a server that counts in UTF-16: wait for the other half.
            name, text = pieces[-1]
            pieces[-1], self._pieces = [name, text[:-1]], [[name, text[-1]]]
        return [(name, storable(text)) for name, text in pieces if text]

    def _read(self, chunk: dict[str, Any]) -> None:
        if self.error:
            return
        self.error = chunk.get("error")
        self.usage = chunk.get("usage") or self.usage  # a running total, if it is repeated
        if not (choices := chunk.get("choices")):
            return
        self.finish_reason = choices[0].get("finish_reason") or self.finish_reason
        delta = choices[0].get("delta") or {}
        # Some servers send the same reasoning under both names.
        reasoning = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        for name in (reasoning, "content"):
            if text := delta.get(name):
                if self._pieces and self._pieces[-1][0] == name:
                    self._pieces[-1][1] += text
                else:
                    self._pieces.append([name, text])
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)

    def _read_call(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        index, call_id = fragment.get("index"), storable(fragment.get("id")) or None
        name, arguments = storable(function.get("name") or ""), function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        # The index alone does not tell calls apart: some servers give them all 0.
        same = (c for c in self.calls[::-1] if c.index == index and call_id in (None, c.id))
        call = next(same, None)
        starts_another = name and call and (name != call.name or arguments.lstrip()[:1] == "{")
        if call is None or (starts_another and call.is_whole()):
            taken = any(other.id == call_id for other in self.calls)
            call = Call(index, None if taken else call_id)
            self.calls.append(call)
        if name != call.name:
            call.name += name
        call.arguments += arguments
        self._call_bytes += len(name) + len(arguments) + 1
