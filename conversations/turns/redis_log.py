"""An event log that every worker can read: each turn's events are copied to a Redis Stream."""

import asyncio
import logging
from typing import Any

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from conversations.turns.detached import detach
from conversations.turns.events import Entry
from conversations.turns.log import ENTRIES, MemoryEventLog, TurnLog

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
# A pause after each round trip, so that on a busy worker many turns share the next one.
GATHER_SECONDS = 0.02
# The stream of a worker that died is dropped this long after its last renewal.
UNFINISHED_SECONDS = 3600
RENEW_EVERY = 500


def _key(turn_id: str) -> str:
    return f"xiuxian-chat:turn:{turn_id}"


class RedisEventLog(MemoryEventLog):
    """A stream entry is a batch of events, and its id is the seq that follows the batch."""

    def __init__(self, retention: float, url: str) -> None:
        super().__init__(retention)
        # No silent retries: after a failure Redis may have restarted, and needs everything again.
        self._redis: Any = Redis.from_url(
            url, retry=Retry(NoBackoff(), 0), max_connections=10_000, socket_timeout=5
        )
        self._copied: dict[TurnLog, int] = {}
        self._behind: set[TurnLog] = set()
        self._copying: asyncio.Task[None] | None = None

    async def flush(self) -> None:
        """Wait until Redis has what was appended."""
        if self._copying:
            await asyncio.shield(self._copying)

    async def ping(self) -> None:
        """Raise if Redis cannot be reached."""
        await self._redis.ping()

    def _appended(self, log: TurnLog) -> None:
        super()._appended(log)
        self._behind.add(log)
        if self._copying is None or self._copying.done():
            self._copying = detach(self._copy())

    async def _copy(self) -> None:
        while self._behind:
            logs, self._behind = self._behind, set()
            try:
                await self._send(logs)
                await asyncio.sleep(GATHER_SECONDS)
            except (RedisError, OSError) as error:
                logger.warning("Redis did not take the event log: %r", error)
                await asyncio.sleep(RETRY_SECONDS)
                self._behind |= {log for log in (*logs, *self._copied) if self.holds(log.turn_id)}
                self._copied.clear()

    async def _send(self, logs: set[TurnLog]) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        ended = [log for log in logs if log.ended]
        for log in logs:
            key, start, end = _key(log.turn_id), self._copied.get(log, 0), len(log.entries)
            self._copied[log] = end
            if not start:
                pipeline.delete(key)
            pipeline.xadd(key, {"batch": ENTRIES.dump_json(log.entries[start:])}, id=f"{end}-0")
            if log.ended:
                pipeline.pexpire(key, round(self.retention * 1000))
            elif not start or start // RENEW_EVERY != end // RENEW_EVERY:
                pipeline.expire(key, UNFINISHED_SECONDS)
        await pipeline.execute()
        for log in ended:
            del self._copied[log]

    async def _read_elsewhere(self, turn_id: str, start: int, wait: float) -> list[Entry]:
        try:
            block = round(wait * 1000) or None
            streams = await self._redis.xread({_key(turn_id): f"{start}-0"}, block=block)
        except (RedisError, OSError) as error:
            logger.warning("turn=%s Redis did not give the event log: %r", turn_id, error)
            return await super()._read_elsewhere(turn_id, start, wait)
        batches = [ENTRIES.validate_json(fields[b"batch"]) for _, s in streams for _, fields in s]
        entries = [entry for batch in batches for entry in batch if entry.seq >= start]
        if entries and entries[0].seq != start:  # Redis lost the part in between
            return await super()._read_elsewhere(turn_id, start, wait)
        return entries
