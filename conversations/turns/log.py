"""The event log: what a turn has said so far, numbered from 0."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import TypeAdapter

from conversations.turns.events import Ended, Entry, Event

ENTRIES = TypeAdapter(list[Entry])
# Of finished turns. Past it the oldest go early, and their readers get the stored answer.
MAX_KEPT_BYTES = 64 * 1024 * 1024


class TurnLog:
    """One turn's events, in the memory of the worker that runs it."""

    def __init__(self, turn_id: str, on_append: "Callable[[TurnLog], None]") -> None:
        self.turn_id = turn_id
        self.entries: list[Entry] = []
        self._on_append = on_append
        self._grown = asyncio.Event()

    @property
    def ended(self) -> bool:
        """Whether it holds the turn's last event."""
        return bool(self.entries) and isinstance(self.entries[-1].event, Ended)

    def append(self, event: Event) -> None:
        """Number the event, and wake the readers."""
        self.entries.append(Entry(len(self.entries), datetime.now(UTC), event))
        self._grown.set()
        self._grown.clear()
        self._on_append(self)

    async def read(self, start: int, wait: float) -> list[Entry]:
        """The entries from `start` on; empty if none came within `wait` seconds."""
        if len(self.entries) <= start:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._grown.wait()
        return self.entries[start:]


class MemoryEventLog:
    """The logs of this process's turns, each kept for `retention` seconds after its end."""

    def __init__(self, retention: float) -> None:
        self.retention = retention
        self._running: dict[str, TurnLog] = {}
        # As JSON: kept as objects, they lengthen each garbage collection, which stalls all streams.
        self._finished: dict[str, bytes] = {}
        self._kept_bytes = 0

    def open(self, turn_id: str) -> TurnLog:
        """Start the log of a turn that this process runs."""
        self._running[turn_id] = TurnLog(turn_id, self._appended)
        return self._running[turn_id]

    def holds(self, turn_id: str) -> bool:
        """Whether this process still has the turn's log."""
        return turn_id in self._running or turn_id in self._finished

    def local(self, turn_id: str) -> TurnLog | None:
        """The turn's log, if this process still has it."""
        if turn_id not in self._finished:
            return self._running.get(turn_id)
        log = TurnLog(turn_id, self._appended)
        log.entries = ENTRIES.validate_json(self._finished[turn_id])
        return log

    async def read(self, turn_id: str, start: int, wait: float) -> list[Entry]:
        """The entries from `start` on, without a gap; empty if none came within `wait` seconds."""
        if log := self.local(turn_id):
            return await log.read(start, wait)
        return await self._read_elsewhere(turn_id, start, wait)

    async def flush(self) -> None:
        """Wait until other workers can read what was appended."""

    async def ping(self) -> None:
        """Raise if the log cannot be reached."""

    async def _read_elsewhere(self, turn_id: str, start: int, wait: float) -> list[Entry]:
        await asyncio.sleep(wait)
        return []

    def _appended(self, log: TurnLog) -> None:
        if log.ended:
            self._finished[log.turn_id] = ENTRIES.dump_json(log.entries)
            self._kept_bytes += len(self._finished[log.turn_id])
            del self._running[log.turn_id]
            asyncio.get_running_loop().call_later(self.retention, self._forget, log.turn_id)
            while self._kept_bytes > MAX_KEPT_BYTES:
                self._forget(next(iter(self._finished)))

    def _forget(self, turn_id: str) -> None:
        self._kept_bytes -= len(self._finished.pop(turn_id, b""))
