"""Text whose cells are separated by commas, semicolons or tabs."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice

from django.utils.translation import gettext as _

from agent.files import refusals
from agent.files.layout import HEAD_LINES, MAX_LINES
from agent.files.sheets import Grid, Line

# What spreadsheet programs save in.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp1251", "cp1252"),
)
SEPARATORS = ",;\t"
HEAD_LENGTH = 100_000
SAMPLE_BYTES = 16_000
_ASCII = bytes(range(9, 127))
_LONG_ASCII = re.compile(rb"(?<=[\t-~]{12})[\t-~]{12,}(?=[\t-~]{12})")


def read_separated(data: bytes) -> Grid:
    """The file's one sheet. Raises UnreadableFile."""
    text = _decode(data).replace("\0", "")
    if text.lstrip().startswith(("<", "{")):
        raise refusals.other_kind()
    separator = max(SEPARATORS, key=lambda separator: _fit(text[:HEAD_LENGTH], separator))
    if text.count(separator) > refusals.MAX_CELLS:
        raise refusals.too_much_inside()
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines: list[Line] = []
    try:
        # As tuples of text, the garbage collector soon stops looking at them.
        filled = ((number, tuple(row)) for number, row in enumerate(reader, 1) if any(row))
        lines.extend(islice(filled, MAX_LINES + 1))
    except csv.Error as error:
        message = _("The file is damaged: a quotation mark on line %(line)d is out of place.")
        if "field limit" in str(error):
            message = _("A cell on line %(line)d is too long, or lacks its closing quotation mark.")
        raise refusals.UnreadableFile(
            message % {"line": lines[-1][0] + 1 if lines else 1}
        ) from None
    if len(lines) > MAX_LINES:
        raise refusals.too_many_rows()
    # Where the comma is the decimal mark, programs separate with something else.
    return Grid("", lines, has_decimal_point=separator == ",")


def _decode(data: bytes) -> str:
    import chardet

    found = chardet.detect(
        _sample(data), max_bytes=SAMPLE_BYTES, prefer_superset=True, include_encodings=ENCODINGS
    )
    if not found["encoding"]:
        raise refusals.other_kind()
    try:
        return data.decode(found["encoding"])
    except UnicodeDecodeError:
        raise refusals.damaged() from None


def _sample(data: bytes) -> bytes:
    """Long runs of ASCII say nothing of the encoding, and would outvote a Chinese header."""
    start = max(len(data) - len(data.lstrip(_ASCII)) - 12, 0)
    end = start + 4 * SAMPLE_BYTES
    return (
        _LONG_ASCII.sub(b"", data[start:end]) + data[end : end + SAMPLE_BYTES].partition(b"\n")[0]
    )


def _fit(head: str, separator: str) -> tuple[int, int, int]:
    """The right separator splits the most lines, and most evenly."""
    widths: list[int] = []
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
        widths.extend(islice(filter(None, map(len, rows)), HEAD_LINES))
    split = [width for width in widths if width > 1]
    if len(split) * 3 <= len(widths) or (len(split) < len(widths) and len(split) < 2):
        return 0, 0, 0  # a single column, some of whose cells have this character
    return len(split), -len(set(split)), sum(split)
