"""Finds the table in a sheet: its header, its rows, and what stands above and below them."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import zip_longest
from operator import itemgetter

from django.utils.translation import gettext as _

from agent.files import refusals
from agent.files.cells import first_odd_cell, read_columns
from agent.files.sheets import LINE, Column, Grid, Line, Sheet

# The header is among this many lines, and a total among as many as FOOT_LINES.
HEAD_LINES = 50
FOOT_LINES = 4
# Leaves room for the titles and headers of all sheets.
MAX_LINES = refusals.MAX_ROWS + 500
MAX_NAME_LENGTH = 60
MAX_QUOTED_LENGTH = 30
CENT = Decimal("0.01")
_TOTAL = re.compile(r"(grand )?totals?|sum|[合总總共]\s*[计計]|汇总", re.IGNORECASE)


def read_sheet(grid: Grid) -> Sheet | None:
    """The sheet's table, or None if it has no rows. Raises UnreadableFile."""
    if (at := _find_total(grid.lines)) is None:
        return _read_table(grid)
    number, cells = grid.lines[at]
    sheet = _read_table(replace(grid, lines=grid.lines[:at]))
    if sheet and _adds_up(sheet, cells, grid):
        note = _("Line %(line)d is the total of those above, so the table ends before it.")
    else:
        sheet = _read_table(grid)
        note = _("Line %(line)d may be a total, but does not add up. It counts as a row.")
    return sheet and replace(sheet, notes=[*sheet.notes, note % {"line": number}])


def _read_table(grid: Grid) -> Sheet | None:
    head = [line for line in grid.lines[:HEAD_LINES] if _filled(line)]
    if not head:
        return None
    header, last_line, notes = _find_header(head)
    lines = grid.lines[bisect(grid.lines, last_line, key=itemgetter(0)) :]
    if not lines:
        return None
    names, texts = _columns(header, lines)
    columns = read_columns(names, texts, has_decimal_point=grid.has_decimal_point)
    sheet = _without_empty_rows(Sheet(grid.name, columns, list(map(itemgetter(0), lines))))
    if len(names) > 2 and _filled(lines[-1]) == 1:
        note = _("Line %(line)d has a single cell, and may be a remark. It counts as a row.")
        notes.append(note % {"line": lines[-1][0]})
    notes += filter(None, (_note_on(column, sheet.lines) for column in sheet.columns))
    return replace(sheet, notes=notes) if sheet.lines else None


def _filled(line: Line) -> int:
    return sum(bool(cell.strip()) for cell in line[1])


def _find_header(head: list[Line]) -> tuple[Sequence[str], int, list[str]]:
    """The header's cells, its last line, and a note if anything is left out above it."""
    width = max(map(_filled, head))
    following = zip_longest(head, head[1:])
    line, below = next(pair for pair in following if not _is_title(*pair, width))
    (number, cells), notes = line, []
    if line is not head[0]:
        note = _("The header is on line %(line)d, and what is above it is left out.")
        notes.append(note % {"line": number})
    if not any(character.isalpha() for cell in cells for character in cell):
        return [""] * len(cells), number - 1, [_("There is no header, so every line is a row.")]
    if below and (joined := _joined_headers(cells, below[1])):
        return joined, below[0], notes
    return cells, number, notes


def _is_title(line: Line, below: Line | None, width: int) -> bool:
    """A title fills at most half of the table's width, or has an empty line below it."""
    filled = _filled(line)
    if not below or filled == width or _joined_headers(line[1], below[1]):
        return False
    is_apart = below[0] > line[0] + 1 and filled < _filled(below)
    return is_apart or filled * 2 < width or (filled * 2 == width and bool(line[1][0].strip()))


