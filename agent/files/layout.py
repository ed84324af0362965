"""Finds the table in a sheet: its header, its rows, and what stands above them."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from operator import itemgetter

from django.utils.translation import gettext as _

from agent.files import refusals
from agent.files.cells import first_odd_cell, read_columns
from agent.files.doubts import find_totals, is_like_a_row
from agent.files.sheets import HEADER, LINE, TOTALS, Column, Grid, Line, Sheet, filled

# The header is among this many lines.
HEAD_LINES = 50
# Leaves room for the titles and headers of all sheets.
MAX_LINES = refusals.MAX_ROWS + 500
MAX_NAME_LENGTH = 60
MAX_QUOTED_LENGTH = 30


@dataclass
class _Layout:
    grid: Grid
    header: Sequence[str]
    lines: list[Line]
    notes: list[str]
    doubts: dict[str, list[Line]] = field(default_factory=dict)

    def sheet(self, kept: Collection[str] = ()) -> Sheet:
        """The table, without the lines of the doubts that are not `kept`."""
        lines, notes = self.lines, [*self.grid.notes, *self.notes]
        if HEADER in kept:
            lines = self.doubts[HEADER] + lines
        if TOTALS in self.doubts and TOTALS not in kept:
            totals = dict(self.doubts[TOTALS])
            lines = [line for line in lines if line[0] not in totals]
            note = _("Line %(line)d may be a total. You will be asked whether it counts.")
            notes.append(note % {"line": min(totals)})
        names, texts = _columns(self.header, lines)
        columns = read_columns(names, texts, has_decimal_point=self.grid.has_decimal_point)
        numbers = list(map(itemgetter(0), lines))
        if len(names) > 2 and filled(lines[-1]) == 1:
            note = _("Line %(line)d has a single cell, and may be a remark. It counts as a row.")
            notes.append(note % {"line": numbers[-1]})
        notes += filter(None, (_note_on(column, numbers) for column in columns))
        return Sheet(self.grid.name, columns, numbers, notes, self.doubts, self.sheet)


def read_sheet(grid: Grid) -> Sheet | None:
    """The sheet's table, or None if it has no rows. Raises UnreadableFile."""
    if not grid.lines or not (layout := _find_header(grid)).lines:
        return None
    sheet = layout.sheet()
    if not (totals := find_totals(sheet, layout.lines, filled((0, layout.header)))):
        return sheet
    layout.doubts[TOTALS] = totals
    return layout.sheet()


def _find_header(grid: Grid) -> _Layout:
    head = grid.lines[:HEAD_LINES]
    width = max(map(filled, head))
    following = zip_longest(head, head[1:])
    line, below = next(pair for pair in following if not _is_title(*pair, width))
    (number, cells), notes = line, []
    rows = grid.lines[head.index(line) + 1 :]
    if line is not head[0]:
        note = _("The header is on line %(line)d, and what is above it is left out.")
        notes.append(note % {"line": number})
    if is_like_a_row(cells) and not any(map(str.isalpha, "".join(cells))):
        notes.append(_("There is no header, so every line is a row."))
        return _Layout(grid, [""] * len(cells), [line, *rows], notes)
    if below and rows[1:] and (joined := _joined_headers(cells, below[1])):
        # In a workbook, a cell that spans both lines shows that they belong together.
        is_merged = any(a.strip() and a == b for a, b in zip(cells, below[1], strict=False))
        return _Layout(grid, joined, rows[1:], notes, {} if is_merged else {HEADER: [below]})
    if below and rows[1:] and _is_fuller_header(below, line, rows[1]):
        return _Layout(grid, below[1], rows[1:], notes, {HEADER: [below]})
    return _Layout(grid, cells, rows, notes, {HEADER: [line]} if is_like_a_row(cells) else {})


def _is_title(line: Line, below: Line | None, width: int) -> bool:
    """A title fills at most half of the table's width, or has an empty line below it."""
    count = filled(line)
    if not below or count == width or _joined_headers(line[1], below[1]):
        return False
    is_apart = below[0] > line[0] + 1 and count < filled(below)
    return is_apart or count * 2 < width or (count * 2 == width and bool(line[1][0].strip()))


def _is_fuller_header(line: Line, above: Line, below: Line) -> bool:
    """As under "Unit: kg, , Date: …": it has more cells, and lacks the figures of the next."""
    is_fuller = filled(line) > filled(above) and bool(above[1][0].strip())
    return is_fuller and is_like_a_row(below[1]) and not is_like_a_row(line[1])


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


def _note_on(column: Column, lines: Sequence[int]) -> str | None:
    if column.kind != "text" or column.readings or (at := first_odd_cell(column.values)) is None:
        return None
    note = _("“%(column)s” is read as text, because line %(line)d holds “%(value)s”.")
    value = column.values[at][:MAX_QUOTED_LENGTH]
    return note % {"column": column.name, "line": lines[at], "value": value}
