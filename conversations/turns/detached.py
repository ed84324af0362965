"""Tasks that outlive the request that started them."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")

# The event loop holds tasks only weakly.
_running: set[asyncio.Task[Any]] = set()


def detach(coroutine: Coroutine[Any, Any, T], context: Context | None = None) -> asyncio.Task[T]:
    """Start a task in a copy of `context`, or else with nothing of the current request's."""
    task = asyncio.create_task(coroutine, context=context.copy() if context else Context())
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task
