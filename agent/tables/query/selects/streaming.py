"""Reads a queryset's rows without holding them all."""

import pickle
from collections.abc import Generator
from contextlib import closing
from tempfile import TemporaryFile
from typing import Any

from django.db import connections

from agent.tables.query.plan.long_values import BATCH_ROWS

LONG_ROWS = 50


def streamed(rows: Any, *, are_long: bool) -> Generator[tuple[Any, ...]]:
    """The rows as they come. Other queries may run meanwhile."""
    if are_long and connections[rows.db].vendor == "mysql":
        yield from _through_a_file(rows)
    else:
        with closing(rows.iterator(LONG_ROWS if are_long else BATCH_ROWS)) as stream:
            yield from stream


def _through_a_file(rows: Any) -> Generator[tuple[Any, ...]]:
    """MySQL's driver either holds a whole result, or allows no other query until its end."""
    connection: Any = connections[rows.db]
    connection.ensure_connection()
    driver, count = connection.connection, 0
    with TemporaryFile() as file:
        usual, driver.cursorclass = driver.cursorclass, connection.Database.cursors.SSCursor
        try:
            with closing(rows.iterator(1)) as stream:
                for row in stream:
                    pickle.dump(row, file)
                    count += 1
        finally:
            driver.cursorclass = usual
        file.seek(0)
        for _row in range(count):
            yield pickle.load(file)
