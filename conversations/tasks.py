"""Tasks that outlive the request that started them."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")

# The event loop holds tasks only weakly.
_running: set[asyncio.Task[Any]] = set()


def detach(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    # An empty context: the request's would tie the task to a thread that ends with the request.
    task = asyncio.create_task(coroutine, context=Context())
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task
