"""The script that workbooks.py runs: a workbook on standard input, and JSON on standard output.

It prints each sheet's name, row numbers, columns of text and whether a cell held a fraction; or
else one word for the problem. It imports nothing of the project, so that it starts quickly.
"""

import gc
import io
import json
import sys
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

# Excel shows this many digits, and those after them are noise from binary fractions.
DIGITS = ".15g"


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
        has_merges = _may_have_merges(data)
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
            if has_merges:
                _fill_merged(rows, sheet.merged_cell_ranges, *sheet.start)
            filled = [at for at, row in enumerate(rows) if row.count("") < len(row)]
            spend("lines", len(filled), "lines")
            cells = list(zip(*(rows[at] for at in filled), strict=True))
            columns = list(map(_texts, cells))
            spend("characters", sum(sum(map(len, column)) for column in columns), "size")
            has_fractions = any(type(v) is float and v % 1 for row in rows for v in row)
            numbers = [at + sheet.start[0] + 1 for at in filled]
            sheets.append([about.name, numbers, columns, has_fractions])
    except calamine.PasswordError:
        raise Problem("encrypted") from None
    except MemoryError:
        raise Problem("size") from None
    except Problem:
        raise
    except BaseException as error:  # a panic in the library is no Exception
        raise Problem("size" if "limit exceeded" in str(error) else "damaged") from None
    return sheets


def _may_have_merges(data: bytes) -> bool:
    """The library takes as long again to find that there are none, and cannot read an ODS's."""
    if not data.startswith(b"PK"):
        return True
    archive = zipfile.ZipFile(io.BytesIO(data))
    sheets = (name for name in archive.namelist() if "worksheets" in name.lower())
    return any(b"mergeCell" in archive.read(name) for name in sheets)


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
