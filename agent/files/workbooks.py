"""Workbooks, which are read in a process of their own.

A few kilobytes can ask the library for gigabytes, as one cell far from the others does. Without
them it aborts its process, which must not be the worker.
"""

import io
import json
import logging
import subprocess
import sys
import zipfile
from pathlib import Path

from django.utils.translation import gettext as _

from agent.files import refusals
from agent.files.layout import MAX_LINES
from agent.files.sheets import Grid, Line

logger = logging.getLogger(__name__)

ZIP = b"PK\x03\x04"
# The container of XLS files, and of every encrypted workbook.
COMPOUND = b"\xd0\xcf\x11\xe0"
ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
SIGNATURES = (ZIP, COMPOUND)
MAX_UNPACKED_BYTES = 200 * 1024 * 1024
MAX_SECONDS = 30
LIMITS = {
    "memory": 768 * 1024 * 1024,
    "characters": 50_000_000,
    "cells": refusals.MAX_CELLS,
    "lines": MAX_LINES,
    "sheets": refusals.MAX_SHEETS,
}
PROBLEMS = {
    "encrypted": refusals.encrypted,
    "damaged": refusals.damaged,
    "lines": refusals.too_many_rows,
    "sheets": refusals.too_many_sheets,
    "size": refusals.too_much_inside,
}


def read_workbook(data: bytes) -> list[Grid]:
    """The visible sheets. Raises UnreadableFile."""
    if data.startswith(ZIP):
        _check_archive(data)
    elif ENCRYPTED in data:
        raise refusals.encrypted()
    script = Path(__file__).with_name("workbook_process.py")
    command = [sys.executable, "-P", str(script), json.dumps(LIMITS)]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise refusals.too_much_inside() from None
    if done.returncode == 1:  # an exception, where lack of memory ends it by a signal
        raise RuntimeError(done.stderr.decode(errors="replace"))
    if done.returncode:
        logger.warning("Reading a workbook was aborted: %r", done.stderr[:200])
        raise refusals.too_much_inside()
    found = json.loads(done.stdout)
    if isinstance(found, str):
        raise PROBLEMS[found]()
    note = _(
        "Some formulas have no saved result, and count as empty. Open the file and save it again."
    )
    grids = []
    for name, numbers, columns, has_fractions, lacks_results in found:
        rows = zip(numbers, zip(*columns, strict=True), strict=True)
        lines: list[Line] = [row for row in rows if row[1][0].strip() or "".join(row[1]).strip()]
        grids.append(Grid(name, lines, has_fractions, [note] if lacks_results else []))
    return grids


def _check_archive(data: bytes) -> None:
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise refusals.damaged() from None
    if any(part.flag_bits & 1 for part in parts):
        raise refusals.encrypted()
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise refusals.too_much_inside()
    if not any(part.filename.lower().startswith(("xl/", "xl\\", "content.xml")) for part in parts):
        raise refusals.other_kind()
