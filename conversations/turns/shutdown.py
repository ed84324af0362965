"""Ending a server's process in time: first its turns, then its requests, then its threads.

daphne has no lifespan events, and uvicorn sends them only after every stream has ended, so this
goes by the stop signal. docs/deploying.md tells hosts so.
"""

import asyncio
import faulthandler
import signal
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from conversations.turns.detached import detach

TURNS_SECONDS = 7  # for running turns to store their endings
REQUESTS_SECONDS = 1  # for cancelled requests to unwind
EXIT_SECONDS = 9  # from the signal until threads that still run are left behind
STDERR = 2


@contextmanager
def before_shutdown(prepare: Callable[[], Coroutine[Any, Any, None]]) -> Iterator[None]:
    """On SIGTERM or SIGINT, await `prepare()` and then hand the signal on to the server."""
    if threading.current_thread() is not threading.main_thread():  # as under runserver
        yield
        return
    loop = asyncio.get_running_loop()

    def restore() -> None:
        for number, handler in previous.items():
            if signal.getsignal(number) is on_signal:
                signal.signal(number, handler)

    async def prepare_then_pass_on(number: int) -> None:
        finish_loop_at_exit()
        _before_threads_are_joined(partial(_exit_by, time.monotonic() + EXIT_SECONDS))
        await asyncio.wait([detach(prepare())], timeout=TURNS_SECONDS)
        signal.raise_signal(number)

    def on_signal(number: int, frame: object) -> None:
        restore()  # a second signal goes straight to the server
        loop.call_soon_threadsafe(lambda: detach(prepare_then_pass_on(number)))

    previous = {n: signal.signal(n, on_signal) for n in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        restore()


@cache
def finish_loop_at_exit() -> None:
    """When the process exits, cancel what is left on daphne's event loop, and close the loop.

    daphne accepts requests until the moment it stops the loop, and leaves them unfinished. Under
    sync middleware each has a thread that waits for the loop, and Python waits for those threads.
    """
    _before_threads_are_joined(_finish_loop)


def _finish_loop() -> None:
    try:
        loop = asyncio.get_event_loop()
    except RuntimeError:  # another server, which has tidied up after itself
        return
    if loop.is_running() or loop.is_closed():
        return
    loop.run_until_complete(_cancel_other_tasks())
    loop.close()  # from now on, async_to_sync() makes its own loop rather than wait for this one


async def _cancel_other_tasks() -> None:
    deadline = time.monotonic() + REQUESTS_SECONDS
    # Again and again: a request's thread may start another task while the first unwinds.
    while (tasks := asyncio.all_tasks() - {asyncio.current_task()}) and time.monotonic() < deadline:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.05)


def _exit_by(deadline: float) -> None:
    """A tool's thread cannot be cancelled. If one outlasts the deadline, log where it is and go."""
    seconds = max(deadline - time.monotonic(), REQUESTS_SECONDS + 0.5)
    faulthandler.dump_traceback_later(seconds, file=STDERR, exit=True)


def _before_threads_are_joined(function: Callable[[], None]) -> None:
    """`atexit` runs only afterwards. This is the hook that `concurrent.futures` uses."""
    threading._register_atexit(function)  # type: ignore[attr-defined]
