"""The script that workbooks.py runs: a workbook on standard input, and JSON on standard output.

It prints each sheet's name, row numbers and columns of text, whether a cell held a fraction, and
whether formulas lack results; or else one word for the problem. It imports nothing of the project,
so that it starts quickly.
"""

import gc
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from xml.etree import ElementTree

# Excel shows this many digits, and those after them are noise from binary fractions.
DIGITS = ".15g"
# A number format that pads with zeros, as for codes: 000, 000\-0000 or "No."0000.
_LITERAL = r'"[^"]*"|\\.|[- ]'
_PADDED = re.compile(rf"(?:(?:{_LITERAL})*0){{2,}}")
_NO_RESULT = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')
_PLACE = re.compile(r"([A-Z]+)([0-9]+)")


class Problem(Exception):
    """A key of `workbooks.PROBLEMS`."""


def read(data: bytes, limits: dict[str, int]) -> list[Any]:
    """The visible sheets that have cells. Raises Problem."""
    import python_calamine as calamine

    sheets, left = [], dict(limits)

    def spend(limit: str, amount: int, problem: str) -> None:
        left[limit] -= amount
        if left[limit] < 0:
            raise Problem(problem)

    try:
        book = calamine.load_workbook(io.BytesIO(data))
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        has_merges, lacks_results = _look_for_marks(archive) if archive else (True, False)
        for about in book.sheets_metadata:
            is_visible = about.visible == calamine.SheetVisibleEnum.Visible
            if not is_visible or about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            if not sheet.start:
                continue
            spend("sheets", 1, "sheets")
            spend("cells", sheet.height * sheet.width, "size")
            rows: list[Any] = sheet.to_python(preserve_errors=True)
            for row, column, code in _padded_cells(archive, about.name) if archive else ():
                cells = rows[row - sheet.start[0]]
                cells[column - sheet.start[1]] = _pad(cells[column - sheet.start[1]], code)
            if has_merges:
                _fill_merged(rows, sheet.merged_cell_ranges, *sheet.start)
            filled = [at for at, row in enumerate(rows) if row.count("") < len(row)]
            spend("lines", len(filled), "lines")
            columns = list(map(_texts, zip(*(rows[at] for at in filled), strict=True)))
            spend("characters", sum(sum(map(len, column)) for column in columns), "size")
            has_fractions = any(type(v) is float and v % 1 for row in rows for v in row)
            numbers = [at + sheet.start[0] + 1 for at in filled]
            sheets.append([about.name, numbers, columns, has_fractions, lacks_results])
    except calamine.PasswordError:
        raise Problem("encrypted") from None
    except MemoryError:
        raise Problem("size") from None
    except Problem:
        raise
    except BaseException as error:  # a panic in the library is no Exception
        raise Problem("size" if "limit exceeded" in str(error) else "damaged") from None
    return sheets


def _look_for_marks(archive: zipfile.ZipFile) -> tuple[bool, bool]:
    """Whether any cells are merged, and whether a formula was saved without its result.

    The library takes as long again to find no merges, and gives such a formula as an empty cell.
    """
    has_merges = lacks_results = False
    for text in (archive.read(n) for n in archive.namelist() if "worksheets" in n.lower()):
        has_merges |= b"mergeCell" in text
        lacks_results |= b"</f>" in text and bool(_NO_RESULT.search(text))
    return has_merges, lacks_results


def _padded_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and format of each number that is padded. The library reads no formats."""

    def find(part: str, path: str) -> list[Any]:
        is_there = part in archive.namelist()
        return ElementTree.fromstring(archive.read(part)).findall(path) if is_there else []

    formats = find("xl/styles.xml", "{*}numFmts/{*}numFmt")
    codes = {own.get("numFmtId"): own.get("formatCode", "").partition(";")[0] for own in formats}
    if not (padded := {key: code for key, code in codes.items() if _PADDED.fullmatch(code)}):
        return
    styles = enumerate(find("xl/styles.xml", "{*}cellXfs/{*}xf"))
    by_style = {str(at): padded.get(style.get("numFmtId")) for at, style in styles}
    [entry] = (e for e in find("xl/workbook.xml", "{*}sheets/{*}sheet") if e.get("name") == sheet)
    [link] = (value for name, value in entry.items() if name.endswith("}id"))
    [part] = (e for e in find("xl/_rels/workbook.xml.rels", "*") if e.get("Id") == link)
    path = "xl/" + part.get("Target").removeprefix("/").removeprefix("xl/")
    for _event, row in ElementTree.iterparse(archive.open(path)):
        if row.tag.endswith("}row"):
            for cell in row:
                code = by_style.get(cell.get("s", "0"))
                place = code and cell.findtext("{*}v") and _PLACE.fullmatch(cell.get("r", ""))
                if code and place and cell.get("t", "n") == "n":
                    letters = enumerate(reversed(place[1]))
                    column = sum((ord(letter) - 64) * 26**at for at, letter in letters)
                    yield int(place[2]) - 1, column - 1, code
            row.clear()


def _pad(number: Any, code: str) -> Any:
    """As Excel shows it. A fraction, which Excel would round, stays as it is."""
    if not isinstance(number, int | float) or number < 0 or number % 1:
        return number
    parts = re.findall(f"{_LITERAL}|0", code)
    places = parts.count("0")
    text = str(int(number)).zfill(places)
    digits = iter([text[: 1 - places], *text[1 - places :]])
    return "".join(
        next(digits) if part == "0" else part.removeprefix("\\").strip('"') for part in parts
    )


def _fill_merged(rows: list[Any], ranges: list[Any], top: int, left: int) -> None:
    """A name or a date that spans rows belongs to each. An amount must not count twice."""
    for (first, column), (last, _last_column) in ranges:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            value = rows[first - top][column - left]
            if isinstance(value, str | date):
                for row in rows[first - top + 1 : last - top + 1]:
                    if row.count("") < len(row):
                        row[column - left] = value


def _texts(cells: Sequence[Any]) -> list[str]:
    return [
        cell
        if type(cell) is str
        else (str(int(cell)) if cell.is_integer() else format(cell, DIGITS))
        if type(cell) is float
        else str(getattr(cell, "value", cell))  # an error's value is such as #N/A
        for cell in cells
    ]


def main() -> None:
    """Read under the limits that the one argument gives."""
    limits = json.loads(sys.argv[1])
    gc.disable()
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # a lower limit is in force, or there can be none
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (limits["memory"], limits["memory"]))
    try:
        found: Any = read(sys.stdin.buffer.read(), limits)
    except Problem as problem:
        found = str(problem)
    sys.stdout.buffer.write(json.dumps(found, ensure_ascii=False).encode())


if __name__ == "__main__":
    main()
