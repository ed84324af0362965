"""Ends work on a thread: its statement is cancelled in the database, and no other begins."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

from django.db import connections

logger = logging.getLogger(__name__)

R = TypeVar("R")
# A cancellation is lost if it overtakes its statement, so it is sent again after each pause.
PAUSES = (0, 0.25, 1, 3)

_current: ContextVar["Stop | None"] = ContextVar("stop", default=None)
_extra_connection = threading.Lock()


class Stopped(BaseException):
    """Raised in work that was stopped. Like CancelledError, it is no error to catch or report."""


class Stop:
    """The stop button of one piece of work."""

    def __init__(self) -> None:
        self._is_requested = self._is_too_late = False
        self._deciding = threading.Lock()
        self._interrupts: list[Callable[[], object]] = []
        self._interrupting = threading.Lock()
        self._has_ended = threading.Event()
        # For each of Django's connections: the driver's, and what cancels its statement.
        self._used: dict[Any, tuple[Any, Callable[[], object]]] = {}
        self._sqlite_cursors: WeakSet[Any] = WeakSet()

    def run(self, function: Callable[[], R]) -> R:
        """Call `function` on this thread. Raises Stopped."""
        with ExitStack() as stack:
            stack.callback(_current.reset, _current.set(self))
            stack.callback(self._has_ended.set)
            for connection in connections.all():
                connection.execute_wrappers.append(self._execute)
                stack.callback(connection.execute_wrappers.remove, self._execute)
            stack.enter_context(self.interrupting(self._cancel_statements))
            return function()

    def request(self) -> bool:
        """Stop the work, from any thread and without waiting. Returns False if it is too late."""
        with self._deciding:
            if not (self._is_too_late or self._is_requested):
                self._is_requested = True
                if self._interrupts:
                    threading.Thread(target=self._interrupt, daemon=True).start()
            return self._is_requested

    def check(self) -> None:
        """Raise Stopped if it was requested."""
        if self._is_requested:
            # While a cursor has rows left, SQLite stays interrupted, and cannot even roll back.
            for cursor in list(self._sqlite_cursors):
                with suppress(Exception):  # its connection is closed
                    cursor.close()
            raise Stopped

    def pass_last_chance(self) -> None:
        """Raise Stopped if it was requested. From here on it cannot be."""
        with self._deciding:
            self.check()
            self._is_too_late = True

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Have a stop call `interrupt`, on another thread, and only while the code inside runs."""
        with self._deciding:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        except Exception:
            self.check()  # whatever the interruption was turned into
            raise
        finally:
            with self._interrupting:  # or it could reach the connection's next user
                self._interrupts.remove(interrupt)

    def _execute(self, execute: Any, sql: str, params: Any, many: bool, context: Any) -> Any:
        connection = context["connection"]
        self._used[connection] = connection.connection, _canceller(connection)
        if sys.exception() is not None:  # `finally`, and rolling back, may still clean up
            return execute(sql, params, many, context)
        self.check()
        if connection.vendor == "sqlite":
            self._sqlite_cursors.add(context["cursor"].cursor)
        try:
            return execute(sql, params, many, context)
        finally:
            self.check()

    def _interrupt(self) -> None:
        for pause in PAUSES:
            if self._has_ended.wait(pause):
                return
            with self._interrupting:
                for interrupt in list(self._interrupts):
                    try:
                        interrupt()
                    except Exception as error:
                        logger.warning("A statement could not be cancelled: %r", error)

    def _cancel_statements(self) -> None:
        """Also between statements, since a cursor may still be fetching."""
        for connection, (driver, cancel) in list(self._used.items()):
            if connection.connection is driver:  # or it has gone back to its pool
                cancel()


def check_stop() -> None:
    """Raise Stopped if the current work was stopped. For long loops that run no statement."""
    if stop := _current.get():
        stop.check()


def last_chance_to_stop() -> None:
    """Call before what cannot be undone. Raises Stopped, or else no stop ends the current work."""
    if stop := _current.get():
        stop.pass_last_chance()


@contextmanager
def on_stop(interrupt: Callable[[], object]) -> Iterator[None]:
    """Have a stop of the current work call `interrupt`, from another thread."""
    with (_current.get() or Stop()).interrupting(interrupt):
        yield


def _canceller(connection: Any) -> Callable[[], object]:
    """Ask before a statement, since MySQL's driver answers nothing while one runs."""
    driver = connection.connection
    if connection.vendor == "mysql":
        return partial(_kill_query, connection, driver.thread_id())
    if connection.vendor == "sqlite":
        return lambda: driver.interrupt()
    return lambda: getattr(driver, "cancel_safe", driver.cancel)()  # psycopg 3.2 added the first


def _kill_query(connection: Any, thread_id: int) -> None:
    with _extra_connection, closing(connection.copy()) as other, other.cursor() as cursor:
        cursor.execute("KILL QUERY %s", [thread_id])
