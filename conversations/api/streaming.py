"""Responses that stay open."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from contextvars import Context

from django.http import HttpResponseBase, StreamingHttpResponse

from agent.threads import request_context
from conversations.dialects import Dialect, sse
from conversations.dialects.six_type import SixType
from conversations.models import Turn
from conversations.turns.threads import release_request_thread


def event_stream(chunks: AsyncGenerator[bytes]) -> StreamingHttpResponse:
    """Server-sent events that nothing on the way buffers, and that hold no thread."""
    headers = {
        "Cache-Control": "no-cache, no-store, no-transform",
        "X-Accel-Buffering": "no",
        "Content-Encoding": "identity",  # GZipMiddleware leaves such a response alone
    }
    return StreamingHttpResponse(
        _in_request_context(chunks, request_context()),
        content_type="text/event-stream; charset=utf-8",
        headers=headers,
    )


async def _in_request_context(
    chunks: AsyncGenerator[bytes], context: Context
) -> AsyncGenerator[bytes]:
    # By the time that the body is read, the middleware has put the tenant and the like away.
    for variable, value in context.items():
        variable.set(value)
    async with aclosing(chunks):
        yield await anext(chunks)
        await release_request_thread()
        async for chunk in chunks:
            yield chunk


def turn_stream(turn: Turn, dialect: Dialect, after: int = -1) -> HttpResponseBase:
    """The turn's events after the one numbered `after`."""
    without_html = SixType(turn) if isinstance(dialect, SixType) else dialect
    return with_ids(event_stream(sse.stream(turn, dialect, after, without_html)), turn)


def with_ids(response: HttpResponseBase, turn: Turn) -> HttpResponseBase:
    """Name the conversation and the turn in the headers."""
    response["X-Conversation-Id"] = turn.conversation.key
    response["X-Turn-Id"] = str(turn.pk)
    return response
