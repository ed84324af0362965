"""SQLite with a pool, which Django has only for PostgreSQL.

Under ASGI each request has a new thread, so `CONN_MAX_AGE` cannot keep its connection. A new one
has to read the whole schema before its first query.
"""

import atexit
import sqlite3
import threading
from collections import defaultdict, deque
from typing import Any

from django.db.backends.sqlite3 import base

MAX_IDLE = 8
_idle: dict[str, deque[sqlite3.Connection]] = defaultdict(deque)


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's SQLite backend, but one request's connection can serve the next."""

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """An idle connection to this file, or else a new one."""
        self._idle = _idle[str(conn_params["database"])]
        try:
            return self._idle.pop()
        except IndexError:
            return super().get_new_connection(conn_params)

    def _close(self) -> None:
        # The main thread closes in earnest: it may be about to fork, or to delete the file.
        is_main = threading.current_thread() is threading.main_thread()
        if is_main or self.in_atomic_block or len(self._idle) >= MAX_IDLE:
            self.connection.close()
        else:
            self.connection.rollback()
            self._idle.append(self.connection)


@atexit.register
def _close_idle() -> None:
    for connections in _idle.values():
        while connections:
            connections.pop().close()
