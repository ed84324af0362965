"""A file as people save it gives the table of a clean one, or a message that says why not."""

import csv
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.files import workbooks
from agent.files.reader import read_file
from agent.files.refusals import FileTooLarge, UnreadableFile
from tests.support.workbooks import workbook

CLEAN = "编号,名称,额度,日期\n007,青云商行,1200.50,2026-03-04\n012,白鹤堂,-40,2026-11-25\n"
ROWS = [
    {"编号": "007", "名称": "青云商行", "额度": Decimal("1200.50"), "日期": date(2026, 3, 4)},
    {"编号": "012", "名称": "白鹤堂", "额度": -40, "日期": date(2026, 11, 25)},
]


@pytest.fixture(autouse=True)
def in_english():
    with translation.override("en"):
        yield


def sheet_of(text, encoding="utf-8"):
    [sheet] = read_file(text.encode(encoding), "list.csv")
    return sheet


def column_of(*cells):
    lines = "".join(f'x;"{cell}"\n' for cell in cells)
    return sheet_of(f"name;value\n{lines}").columns[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le"])
def test_encodings(encoding):
    assert sheet_of(CLEAN, encoding).rows() == ROWS


def test_a_gbk_header_above_many_rows_of_ascii():
    sheet = sheet_of("编号,邮箱\n" + "SO-1234,ann@example.com\n" * 3000, "gbk")
    assert [column.name for column in sheet.columns] == ["编号", "邮箱"]


def test_a_western_file():
    assert sheet_of("name,city\nJosé,Köln\n", "cp1252").rows() == [{"name": "José", "city": "Köln"}]


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace("1200.50", "1.200,50"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "an empty column": CLEAN.replace("\n", ",\n"),
    "a title": "三月名单,,,\n\n" + CLEAN,
    "details": "Exported,2026-01-01,by Ann\n\n" + CLEAN,
    "a separator line": "sep=,\n" + CLEAN,
    "a total": CLEAN + "合计,,1160.50,\n制表人：王五\n",
    "guarded zeros": CLEAN.replace("007", '="007"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_to_save(way):
    assert sheet_of(SAVED[way]).rows() == ROWS


def test_rows_keep_the_numbers_that_a_spreadsheet_shows():
    assert sheet_of('Title\n\na,b,c\n1,"x\ny",z\n\n2,x,z\n').lines == [4, 6]


@pytest.mark.parametrize(
    ("text", "rows", "note"),
    [
        (SAVED["a title"], 2, "The header is on line 3"),
        (SAVED["a total"], 2, "Line 4 is the total"),
        (CLEAN + "Total,,99,\n", 3, "Line 4 may be a total"),
        (CLEAN + "Made by Ann\n", 3, "Line 4 has a single cell"),
        (CLEAN + "013,x,about 5,\n", 3, "“额度” is read as text, because line 4 holds “about 5”."),
        ("13800138000\n13900139000\n", 2, "There is no header"),
    ],
)
def test_the_user_is_told_what_was_noticed(text, rows, note):
    sheet = sheet_of(text)
    assert len(sheet.lines) == rows
    assert note in " ".join(sheet.notes)


def test_a_row_that_happens_to_be_the_sum_of_the_others_stays():
    assert len(sheet_of("name,amount\nAnn,100\nBob,200\nCy,300\n").lines) == 3


def test_every_column_gets_a_name_of_its_own():
    sheet = sheet_of(',Name,name,"two\nlines"\n1,a,b,c\n')
    assert [column.name for column in sheet.columns] == ["column1", "Name", "name_3", "two lines"]


def test_a_single_column_whose_cells_have_separators():
    assert sheet_of("tags\na;b\nc\n").rows() == [{"tags": "a;b"}, {"tags": "c"}]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "7"], ["1234.5", "7"]),
        (["1.234,5", "7"], ["1234.5", "7"]),
        (["1\u00a0234,5"], ["1234.5"]),
        (["(40)", "40-", "−40", "１２．５"], ["-40", "-40", "-40", "12.5"]),
        (["¥1,200.00", "-¥5.00"], ["1200", "-5"]),
        (["12.5%"], ["0.125"]),
        (["1.5E+03"], ["1500"]),
        (["5", "-", "N/A"], ["5", None, None]),
    ],
)
def test_numbers(cells, values):
    assert column_of(*cells).values == [value and Decimal(value) for value in values]


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["110101199003074518"],
        ["+8613800138000"],
        ["138 001 380"],
        ["192.168.100.101"],
        ["12E3"],
        ["$5", "€5"],
        ["10²"],
        ["1\n2"],
        ["=1+1"],
        ["2026-02-30"],
    ],
)
def test_what_only_looks_like_a_number_or_a_date_stays_as_it_is(cells):
    column = column_of(*cells)
    assert (column.kind, column.values, column.readings) == ("text", cells, {})


@pytest.mark.parametrize(
    "cell",
    ["2026/11/25", "2026年11月25日", "25/11/2026", "11/25/2026", "25.11.2026", "25 Nov 2026"],
)
def test_dates(cell):
    assert column_of(cell).values == [date(2026, 11, 25)]


