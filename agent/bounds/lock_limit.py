"""Gives up on a row or a table that someone else keeps locked."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

from django.db import DatabaseError, OperationalError, connections, transaction
from django.utils.translation import gettext as _

from agent.bounds.stopping import Stop, Stopped, check_stop

R = TypeVar("R")
# PostgreSQL may wait twice for one row: behind others who wait for it, and then for its holder.
SECONDS = 4
# A wait that ran out, and a deadlock.
POSTGRESQL_CODES = ("55P03", "40P01")
MYSQL_CODES = (1205, 1213)


class WaitedTooLong(OperationalError):
    """No single wait ran out, but together they did."""


@contextmanager
def lock_limit(database: str, *, atomic: bool = False) -> Iterator[None]:
    """Limit each wait for a lock inside, unless the site's own limit is lower.

    With `atomic`, and always on PostgreSQL, the code inside is one transaction.
    """
    connection = connections[database]
    is_postgresql = connection.vendor == "postgresql"
    with ExitStack() as stack:
        if connection.vendor == "sqlite":
            stack.enter_context(_sqlite(connection))
        elif connection.vendor == "mysql":
            stack.enter_context(_mysql(connection))
        if atomic or is_postgresql:
            stack.enter_context(transaction.atomic(database))
        if is_postgresql:  # only for the transaction, so that no pooler passes it on
            _run(
                connection,
                f"SELECT set_config('lock_timeout', '{SECONDS}s', true) WHERE "
                f"current_setting('lock_timeout')::interval NOT BETWEEN '1ms' AND '{SECONDS}s'",
            )
        yield


def taking_locks(take: Callable[[], R]) -> R:
    """Call `take`, which locks many rows, and may wait in all as long as it might for one."""
    stop = Stop()
    timer = threading.Timer(2 * SECONDS, stop.request)
    timer.start()
    try:
        taken = stop.run(take)
        stop.check()
    except Stopped:
        check_stop()  # it was the user's
        raise WaitedTooLong from None
    finally:
        timer.cancel()
    return taken


def is_lock_error(error: BaseException) -> bool:
    """Whether the database gave up waiting for a lock."""
    cause = error.__cause__
    return isinstance(error, OperationalError) and (
        isinstance(error, WaitedTooLong)
        or getattr(cause, "sqlstate", getattr(cause, "pgcode", None)) in POSTGRESQL_CODES
        or next(iter(error.args), None) in MYSQL_CODES
        or getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    )


def locked_message() -> str:
    """Why nothing was done, for the user."""
    return _(
        "Someone else's work has locked these records, so nothing was done. "
        "Please try again shortly."
    )


@contextmanager
def _sqlite(connection: Any) -> Iterator[None]:
    """It has one lock, for which a transaction waits once."""
    [before] = _run(connection, "PRAGMA busy_timeout")
    _run(connection, f"PRAGMA busy_timeout = {min(before, 2 * SECONDS * 1000)}")
    with _restoring(connection, f"PRAGMA busy_timeout = {before}"):
        yield


@contextmanager
def _mysql(connection: Any) -> Iterator[None]:
    change = "SET SESSION innodb_lock_wait_timeout = {}, lock_wait_timeout = {}".format
    before = _run(connection, "SELECT @@innodb_lock_wait_timeout, @@lock_wait_timeout")
    _run(connection, change(*(min(seconds, SECONDS) for seconds in before)))
    with _restoring(connection, change(*before)):
        yield


@contextmanager
def _restoring(connection: Any, sql: str) -> Iterator[None]:
    try:
        yield
    finally:
        if connection.connection and not connection.closed_in_transaction:
            with suppress(DatabaseError):  # a connection that is lost has lost the limit too
                _run(connection, sql)


def _run(connection: Any, sql: str) -> Any:
    """On the driver's cursor, which also works in a failed transaction and after a stop."""
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(connection.connection.cursor()) as cursor:
        cursor.execute(sql)
        return cursor.fetchone()
