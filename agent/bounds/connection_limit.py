"""Bounds the connections that one process holds for tool calls and downloads."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from django.db import connections

from agent.bounds.stopping import check_stop

DEFAULT_LIMIT = 10
LOOK_SECONDS = 0.1
QUIET_SECONDS = 1

# Tells the user of a call that has waited for a while.
tell_of_wait: ContextVar[Callable[[], object]] = ContextVar("tell_of_wait", default=lambda: None)


class ConnectionLimit:
    """A call takes a place when it first connects, so one that needs no database never waits.

    A user who holds a place gets another only while half are free, which leaves room for others.
    """

    def __init__(self, limit: int = DEFAULT_LIMIT) -> None:
        self.limit = limit
        self._changed = threading.Condition()
        # Each call's user, in the order in which the calls came.
        self._holding: dict[object, Hashable] = {}
        self._waiting: dict[object, Hashable] = {}

    @contextmanager
    def applied(self, user: Hashable) -> Iterator[None]:
        """Inside, this thread waits for a place before it connects. Afterwards it holds neither."""
        call = object()

        def connect_in_turn(connect: Callable[[], None]) -> None:
            if call not in self._holding:
                self._take(call, user)
            connect()

        with ExitStack() as stack:
            stack.callback(self._give_back, call)
            connection: Any
            for connection in connections.all():
                connection.connect = partial(connect_in_turn, connection.connect)
                stack.callback(delattr, connection, "connect")
                stack.callback(connection.close)  # whatever CONN_MAX_AGE says
            yield

    def _take(self, call: object, user: Hashable) -> None:
        places, start, has_told = min([self.limit, *_half_pools()]), time.monotonic(), False
        with self._changed:
            self._waiting[call] = user
            try:
                while self._next(places) is not call:
                    self._changed.wait(LOOK_SECONDS)
                    check_stop()
                    if not has_told and time.monotonic() - start > QUIET_SECONDS:
                        has_told = True
                        tell_of_wait.get()()
                self._holding[call] = user
            finally:
                del self._waiting[call]
                self._changed.notify_all()

    def _next(self, places: int) -> object:
        held, holders = len(self._holding), set(self._holding.values())
        fitting = (
            call
            for call, user in self._waiting.items()
            if held < (places / 2 if user in holders else places)
        )
        return next(fitting, None)

    def _give_back(self, call: object) -> None:
        with self._changed:
            self._holding.pop(call, None)
            self._changed.notify_all()


@cache
def _half_pools() -> list[int]:
    """The other half of a pool is left to the site, and to storing turns."""
    pools = (getattr(connection, "pool", None) for connection in connections.all())
    return [max(pool.max_size // 2, 1) for pool in pools if pool]


connection_limit = ConnectionLimit()