@pytest.mark.parametrize("cell", ["2026-11-25 21:05:00", "2026/11/25 21:05", "11/25/2026 9:05 PM"])
def test_times(cell):
    assert column_of(cell).values == [datetime(2026, 11, 25, 21, 5)]


@pytest.mark.parametrize(
    ("cell", "readings"),
    [
        ("01/02/2026", {"day": [date(2026, 2, 1)], "month": [date(2026, 1, 2)]}),
        ("1.234", {"point": [Decimal("1.234")], "comma": [1234]}),
    ],
)
def test_what_can_be_read_two_ways_is_left_to_the_user(cell, readings):
    column = column_of(cell)
    assert (column.kind, column.values) == ("text", [cell])
    assert {style: reading.values for style, reading in column.readings.items()} == readings


def test_one_column_settles_the_style_of_another():
    [row] = sheet_of("a;b;c;d\n01/02/2026;25/11/2026;1.234;0,5\n").rows()
    assert (row["a"], row["c"]) == (date(2026, 2, 1), 1234)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.text('a青,;\t"\n', max_size=6), st.integers(-999, 999)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(rows, separator):
    rows = [(f"x{text}x", number) for text, number in rows]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("name", "n"), *rows])
    assert [tuple(row.values()) for row in sheet_of(file.getvalue()).rows()] == rows


def test_a_workbook_has_a_table_for_each_visible_sheet_with_rows():
    header = list(ROWS[0])
    data = workbook(
        lambda book: book.get_worksheet_by_name("hidden").hide(),
        first=[["Title"], [], header, *(row.values() for row in ROWS)],
        hidden=[["a"], [1]],
        empty=[],
        last=[["a", "b", "c", "d"], [0.1 + 0.2, False, datetime(2026, 1, 2, 3, 4), 1.234]],
    )
    first, last = read_file(data, "LIST.XLSX")
    assert (first.name, first.rows(), first.lines) == ("first", ROWS, [4, 5])
    assert list(last.rows()[0].values()) == [
        *(Decimal("0.3"), False, datetime(2026, 1, 2, 3, 4), Decimal("1.234"))
    ]


def test_merged_cells():
    def merge(book):
        sheet = book.worksheets()[0]
        for cells, value in {"A1:A2": "Team", "B1:C1": "Sales", "A3:A4": "North"}.items():
            sheet.merge_range(cells, value)

    data = workbook(merge, one=[[], [None, "May", "June"], [None, 1, 2], [None, 3, 4]])
    assert read_file(data, "a.xlsx")[0].rows() == [
        {"Team": "North", "Sales May": 1, "Sales June": 2},
        {"Team": "North", "Sales May": 3, "Sales June": 4},
    ]


def archive(**parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in parts.items():
            zipped.writestr(name.replace("_", "/"), content)
    return file.getvalue()


def encrypted_workbook():
    """The signature of the container that Excel saves, and the name of its one entry."""
    return bytes.fromhex("d0cf11e0a1b11ae1") + bytes(1016) + "EncryptedPackage".encode("utf-16-le")


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.csv", lambda: b"", "empty"),
        ("a.csv", lambda: b"name,amount\n\n", "empty"),
        ("a.xlsx", lambda: workbook(one=[]), "empty"),
        ("a.pdf", lambda: b"%PDF-1.4", "kind of file"),
        ("a.csv", lambda: b"\x89PNG\r\n\x1a\n" + bytes(50), "kind of file"),
        ("a.xls", lambda: b"<html><table><tr><td>1", "kind of file"),
        ("a.xlsx", lambda: archive(word_document="<a/>"), "kind of file"),
        ("a.xlsx", lambda: workbook(one=[["a"], [1]])[:900], "damaged"),
        ("a.xlsx", lambda: archive(xl_workbook="<a"), "damaged"),
        ("a.xlsx", lambda: b"a,b\n1,2\n", "damaged"),
        ("a.xlsx", encrypted_workbook, "encrypted"),
        ("a.csv", lambda: b'a,b\n1,2\n3,"open\n4,5\n', "quotation mark on line 3"),
        ("a.csv", lambda: b"a\n" + b"x" * 200_000, "line 2 is too long"),
        ("a.csv", lambda: b"name,city\nAnn,Rome\nLee, Bob,Oslo\n", "Line 3 has more cells"),
    ],
)
def test_unreadable_files(name, make, message):
    with pytest.raises(UnreadableFile, match=message):
        read_file(make(), name)


def with_cell(place):
    return workbook(lambda book: book.worksheets()[0].write(place, 1), one=[["a"], [1]])


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.csv", lambda: bytes(10 * 2**20 + 1), "10 MB"),
        ("a.csv", lambda: b"a\n" * 100_002, "100,000 rows"),
        ("a.csv", lambda: (b"a," * 201 + b"\n") * 2, "200 columns"),
        ("a.xlsx", lambda: with_cell("XFD1048576"), "once unpacked"),
        ("a.xlsx", lambda: with_cell("AX1000000"), "once unpacked"),
    ],
)
def test_files_past_a_limit(name, make, message):
    with pytest.raises(FileTooLarge, match=message):
        read_file(make(), name)


def test_an_archive_that_unpacks_to_far_more(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(FileTooLarge, match="once unpacked"):
        read_file(archive(xl_sheet="a" * 1001), "a.xlsx")
