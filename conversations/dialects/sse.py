"""Frames as server-sent events."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Any

from agent import errors
from agent.events import Wrote
from conversations.conf import config
from conversations.dialects import Dialect
from conversations.dialects.json_line import json_line
from conversations.models import Turn
from conversations.turns.events import Ended, Entry, ending
from conversations.turns.following import STORED_SEQ, follow, follow_stored
from conversations.turns.metadata import Metadata
from conversations.turns.threads import render_thread

logger = logging.getLogger(__name__)

# A long backlog is encoded in slices of this length, so that other streams go on meanwhile.
SLICE_SECONDS = 0.01


def encode(name: str | None, seq: int, data: dict[str, Any]) -> str:
    """One frame."""
    text = json_line(data)
    return f"event: {name}\nid: {seq}\ndata: {text}\n\n" if name else f"data: {text}\n\n"


async def stream(
    turn: Turn, dialect: Dialect, after: int, last_resort: Dialect
) -> AsyncGenerator[bytes]:
    """The turn's frames after `after`. If anything raises, `last_resort` still gives an ending."""
    sent_at = float("-inf")  # so the headers go out at once, with a comment if need be
    frames: list[str] = []
    seq, write = after, None

    def until_heartbeat() -> float:
        return sent_at + config().heartbeat_seconds - time.monotonic()

    source = follow_stored(turn) if after >= STORED_SEQ else follow(turn, patience=until_heartbeat)
    try:
        async with aclosing(source) as batches:
            async for entries in batches:
                slice_end = time.monotonic() + SLICE_SECONDS
                for entry in entries:
                    if isinstance(entry.event, Wrote | Ended):
                        write = entry.event.write
                    # The dialect must see every entry, also those that the client has had.
                    if dialect.is_slow(entry):
                        encoded = await render_thread.run(_encoded, dialect, entry)
                    else:
                        encoded = _encoded(dialect, entry)
                    frames += encoded if entry.seq > after else []
                    seq = max(seq, entry.seq)
                    if time.monotonic() > slice_end:
                        await asyncio.sleep(0)
                        slice_end = time.monotonic() + SLICE_SECONDS
                if frames or until_heartbeat() <= 0:
                    sent_at, text, frames = time.monotonic(), "".join(frames), []
                    yield (text or ": waiting\n\n").encode()
    except Exception:
        logger.exception("turn=%s could not be streamed", turn.pk)
        metadata = Metadata(error=errors.internal_error()).with_write(write)
        for number, event in enumerate(ending(turn.answer_id, "failed", "", metadata), seq + 1):
            frames += _encoded(last_resort, Entry(number, datetime.now(UTC), event))
        yield "".join(frames).encode()


def _encoded(dialect: Dialect, entry: Entry) -> list[str]:
    return [encode(name, entry.seq, data) for name, data in dialect.frames(entry)]
