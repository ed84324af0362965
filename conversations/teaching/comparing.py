"""Whether two queries gave the same result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from agent.tables.query.parse.parser import parse, unwrap

# Databases add and divide fractions in their own ways, which show only beyond this.
_DIGITS = Context(prec=12)
Row = tuple[Any, ...]


def comparable(rows: Sequence[Sequence[Any]], kinds: Sequence[str]) -> list[Row]:
    """The rows with their numbers as numbers, so that 5, 5.0 and "5.00" are equal."""
    return [
        tuple(_number(v) if kind == "number" else v for v, kind in zip(row, kinds, strict=True))
        for row in rows
    ]


def _number(value: Any) -> Any:
    try:
        number = Decimal(str(value))
    except InvalidOperation:  # empty, or hidden
        return value
    return number if number == number.to_integral() else _DIGITS.plus(number)


def is_ordered(sql: str) -> bool:
    """Whether a query asks for its rows in some order."""
    return bool(unwrap(parse(sql)).args.get("order"))


def same_result(right: list[Row], given: list[Row], *, ordered: bool) -> bool:
    """Whether `given` has just the `right` rows. Its columns may be more, and in any order."""
    if len(right) != len(given):
        return False
    collect = list if ordered else Counter

    def pairings(chosen: list[int]) -> Iterator[list[int]]:
        """Each way to go on from the given columns that match the first of the right ones."""
        if len(chosen) == len(right[0]):
            yield chosen
            return
        wanted = collect(row[: len(chosen) + 1] for row in right)
        # Of equal columns one is enough, or a row of zeros would be tried in every order.
        rest = {
            tuple(row[at] for row in given): at for at in range(len(given[0])) if at not in chosen
        }
        for columns in ([*chosen, at] for at in rest.values()):
            if collect(tuple(row[at] for at in columns) for row in given) == wanted:
                yield from pairings(columns)

    return not right or any(pairings([]))
