"""The threads on which this app reaches the database."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

from asgiref.sync import SyncToAsync, sync_to_async
from django.db import connections

from agent.threads import FairThreads, Threads

R = TypeVar("R")

# Each request has a thread. In a burst, all at once would each take a connection, and end last.
_working_requests = threading.Semaphore(4)
request_threads = Threads("request", 4)
# One a user, so that a message which waits for a row's lock holds up nobody else's.
admission_threads = FairThreads("admission", 3, share=1)
# Apart from the above, so that a burst of requests cannot hold up the turns that are running.
storage_threads = Threads("storage", 2)
# For rendering that would stall every stream if it ran on the event loop.
render_thread = Threads("render", 1)


def close_connections() -> None:
    """Close this thread's connections, or give them back to their pools."""
    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:
            connection.close()


async def on_request_thread(function: Callable[[], R]) -> R:
    """Call `function` where the request's middleware ran, and hold no connection afterwards."""

    def call() -> R:
        # One that holds a connection must not wait for those that may be waiting for it.
        is_connected = any(c.connection for c in connections.all(initialized_only=True))
        with nullcontext() if is_connected else _working_requests:
            try:
                return function()
            finally:
                close_connections()

    return await sync_to_async(call)()


async def release_request_thread() -> None:
    """Give back the thread that Django keeps for a request, and any connection opened on it.

    Otherwise each open stream holds both. Django starts another thread when it next needs one.
    """
    context = SyncToAsync.thread_sensitive_context.get(None)
    if context is None:
        await sync_to_async(close_connections)()
    elif executor := SyncToAsync.context_to_thread_executor.pop(context, None):
        executor.submit(close_connections)
        executor.shutdown(wait=False)
