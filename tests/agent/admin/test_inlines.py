"""A model that several inlines show is one table, with the rows of them all."""

import pytest
from django.contrib import admin
from django.contrib.auth.models import User

from agent import AdminTools
from tests.agent.admin.library import Desk, book, mount
from tests.testapp.admin_models import Book, Chapter, Writer


def inline(model, fields, **condition):
    def get_queryset(self, request):
        return model.objects.filter(**condition)

    options = {"model": model, "fields": fields, "get_queryset": get_queryset}
    return type("Inline", (admin.TabularInline,), options)


@pytest.fixture
def desk_with(boss, settings):
    def make(inlines):
        site = admin.AdminSite(name="inlines")
        for model, own in inlines.items():
            site.register(model, inlines=own)
        mount(settings, site)
        return Desk(boss, AdminTools(site))

    return make


def test_two_inlines_on_one_page_give_the_rows_of_both(desk_with):
    short, long = (inline(Chapter, ["pages"], **{f"pages__{test}": 20}) for test in ("lt", "gt"))
    desk = desk_with({Book: [short, long]})
    assert desk.rows("SELECT sum(pages) FROM chapter") == [[42]]
    assert desk.rows("SELECT sum(chapters.pages) FROM book") == [[42]]


def test_a_column_that_one_of_them_lacks_is_left_out(desk_with):
    both = [inline(Chapter, ["title", "pages"], pages=12), inline(Chapter, ["title"], pages=30)]
    assert "no column pages" in desk_with({Book: both}).answer("SELECT pages FROM chapter")


@pytest.fixture
def two_parents(desk_with, boss):
    """One page has the books that a user keeps, and another those that are published."""
    Book.objects.filter(title="Tides").update(keeper=boss)
    return desk_with(
        {User: [inline(Book, ["title"])], Writer: [inline(Book, ["title"], state="p")]}
    )


def test_inlines_of_two_parents_give_the_rows_of_both(two_parents):
    rows = two_parents.rows("SELECT title, keeper.username, writer.name FROM book ORDER BY 1")
    assert rows == [["Dunes", None, "Ann"], ["Tides", "boss", "Ann"]]


def test_a_row_of_the_other_parent_is_left_to_the_admin(two_parents):
    said = two_parents.refusal("UPDATE book SET title = 'Sand' WHERE title = 'Dunes'")
    assert "changed only in the admin" in said


def test_the_inline_that_shows_every_row_makes_the_table(desk_with):
    desk = desk_with({User: [inline(Book, ["title"])], Writer: [inline(Book, ["title", "shelf"])]})
    desk.change("UPDATE book SET shelf = 4 WHERE title = 'Reeds'")
    assert book("Reeds").shelf == 4
