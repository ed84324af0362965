"""The event log: what a turn has said so far, numbered from 0."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from conversations.events import Ended, Entry, Event


class TurnLog:
    """One turn's events, in the memory of the worker that runs it."""

    def __init__(self, turn_id: str, on_append: "Callable[[TurnLog], None]") -> None:
        self.turn_id = turn_id
        self.entries: list[Entry] = []
        self._on_append = on_append
        self._grown = asyncio.Event()

    @property
    def ended(self) -> bool:
        return bool(self.entries) and isinstance(self.entries[-1].event, Ended)

    def append(self, event: Event) -> None:
        self.entries.append(Entry(len(self.entries), datetime.now(UTC), event))
        self._grown.set()
        self._grown.clear()
        self._on_append(self)

    async def read(self, start: int, wait: float) -> list[Entry]:
        if len(self.entries) <= start:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._grown.wait()
        return self.entries[start:]


class MemoryEventLog:
    """The logs of this process's turns, each kept for `retention` seconds after its end."""

    def __init__(self, retention: float) -> None:
        self.retention = retention
        self._logs: dict[str, TurnLog] = {}

    def open(self, turn_id: str) -> TurnLog:
        self._logs[turn_id] = TurnLog(turn_id, self._appended)
        return self._logs[turn_id]

    def local(self, turn_id: str) -> TurnLog | None:
        return self._logs.get(turn_id)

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
            asyncio.get_running_loop().call_later(self.retention, self._logs.pop, log.turn_id, None)
