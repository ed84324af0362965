"""From a file's bytes to its tables."""

from pathlib import PurePath

from agent.files import refusals
from agent.files.layout import read_sheet
from agent.files.separated import read_separated
from agent.files.sheets import Sheet
from agent.files.workbooks import SIGNATURES, read_workbook

# Many systems export text under the name .xls.
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".xls")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".ods")


def read_file(data: bytes, name: str) -> list[Sheet]:
    """The visible sheets that have rows; there is at least one. Raises UnreadableFile."""
    suffix = PurePath(name.strip()).suffix.lower()
    if suffix not in SUFFIXES:
        raise refusals.other_kind()
    if len(data) > refusals.MAX_BYTES:
        raise refusals.too_many_bytes()
    if not data:
        raise refusals.empty()
    if data.startswith(SIGNATURES):
        grids = read_workbook(data)
    elif suffix in TEXT_SUFFIXES:
        grids = [read_separated(data)]
    else:
        raise refusals.damaged()
    sheets = [sheet for grid in grids if (sheet := read_sheet(grid))]
    if not sheets:
        raise refusals.empty()
    if sum(len(sheet.lines) for sheet in sheets) > refusals.MAX_ROWS:
        raise refusals.too_many_rows()
    return sheets
