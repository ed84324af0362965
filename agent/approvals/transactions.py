"""One transaction over every database that a change might write to."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, router

from agent.bounds.lock_limit import lock_limit
from agent.bounds.stopping import last_chance_to_stop
from agent.orm_internals import count_commit_callbacks, wrap_commit_callbacks

logger = logging.getLogger(__name__)

# A project with a database for each tenant must not connect to them all.
MAX_UNROUTED_DATABASES = 8


@contextmanager
def all_or_nothing(databases: Iterable[str]) -> Iterator[None]:
    """Undo everything inside if it raises or is stopped. The default database commits last."""
    routed = {router.db_for_write(model) for model in apps.get_models()} if router.routers else ()
    needed = dict.fromkeys([DEFAULT_DB_ALIAS, *sorted({*databases, *routed})])
    others = [alias for alias in connections if alias not in needed]
    with ExitStack() as stack:
        for alias in needed:
            stack.enter_context(lock_limit(alias, atomic=True))
        opened = {_address(alias) for alias in needed}
        # Only `.using()` reaches these, so one that is away or read-only is no obstacle.
        for alias in others if len(others) <= MAX_UNROUTED_DATABASES else ():
            if _address(alias) not in opened:  # on SQLite it would wait for our own lock
                with suppress(Exception):
                    stack.enter_context(lock_limit(alias, atomic=True))
        earlier = {db: count_commit_callbacks(db) for db in connections.all(initialized_only=True)}
        yield
        last_chance_to_stop()
        for database, count in earlier.items():
            wrap_commit_callbacks(database, count, _logging)


def _logging(callback: Callable[[], object]) -> Callable[[], None]:
    """A callback that raises must not make a committed change look as if it had failed."""

    def call() -> None:
        try:
            callback()
        except Exception:
            logger.exception("A change's on_commit callback raised")

    return call


def _address(alias: str) -> tuple[Any, ...]:
    return tuple(str(connections[alias].settings_dict[key]) for key in ("HOST", "PORT", "NAME"))
