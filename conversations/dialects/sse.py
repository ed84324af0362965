"""Frames as server-sent events."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from conversations.conf import config
from conversations.dialects import Dialect
from conversations.json_line import json_line
from conversations.models import Turn
from conversations.turns.following import follow


def encode(name: str | None, seq: int, data: dict[str, Any]) -> str:
    text = json_line(data)
    return f"event: {name}\nid: {seq}\ndata: {text}\n\n" if name else f"data: {text}\n\n"


async def stream(turn: Turn, dialect: Dialect, after: int = -1) -> AsyncGenerator[bytes]:
    sent_at = float("-inf")  # so the headers go out at once, with a comment if need be

    def until_heartbeat() -> float:
        return sent_at + config().heartbeat_seconds - time.monotonic()

    async with aclosing(follow(turn, patience=until_heartbeat)) as batches:
        async for entries in batches:
            text = "".join(
                encode(name, entry.seq, data)
                for entry in entries
                for name, data in dialect.frames(entry)
                if entry.seq > after
            )
            if text or until_heartbeat() <= 0:
                sent_at = time.monotonic()
                yield (text or ": waiting\n\n").encode()