def _joined_headers(upper: Sequence[str], lower: Sequence[str]) -> list[str] | None:
    """One header from two lines, where a group's name spans the names of several columns."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    pairs_in_use = [pair for pair in pairs if any(pair)]
    starts_with_tall_cell = pairs_in_use[0][1] in ("", pairs_in_use[0][0])
    has_group = any(a and b and a != b for a, b in pairs) and any(not a for a, _b in pairs_in_use)
    is_words = all(any(map(str.isalpha, b)) for _a, b in pairs if b)
    if not (starts_with_tall_cell and has_group and is_words):
        return None
    names, group = [], ""
    for above, name in pairs:
        group = above or group
        names.append(above if name in ("", above) else f"{group} {name}")
    return names


def _columns(header: Sequence[str], lines: list[Line]) -> tuple[list[str], list[Sequence[str]]]:
    """The name and the cells of each column that has either."""
    rows = list(map(itemgetter(1), lines))
    width, lengths = len(header), set(map(len, rows))
    for number, cells in lines if max(lengths) > width else ():
        if "".join(cells[width:]).strip():
            message = _(
                "Line %(line)d has more cells than the header. "
                "A cell that holds the separator needs quotation marks."
            )
            raise refusals.UnreadableFile(message % {"line": number})
    if width * len(rows) > refusals.MAX_CELLS:
        raise refusals.too_much_inside()
    if min(lengths) < width:
        rows = [(*cells, *[""] * (width - len(cells))) for cells in rows]
    names: dict[str, str] = {}
    texts: list[Sequence[str]] = []
    for number, title in enumerate(header, 1):
        cells = list(map(itemgetter(number - 1), rows))
        if title.strip() or "".join(cells).strip():
            name = _new_name(title, number, names)
            names[unicodedata.normalize("NFKC", name).casefold()] = name
            texts.append(cells)
        if len(names) > refusals.MAX_COLUMNS:
            raise refusals.too_many_columns()
    return list(names.values()), texts


def _new_name(title: str, number: int, taken: dict[str, str]) -> str:
    words = unicodedata.normalize("NFC", title.replace("\0", "")).split()
    name = " ".join(words)[:MAX_NAME_LENGTH].strip() or f"column{number}"
    while unicodedata.normalize("NFKC", name).casefold() in (LINE, *taken):
        name = f"{name}_{number}"
    return name


def _without_empty_rows(sheet: Sheet) -> Sheet:
    """Lines of spaces, or of dashes, prove to be empty only once their cells are read."""
    empty: Sequence[int] = range(len(sheet.lines))
    for column in sheet.columns:
        values = column.values
        if not (empty := [at for at in empty if values[at] is None]):
            return sheet
    kept = sorted(set(range(len(sheet.lines))).difference(empty))

    def shorter(column: Column) -> Column:
        readings = {style: shorter(reading) for style, reading in column.readings.items()}
        return replace(column, values=[column.values[at] for at in kept], readings=readings)

    lines = [sheet.lines[at] for at in kept]
    return replace(sheet, columns=list(map(shorter, sheet.columns)), lines=lines)


def _find_total(lines: list[Line]) -> int | None:
    """The place of the last line that is more than a remark, if it calls itself a total."""
    for at in reversed(range(len(lines))[2:][-FOOT_LINES:]):
        cells = [cell.strip(" :：") for cell in lines[at][1] if cell.strip()]
        if cells and _TOTAL.fullmatch(cells[0]):
            return at
        if len(cells) > 1:
            break
    return None


def _adds_up(sheet: Sheet, cells: Sequence[str], grid: Grid) -> bool:
    """Whether one of `cells` is the sum of one of the sheet's columns."""
    sums = {sum(filter(None, c.values)) for c in sheet.columns if c.kind == "number"}
    texts = [[cell] for cell in cells]
    read = read_columns(list(cells), texts, has_decimal_point=grid.has_decimal_point)
    stated = (c.values[0] for column in read for c in (column, *column.readings.values()))
    numbers = [value for value in stated if isinstance(value, int | Decimal) and value]
    return any(abs(total - number) < CENT for total in sums for number in numbers)


def _note_on(column: Column, lines: Sequence[int]) -> str | None:
    if column.kind != "text" or column.readings or (at := first_odd_cell(column.values)) is None:
        return None
    note = _("“%(column)s” is read as text, because line %(line)d holds “%(value)s”.")
    value = column.values[at][:MAX_QUOTED_LENGTH]
    return note % {"column": column.name, "line": lines[at], "value": value}
