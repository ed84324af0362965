"""Runs a coroutine between a stop signal and the server's own handling of it.

daphne has no lifespan events, and uvicorn sends them only after every stream has ended.
"""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from conversations.tasks import detach

PATIENCE_SECONDS = 8


@contextmanager
def before_shutdown(prepare: Callable[[], Coroutine[Any, Any, None]]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # as under runserver
        yield
        return
    loop = asyncio.get_running_loop()

    def restore() -> None:
        for number, handler in previous.items():
            if signal.getsignal(number) is on_signal:
                signal.signal(number, handler)

    async def prepare_then_pass_on(number: int) -> None:
        await asyncio.wait([detach(prepare())], timeout=PATIENCE_SECONDS)
        signal.raise_signal(number)

    def on_signal(number: int, frame: object) -> None:
        restore()  # a second signal goes straight to the server
        loop.call_soon_threadsafe(lambda: detach(prepare_then_pass_on(number)))

    previous = {n: signal.signal(n, on_signal) for n in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        restore()
