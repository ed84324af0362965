"""Columns of numbers, as spreadsheets write them.

Digits that are no quantity stay text: 007, +8613800138000, and more than Excel's 15 digits.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from agent.files.sheets import Column

# The styles, each named after its decimal mark.
POINT, COMMA = "point", "comma"
MARKS = {POINT: (".", ","), COMMA: (",", ".")}
CURRENCIES = "¥￥$€£"
_WHOLE = r"(?:[1-9][0-9]{0,14}|0)"
_ADDRESS = r"[0-9]{1,3}(?:\.[12][0-9]{2}){3}$"  # 192.168.100.101


def _any_other(pattern: str) -> re.Pattern[str]:
    """Finds a line that is neither empty nor `pattern`, in one pass over a whole column."""
    return re.compile(rf"\n(?!{pattern}\n|\n|\Z)")


def _formatted(decimal: str, thousands: str) -> re.Pattern[str]:
    point, gap = re.escape(decimal), rf"[{thousands}'’\u00a0\u202f]"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}}){{1,6}}|{_WHOLE})"
    digits = rf"(?:{whole}(?:{point}[0-9]{{1,20}})?|{point}[0-9]{{1,20}})"
    return re.compile(
        rf"(?!{_ADDRESS}|\+[0-9]{{7}})(?P<before>[-+(]?)(?P<unit>[{CURRENCIES}]?) ?(?P<sign>-?)"
        rf"(?P<digits>{digits}(?:[eE][-+][0-9]{{1,2}})?)"
        rf"\s?(?P<suffix>[{CURRENCIES}%]?)(?P<after>[-)]?)"
    )


_NOT_WHOLE = _any_other(rf"-?{_WHOLE}")
_NOT_PLAIN = _any_other(rf"-?{_WHOLE}(?:\.[0-9]{{1,20}})?")
_FORMATTED = {style: _formatted(*marks) for style, marks in MARKS.items()}
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_NO_GAPS = {
    style: str.maketrans(decimal, ".", f"{thousands}'’\u00a0\u202f")
    for style, (decimal, thousands) in MARKS.items()
}


def read_numbers(name: str, cells: list[str]) -> dict[str, Column]:
    """The column in each style that fits all of its cells."""
    text = "\n".join(["", *cells, ""])
    if text.count("\n") > len(cells) + 1:
        return {}
    if not _NOT_WHOLE.search(text):
        return dict.fromkeys(MARKS, Column(name, "number", read_each(int, cells)))
    found = {
        POINT: _read(cells, POINT) if _NOT_PLAIN.search(text) else read_each(Decimal, cells),
        COMMA: _read(cells, COMMA),
    }
    return {style: Column(name, "number", values) for style, values in found.items() if values}


def read_each(read: Callable[[str], Any], cells: list[str]) -> list[Any]:
    """The cells' values, with None for an empty one."""
    return list(map(read, cells)) if all(cells) else [read(c) if c else None for c in cells]


def _read(cells: list[str], style: str) -> list[Any] | None:
    """None unless all are numbers, with one currency at most."""
    values: dict[str, Decimal] = {}
    units = set()
    for cell in cells:
        if not cell or cell in values:
            continue
        if not (found := _FORMATTED[style].fullmatch(cell)):
            return None
        before, unit, minus, digits, suffix, after = found.groups()
        if not (sign := _SIGNS.get(before + minus + after)):
            return None
        number = Decimal(digits.translate(_NO_GAPS[style])) * sign
        values[cell] = number.scaleb(-2) if suffix == "%" else number
        units.add(unit + suffix)
    return None if len(units - {""}) > 1 else list(map(values.get, cells))
