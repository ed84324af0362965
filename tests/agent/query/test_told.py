"""What the model is told of a row: what it selected, and how to read the rest of a long text."""

import re

import pytest

from agent import ModelTool
from tests.agent.query.shop import Shop
from tests.testapp.admin_models import Book, Writer

TEXT = "".join(f"第{number}句。" for number in range(4000))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM customer WHERE id = 1",
        "SELECT customer FROM order WHERE id = 1",
        "SELECT customer, count(*) FROM order WHERE id = 1 GROUP BY customer",
        "SELECT name FROM customer ORDER BY city DESC LIMIT 1",
        "SELECT * FROM (SELECT name FROM customer WHERE id = 1)",
        "SELECT name FROM customer WHERE id = 1 AND vip = false",
    ],
)
def test_no_other_value_of_the_row_is_told(shop, sql):
    assert not re.search(r"Zürich|100\.1|North", str(shop.query(sql)))


@pytest.mark.parametrize(
    "first",
    [
        lambda books: books.call("find_book", query="Tides")["blurb"],
        lambda books: books.rows("SELECT blurb FROM book ORDER BY id")[0][0],
        lambda books: books.rows("SELECT blurb FROM book WHERE title = 'Tides'")[0][0],
    ],
    ids=["a record", "several rows", "one row"],
)
def test_a_long_text_is_read_to_its_end_by_doing_as_told(db, first):
    writer = Writer.objects.create(name="Ann")
    Book.objects.bulk_create(Book(title=t, writer=writer, blurb=TEXT) for t in ("Tides", "Dunes"))
    books = Shop(
        ModelTool(Book, search=["title"], fields=["title", "blurb"], view_permission=False)
    )
    read, told = "", first(books)
    while cut := re.fullmatch(r"(.*)… \[there is more: to read on, (SELECT .*)\]", told):
        read += cut[1]
        [[told]] = books.rows(f"{cut[2]} FROM book WHERE title = 'Tides'")
    assert read + told == TEXT
