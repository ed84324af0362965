"""Gives the library a Chat Completions stream as chunks, at a pace that lets text gather."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any, ClassVar, Self

import httpx2
from openai.types.chat import ChatCompletionChunk
from pydantic import ValidationError
from pydantic_ai.exceptions import ModelAPIError

from agent.providers.chunks import Chunk, ChunkReader
from agent.providers.exchange import DETAILS, Exchange
from agent.providers.failures import NotAStream

QUIET_WINDOW = 0.035
BUSY_WINDOW = 0.1
BUSY_STREAMS = 16
BEAT = 0.025
# A read this large means that more is already waiting.
BACKLOG_BYTES = 8192
DRAIN_SECONDS = 0.1
_ENVELOPE: Chunk = {"id": "", "object": "chat.completion.chunk", "created": 0, "model": ""}


class ChunkStream:
    """The chunks of one response. It rests between reads, so that there is text to merge."""

    open_streams: ClassVar[int] = 0

    def __init__(
        self, response: httpx2.Response, exchange: Exchange, *, keeps_details: bool
    ) -> None:
        self.response = response
        self._exchange, self._keeps_details = exchange, keeps_details
        self._chunks = self._read()

    def __aiter__(self) -> AsyncIterator[ChatCompletionChunk]:
        return self._chunks

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop reading, and let the provider know by hanging up."""
        await self._chunks.aclose()
        await self.response.aclose()

    async def _read(self) -> AsyncGenerator[ChatCompletionChunk]:
        reader, beginning = ChunkReader(), b""
        rest, reads = self.response.extensions.get("rest"), self.response.aiter_bytes()
        ChunkStream.open_streams += 1
        try:
            while not reader.is_done:
                data = await anext(reads, None)
                reader.feed(b"\n\n" if data is None else data)
                chunks = reader.take()
                for chunk in chunks:
                    self._keep_details(chunk)
                    for part in _with_tags_apart(chunk):
                        yield _typed(part)
                if reader.error:
                    raise _stream_error(reader.error)
                if data is None:
                    break
                if not reader.has_chunks:
                    beginning = (beginning + data)[:BACKLOG_BYTES]
                if rest and chunks and not reader.has_finish_reason and len(data) < BACKLOG_BYTES:
                    await rest(_seconds_to_rest())
            # Only a connection that was read to its end can be used again.
            with suppress(TimeoutError, httpx2.TransportError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    await anext(reads, None)
        except httpx2.TransportError:
            if not reader.has_finish_reason:
                raise
        finally:
            ChunkStream.open_streams -= 1
        if not reader.has_chunks:
            self._check_is_stream(beginning)
        if not reader.has_finish_reason:
            raise httpx2.RemoteProtocolError("The stream ended without a finish reason.")
        self._exchange.usage = reader.usage

    def _keep_details(self, chunk: Chunk) -> None:
        if self._keeps_details:
            for piece in chunk["choices"][0]["delta"].get(DETAILS) or ():
                self._exchange.add_detail(piece)

    def _check_is_stream(self, body: bytes) -> None:
        if body.lstrip().startswith((b"data:", b":")) or not body.strip():
            return
        with suppress(ValueError, KeyError, TypeError):
            raise _stream_error(json.loads(body)["error"])
        raise NotAStream(f"The answer is no event stream. It starts with {body[:40]!r}.")


def _stream_error(error: Any) -> ModelAPIError:
    return ModelAPIError("", json.dumps(error, ensure_ascii=False))


def _seconds_to_rest() -> float:
    if ChunkStream.open_streams <= BUSY_STREAMS:
        return QUIET_WINDOW
    # Streams that wake on the same beat run the same code in a row, which is much cheaper.
    return BUSY_WINDOW - asyncio.get_running_loop().time() % BEAT


def _with_tags_apart(chunk: Chunk) -> list[Chunk]:
    """Earlier versions of the library know a thinking tag only as a chunk of its own."""
    delta = chunk["choices"][0]["delta"]
    if not (isinstance(text := delta.get("content"), str) and "think>" in text):
        return [chunk]
    *earlier, delta["content"] = filter(None, re.split("(</?think>)", text))
    return [*({"choices": [{"index": 0, "delta": {"content": t}}]} for t in earlier), chunk]


def _typed(chunk: Chunk) -> ChatCompletionChunk:
    chunk = _ENVELOPE | chunk
    try:
        return ChatCompletionChunk.model_validate(chunk)
    except ValidationError:
        # The SDK's way, which takes anything and is many times slower.
        return ChatCompletionChunk.model_construct(**chunk)
