"""The one place where async code crosses to the ORM."""

import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from channels.db import aclose_old_connections
from django.db import close_old_connections
from django.db.backends.signals import connection_created
from django.dispatch import receiver

P = ParamSpec("P")
R = TypeVar("R")
THREAD_PREFIX = "xiuxian-chat-"

# Set by agent.testing: only the test's own thread can see into the test's transaction.
stay_on_calling_thread = ContextVar("stay_on_calling_thread", default=False)


class Threads(ThreadPoolExecutor):
    """A bounded pool of threads that hold a database connection only while they work."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(size, thread_name_prefix=THREAD_PREFIX + name)

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        def work() -> R:
            close_old_connections()
            try:
                return function(*args, **kwargs)
            finally:
                close_old_connections()

        return super().submit(work)

    async def run(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        if stay_on_calling_thread.get():
            return await sync_to_async(function)(*args, **kwargs)
        return await sync_to_async(function, thread_sensitive=False, executor=self)(*args, **kwargs)


@receiver(connection_created)
def _wait_for_sqlite(connection: Any, **kwargs: Any) -> None:
    """A transaction that reads first would fail at once, rather than wait, if another writes."""
    if connection.vendor == "sqlite" and threading.current_thread().name.startswith(THREAD_PREFIX):
        connection.transaction_mode = connection.transaction_mode or "IMMEDIATE"


tool_threads = Threads("tool", 32)


@asynccontextmanager
async def own_connection() -> AsyncIterator[None]:
    """Give async ORM calls a thread of their own, and release its connection afterwards."""
    if stay_on_calling_thread.get():
        yield
        return
    async with ThreadSensitiveContext():
        try:
            yield
        finally:
            await aclose_old_connections()
