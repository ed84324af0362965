"""Sending a temporary file no faster than its client reads it."""

import asyncio
import sys
from collections.abc import AsyncIterator
from typing import IO, Any

from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from conversations.turns.threads import release_request_thread

CHUNK_BYTES = 256 * 1024
POLL_SECONDS = 0.02


def file_response(
    request: HttpRequest, file: IO[bytes], name: str, content_type: str
) -> StreamingHttpResponse:
    """Send `file`, which was just written, and close it. FileResponse would read it all at once."""
    headers = {
        "Content-Type": content_type,
        "Content-Length": str(file.tell()),
        "Content-Disposition": content_disposition_header(True, name),
        "Cache-Control": "no-store",
        "Content-Encoding": "identity",  # GZipMiddleware leaves such a response alone
    }
    client = (request.META.get("REMOTE_HOST"), request.META.get("REMOTE_PORT"))
    return StreamingHttpResponse(_chunks(file, client), headers=headers)


async def _chunks(file: IO[bytes], client: tuple[Any, ...]) -> AsyncIterator[bytes]:
    with file:
        await release_request_thread()
        file.seek(0)
        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield chunk
            while _has_unsent_data(client):  # noqa: ASYNC110 (daphne offers no event to wait for)
                await asyncio.sleep(POLL_SECONDS)


def _has_unsent_data(client: tuple[Any, ...]) -> bool:
    """daphne accepts whatever it is given, and holds in memory what a client has not read yet.

    Its reactor lists the connections that wait to write. Other servers make `send` wait.
    """
    reactor = sys.modules.get("twisted.internet.reactor")
    writers = reactor.getWriters() if reactor else []
    peers = (writer.getPeer() for writer in writers if hasattr(writer, "getPeer"))
    return any((getattr(peer, "host", ""), getattr(peer, "port", 0)) == client for peer in peers)
