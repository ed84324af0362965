"""Long values are cut short before they leave the database, and are whole in a download."""

import tracemalloc
from datetime import UTC, datetime

import pytest
from django.db import connection
from pydantic_ai import ToolFailed

from agent import ModelTool
from agent.tables.export import all_rows
from agent.tools.showing import MAX_TABLE_LENGTH, length_of
from tests.agent.query.shop import Shop
from tests.testapp.admin_models import Book, Writer
from tests.testapp.shop_models import Order

SIZE, COUNT = 300_000, 30
only_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="No infinity")


@pytest.fixture
def books(db):
    fields = ["title", "blurb", "extra", "writer"]
    return Shop(ModelTool(Book, search=["title"], fields=fields, view_permission=False))


def store(count, **values):
    writer = Writer.objects.create(name="Ann")
    for number in range(count):
        Book.objects.create(title=f"B{number}", writer=writer, **values)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT title, blurb FROM book",
        "SELECT title, extra FROM book",
        "SELECT title FROM book",
        "SELECT blurb || title FROM book",
        "SELECT title, blurb, count(*) FROM book GROUP BY title, blurb",
        "SELECT title, max(blurb) FROM book GROUP BY title",
        "SELECT x FROM (SELECT blurb AS x FROM book) AS inner_rows",
    ],
)
def test_long_values_stay_in_the_database(books, sql):
    books.query(sql)  # loads the compiler
    store(COUNT, blurb="x" * SIZE, extra={"text": "x" * SIZE})
    assert peak_bytes(lambda: books.query(sql)) < SIZE * COUNT / 3
    assert books.ctx.reported[-1].total == COUNT


@pytest.mark.parametrize(
    "sql", ["SELECT blurb FROM book", "SELECT blurb, rank() OVER (ORDER BY id) FROM book"]
)
def test_a_table_has_the_starts_and_its_download_has_all(books, sql):
    store(COUNT, blurb=(text := "长文" * 10_000))
    table = books.shown(sql)
    assert table.clipped
    assert sum(map(length_of, table.rows)) <= MAX_TABLE_LENGTH
    assert [(row[0][:4], row[0][-1]) for row in table.rows] == [("长文长文", "…")] * COUNT
    assert [row[0] for row in all_rows(books.access.catalog, table)] == [text] * COUNT


def test_short_values_are_whole(books):
    store(1, blurb="x" * 9000, extra={"a": 1})
    table = books.shown("SELECT blurb, extra FROM book WHERE title = 'B0'")
    assert (table.rows, table.clipped) == ([["x" * 9000, '{"a": 1}']], None)


def test_a_download_holds_only_some_of_its_rows(books):
    store(300, blurb="x" * 100_000)
    rows = all_rows(books.access.catalog, books.shown("SELECT blurb FROM book"))
    assert peak_bytes(lambda: all(rows)) < 300 * 100_000 * 0.6


def test_a_secret_that_is_cut_in_two_does_not_show(books):
    start = "x " * 5000 + "y" * 725
    store(1, blurb=f"{start} https://ann:hunter2hunter2hunter2@example.com/")
    assert "hunter" not in str(books.shown("SELECT blurb FROM book").rows)


def test_a_time_past_the_last_year_on_the_users_clock_is_given_in_its_own_zone(shop):
    Order.objects.filter(pk=1).update(placed=datetime(9999, 12, 31, 23, tzinfo=UTC))
    rows = shop.rows("SELECT placed FROM order WHERE id < 3")
    assert rows == [["9999-12-31 23:00 UTC"], ["2026-11-01T00:30:00+08:00"]]


@pytest.fixture
def endless(shop):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE testapp_order SET placed = 'infinity', due = '-infinity' WHERE id=1")
    return shop


@only_postgresql
def test_infinity_is_shown_by_name(endless):
    table = endless.shown("SELECT placed, due FROM order WHERE id < 3")
    assert table.rows == [["infinity", "-infinity"], ["2026-11-01T00:30:00+08:00", "2026-11-01"]]
    assert list(all_rows(endless.access.catalog, table)) == table.rows
    assert endless.call("find_order", query="A-1")["placed"] == "infinity"


@only_postgresql
def test_a_year_of_five_digits_is_named_as_the_cause(shop):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE testapp_order SET due = '12000-01-01' WHERE id = 1")
    with pytest.raises(ToolFailed, match="A stored date"):
        shop.query("SELECT due FROM order")
