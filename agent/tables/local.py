"""Tables that are no Django model, such as the sheets of an attached file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agent.tools.call_context import CallContext


@dataclass(frozen=True)
class LocalColumn:
    """`values(ctx)` is called only if a query reads the column, and may pause the call.

    Values are str, int, Decimal, bool, date, datetime or time, and None where a cell is empty. A
    number has at most `places` decimal places. `SELECT *` leaves out a column that is not `listed`.
    `written(ctx)` gives the text from which the values were read.
    """

    name: str
    kind: Literal["text", "number", "boolean", "date", "datetime", "time"]
    values: Callable[[CallContext], Sequence[Any]]
    places: int = 0
    listed: bool = True
    written: Callable[[CallContext], Sequence[str | None]] | None = None


@dataclass(frozen=True)
class LocalTable:
    """Rows held in memory, which a query can join with any other table. Captions say `title`."""

    name: str
    title: str
    columns: Sequence[LocalColumn]
