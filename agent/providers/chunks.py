"""Reads the bytes of a Chat Completions stream into fewer chunks that mean the same.

Neighbouring pieces of plain text are merged. Everything else is handed on, with only the repairs
that the library needs to read a sloppy server.
"""

import json
from dataclasses import dataclass
from typing import Any

from pydantic_ai.usage import RequestUsage
from pydantic_core import from_json

from agent.providers.tokens import read_usage
from agent.record import storable

Chunk = dict[str, Any]

MAX_BUFFERED = 4_000_000
TEXT_FIELDS = ("content", "reasoning_content", "reasoning")


@dataclass
class _Call:
    stated_index: int | None
    id: str | None
    index: int
    name: str = ""
    arguments: str = ""

    def is_whole(self) -> bool:
        try:
            return isinstance(json.loads(self.arguments), dict)
        except ValueError:
            return False


def _parse(data: bytes) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:
        return json.loads(data.decode(errors="replace"))  # slower, but it takes half an emoji


class ChunkReader:
    """Is fed bytes, and gives chunks. Once it has an `error`, it reads no further."""

    def __init__(self) -> None:
        self.error: Any = None
        self.has_chunks = False
        self.has_finish_reason = False
        self.is_done = False
        self.usage: RequestUsage | None = None
        self._chunks: list[Chunk] = []
        self._open: tuple[str | int, dict[str, Any]] | None = None  # what more text may join
        self._unfinished = b""
        self._after_return = False
        self._calls: list[_Call] = []
        self._call_bytes = 0
        self._halves: dict[str | int, str] = {}

    def feed(self, data: bytes) -> None:
        """Read the next bytes, which may end anywhere."""
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *events, self._unfinished = (self._unfinished + data).split(b"\n\n")
        for event in events:
            if not self.error and not self.is_done:
                self._read_event(event)
        if len(self._unfinished) + self._call_bytes > MAX_BUFFERED:
            self.error = "An event or a tool call has no end."

    def take(self) -> list[Chunk]:
        """The chunks since the last call. Their usage is left out, and kept in `usage`."""
        chunks, self._chunks, self._open = self._chunks, [], None
        for delta in (chunk["choices"][0]["delta"] for chunk in chunks):
            for name in TEXT_FIELDS:
                if isinstance(delta.get(name), str):
                    delta[name] = self._whole_characters(name, delta[name])
            for call in delta.get("tool_calls") or ():
                function = call["function"]
                function["arguments"] = self._whole_characters(call["index"], function["arguments"])
        return chunks

    def _whole_characters(self, key: str | int, text: str) -> str:
        text = self._halves.pop(key, "") + text
        if "\ud800" <= text[-1:] <= "\udbff":
            # Half of an emoji, from a server that counts in UTF-16: wait for the other half.
            text, self._halves[key] = text[:-1], text[-1]
        return str(storable(text))

    def _read_event(self, event: bytes) -> None:
        if event.startswith(b"data:") and b"\n" not in event:
            data = event[5:].strip()
        else:
            lines = event.removeprefix(b"\xef\xbb\xbf").split(b"\n")
            data = b"\n".join(line[5:] for line in lines if line.startswith(b"data:")).strip()
        if data == b"[DONE]":
            self.is_done = True
        elif data:
            self.has_chunks = True
            try:
                self._read_chunk(_parse(data))
            except (ValueError, TypeError, AttributeError, KeyError) as error:
                self.error = f"A chunk cannot be read: {error!r}"

    def _read_chunk(self, chunk: Chunk) -> None:
        choice = (chunk.get("choices") or [None])[0]
        # Some servers repeat a running total, which the library would add up.
        usage = chunk.pop("usage", None) or (choice and choice.get("usage"))
        if usage and isinstance(usage, dict):
            self.usage = read_usage(usage)
        self.error = chunk.get("error")
        if not choice and not self.error and chunk.get("message"):
            self.error = chunk  # an error without its wrapper
        if self.error or not choice:
            return
        delta = choice["delta"] = choice.get("delta") or {}
        filled = [name for name, value in delta.items() if value and name != "role"]
        if "tool_calls" in filled:
            delta["tool_calls"] = [self._renumber(call) for call in delta["tool_calls"]]
        if choice.get("finish_reason"):
            self.has_finish_reason = True
        elif not filled or (len(filled) == 1 and self._merge(filled[0], delta)):
            return
        if choice.get("finish_reason") or len(filled) > 1:
            self._open = None
        self._chunks.append(chunk)

    def _merge(self, name: str, delta: dict[str, Any]) -> bool:
        """Add a delta of one field to the one before, if both are more of the same text."""
        key: str | int = name
        holder, plain = delta, name in TEXT_FIELDS and isinstance(delta[name], str)
        if name == "tool_calls" and len(delta[name]) == 1:
            call = delta[name][0]
            key, holder, name = call["index"], call["function"], "arguments"
            plain = call.keys() == {"index", "function"} and "name" not in holder
        if plain and self._open and self._open[0] == key:
            self._open[1][name] += holder[name]
            return True
        self._open = (key, holder) if plain else None
        return False

    def _renumber(self, fragment: dict[str, Any]) -> dict[str, Any]:
        """The fragment with an index of its call's own, and its id and name only once."""
        function = fragment.get("function") or {}
        index, call_id = fragment.get("index"), storable(fragment.get("id")) or None
        name, arguments = storable(function.get("name") or ""), function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        repaired = {k: v for k, v in fragment.items() if v and k not in ("id", "type")}
        # The index alone does not tell calls apart: some servers give them all 0.
        same = (c for c in self._calls[::-1] if c.stated_index == index and call_id in (None, c.id))
        call = next(same, None)
        starts_another = name and call and (name != call.name or arguments.lstrip()[:1] == "{")
        if call is None or (starts_another and call.is_whole()):
            if call_id and all(other.id != call_id for other in self._calls):
                repaired["id"] = call_id
            call = _Call(index, call_id, len(self._calls))
            self._calls.append(call)
        repaired |= {"index": call.index, "function": {"arguments": arguments}}
        if name and name != call.name:
            call.name += name
            repaired["function"]["name"] = name
        call.arguments += arguments
        self._call_bytes += len(name) + len(arguments) + 1
        return repaired
