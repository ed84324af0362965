"""Finds the lines of a sheet that may be no rows. Only the user can say, so they are asked."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from agent.files.sheets import Line, Sheet, filled

# A total and the signatures below it are among this many lines.
FOOT_LINES = 4
# Above those, a total's label is in one of the first columns.
LABEL_COLUMNS = 2
CENT = Decimal("0.01")
HINTS = ("计", "計", "汇总", "otal", "OTAL")
_TOTAL = re.compile(
    r"(?P<of>.{0,30}?)((sub)?totals?|\bsum|[合总總共小]\s*[计計]|汇总)(\s*[(（].*)?[\s:：]*",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)[0-9]{2}")


def is_like_a_row(header: Sequence[str]) -> bool:
    """Whether it holds a figure, a date or an address."""
    values = [
        cell
        for cell in map(str.strip, header)
        if "@" in cell or (any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)))
    ]
    if values[1:] and all(map(_YEAR.fullmatch, values)):
        return any(int(b) - int(a) != 1 for a, b in pairwise(values))
    return bool(values)


def find_totals(sheet: Sheet, lines: list[Line], width: int) -> list[Line]:
    """Those of a sheet's lines that may be totals, and the remarks below the last."""
    return _labelled(sheet, lines, width) or (lines[-1:] if _ends_in_sum(sheet) else [])


def _labelled(sheet: Sheet, lines: list[Line], width: int) -> list[Line]:
    suspects = dict(lines[-FOOT_LINES:])
    for column in sheet.columns[:LABEL_COLUMNS]:
        text = "".join(column.written) if column.kind == "text" else ""
        for hint in (hint for hint in HINTS if hint in text):
            pairs = zip(lines, column.written, strict=True)
            suspects.update(line for line, cell in pairs if hint in cell)
    totals = sorted(line for line in suspects.items() if _is_labelled(line, width))
    below = [line for line in lines[-FOOT_LINES - 1 :] if totals and line[0] > totals[-1][0]]
    if len(below) <= FOOT_LINES and all(filled(line) < width for line in below):
        totals += below
    return totals if len(totals) < len(lines) else []


def _ends_in_sum(sheet: Sheet) -> bool:
    """Whether the last row, whatever its label, adds up a column and is unlike the others."""
    if len(sheet.lines) < 3:
        return False
    has_gap = any(not c.written[-1] and all(c.written[:-1]) for c in sheet.columns)
    if len(sheet.lines) < 5 and not has_gap:  # as 1, 2 and 3 add up by chance
        return False
    columns = (c for own in sheet.columns for c in (own, *own.readings.values()))
    numbers = (c.values for c in columns if c.kind == "number" and c.values[-1])
    return any(_is_sum(values[-1], [*filter(None, values[:-1])]) for values in numbers)


def _is_sum(last: Decimal, terms: list[Decimal]) -> bool:
    return len(terms) > 1 and abs(sum(terms) - last) < CENT


def _is_labelled(line: Line, width: int) -> bool:
    """With more words, as in "North total", it is a label only where cells are left empty."""
    cells = [cell.strip() for cell in line[1]]
    found = next(filter(None, map(_TOTAL.fullmatch, cells)), None)
    has_figure = any(map(str.isdigit, "".join(cells)))
    return bool(found and has_figure and (not found["of"] or filled(line) < width))
