"""What a file is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["text", "number", "boolean", "date", "datetime"]
# The name under which a query reads each row's line.
LINE = "_line"
# A row's number in a spreadsheet program, and the text of its cells.
Line = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Grid:
    """A sheet's rows as text, before anything is known of headers and kinds."""

    name: str
    lines: list[Line]
    # Whether 1.234 is a fraction where nothing in the sheet says otherwise.
    has_decimal_point: bool = False


@dataclass(frozen=True)
class Column:
    """`values` are str, int, Decimal, bool, date or datetime, and None for an empty cell.

    A column such as 01/02/2026 that can be read in several ways stays text. `readings` then holds
    its values under each style's name, for the user to choose from.
    """

    name: str
    kind: Kind
    values: Sequence[Any]
    readings: dict[str, "Column"] = field(default_factory=dict)


@dataclass(frozen=True)
class Sheet:
    """A table. `lines` has each row's number in the file, and `notes` what its user should know."""

    name: str
    columns: list[Column]
    lines: Sequence[int]
    notes: list[str] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        """Each row's values, by their columns' names."""
        names = [column.name for column in self.columns]
        values = zip(*(column.values for column in self.columns), strict=True)
        return [dict(zip(names, row, strict=True)) for row in values]
