"""An approved change undoes no other transaction's, on a database that runs them side by side."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
from django.contrib.auth.models import User
from django.db import connection, connections, transaction
from django.utils import translation

from agent import AdminTools, ModelTool
from agent.approvals import transactions
from agent.bounds import lock_limit
from tests.agent.admin.library import Desk, book
from tests.testapp.admin import site
from tests.testapp.admin_models import Book, Chapter, Writer

pytestmark = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="It watches PostgreSQL's list of waiting locks"
)


@pytest.fixture
def boss(committed, settings, monkeypatch):
    # The second database is SQLite, whose one lock would put all changes in a row.
    monkeypatch.setattr(transactions, "MAX_UNROUTED_DATABASES", 0)
    settings.ROOT_URLCONF = "tests.testapp.admin_urls"
    writer = Writer.objects.create(name="Ann")
    for title, chapters in (("Tides", ["Ebb", "Flood"]), ("Dunes", ["Sand", "Wind"])):
        own = Book.objects.create(title=title, writer=writer)
        Chapter.objects.bulk_create(Chapter(book=own, title=name) for name in chapters)
    return User.objects.create_superuser("boss")


def admin_desk(user):
    return Desk(user, AdminTools(site, only=[Book, Chapter]))


def on_own_connection(work):
    try:
        with translation.override("en"):
            return work()
    finally:
        connections.close_all()


def wait_for_waiters(count):
    waiting = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    deadline = time.monotonic() + 20
    with connection.cursor() as cursor:
        while time.monotonic() < deadline:
            cursor.execute("SELECT pg_stat_clear_snapshot()")
            if cursor.execute(waiting).fetchone()[0] >= count:
                return
            time.sleep(0.02)
    pytest.fail("Nothing waited for the lock.")


@contextmanager
def clicking_during_a_change_of_the_book(*desks):
    """The book's change commits once each click waits for it. Gives the clicks' futures."""
    with ThreadPoolExecutor(len(desks)) as threads, transaction.atomic():
        Book.objects.filter(title="Tides").update(price=99)
        clicks = [threads.submit(on_own_connection, desk.approve) for desk in desks]
        wait_for_waiters(len(desks))
        yield clicks


@pytest.mark.parametrize(
    ("sql", "pages"),
    [
        ("UPDATE chapter SET pages = 7 WHERE title = 'Ebb'", [7, 1]),
        ("INSERT INTO chapter (book, title, pages) VALUES ('Tides', 'Neap', 7)", [1, 1, 7]),
        ("DELETE FROM chapter WHERE title = 'Ebb'", [1]),
    ],
)
def test_a_change_of_an_inlines_row_keeps_a_change_of_its_parent(boss, sql, pages):
    (desk := admin_desk(boss)).card(sql)
    with clicking_during_a_change_of_the_book(desk):
        pass
    assert book().price == 99
    assert [row.pages for row in book().chapters.order_by("pk")] == pages


def test_it_does_not_deadlock_with_the_admins_own_page(boss):
    (desk := admin_desk(boss)).card("UPDATE chapter SET pages = 7 WHERE title = 'Ebb'")
    with clicking_during_a_change_of_the_book(desk) as clicks:
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '500ms'")
        Chapter.objects.filter(title="Ebb").update(pages=3)  # a page saves its inlines last
    assert "has changed since" in clicks[0].result().tool_output
    assert Chapter.objects.get(title="Ebb").pages == 3


def test_two_cards_that_reach_their_parents_in_opposite_orders_both_stand(boss):
    desks = admin_desk(boss), admin_desk(boss)
    desks[0].card("INSERT INTO chapter (book, title) VALUES ('Tides', 'A'), ('Dunes', 'B')")
    Chapter.objects.filter(title__in=["Flood", "Wind"]).delete()
    desks[1].card("INSERT INTO chapter (book, title) VALUES ('Dunes', 'C'), ('Tides', 'D')")
    with clicking_during_a_change_of_the_book(*desks) as clicks:
        pass
    assert [click.result().status for click in clicks] == ["done", "done"]
    assert Chapter.objects.count() == 6


@pytest.fixture
def counting_desk(boss, monkeypatch):
    """A chapter's own save() keeps a count on its book, and saves all of the book to do so."""

    def save(row, **options):
        super(Chapter, row).save(**options)
        own = Book.objects.get(pk=row.book_id)
        own.shelf = row.pages
        own.save()

    monkeypatch.setattr(Chapter, "save", save)
    names = ["title", "pages"]
    desk = Desk(boss, ModelTool(Chapter, search=["title"], fields=names, editable=names))
    desk.card("UPDATE chapter SET pages = 7 WHERE title = 'Ebb'")
    return desk


def test_a_row_that_a_models_own_save_writes_is_not_overwritten(counting_desk):
    with clicking_during_a_change_of_the_book(counting_desk) as clicks:
        pass
    assert "has changed since" in clicks[0].result().tool_output
    assert (book().price, Chapter.objects.get(title="Ebb").pages) == (99, 1)


def test_such_a_row_may_have_changed_before_the_click(counting_desk):
    Book.objects.update(price=99)
    counting_desk.approve()
    assert (book().price, book().shelf) == (99, 7)


def test_a_change_gives_up_at_many_locks_that_each_end_in_time(boss, monkeypatch):
    monkeypatch.setattr(lock_limit, "SECONDS", 1)
    desk = Desk(boss, ModelTool(Chapter, search=["title"], fields=["pages"], editable=["pages"]))
    desk.card("UPDATE chapter SET pages = 7 WHERE pages = 1")
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        holders = []
        for key in Chapter.objects.order_by("pk").values_list("pk", flat=True):
            holders.append(stack.enter_context(closing(connection.copy())))
            holders[-1].set_autocommit(False)
            sql = f"SELECT 1 FROM {Chapter._meta.db_table} WHERE id = %s FOR UPDATE"
            holders[-1].cursor().execute(sql, [key])
        click = thread.submit(on_own_connection, desk.approve)
        wait_for_waiters(1)
        for holder in holders:
            time.sleep(0.7)
            holder.rollback()
    assert "has locked these records" in click.result().tool_output
    assert not Chapter.objects.filter(pages=7).exists()
