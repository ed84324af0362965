"""Makes XLSX files for tests."""

import io
from datetime import date, datetime

from xlsxwriter import Workbook


def workbook(edit=None, **sheets):
    """The bytes of a workbook with these sheets of rows. `edit` is given the open workbook."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        formats = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm"}),
        }
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for down, row in enumerate(rows):
                for across, cell in enumerate(row):
                    sheet.write(down, across, cell, formats.get(type(cell)))
        if edit:
            edit(book)
    return file.getvalue()
