"""The one place where async code crosses to the ORM."""

from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from channels.db import aclose_old_connections, database_sync_to_async

P = ParamSpec("P")
R = TypeVar("R")

# Set by agent.testing: only the test's own thread can see into the test's transaction.
stay_on_calling_thread = ContextVar("stay_on_calling_thread", default=False)


class Threads:
    """A bounded pool of threads that hold a database connection only while they work."""

    def __init__(self, name: str, size: int) -> None:
        self._executor = ThreadPoolExecutor(size, thread_name_prefix=name)

    async def run(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        if stay_on_calling_thread.get():
            return await sync_to_async(function)(*args, **kwargs)
        call = database_sync_to_async(function, thread_sensitive=False, executor=self._executor)
        result: R = await call(*args, **kwargs)
        return result


tool_threads = Threads("chat-tool", 32)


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
