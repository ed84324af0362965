"""For generated users, the assistant and the admin's own pages give the same rows and history."""

import random
from functools import partial
from html.parser import HTMLParser

import pytest
from django.contrib.admin.models import LogEntry
from django.db import transaction

from agent import AdminTools
from tests.agent.admin.library import Desk, book, staff
from tests.testapp.admin import site
from tests.testapp.admin_models import Book, Chapter, Genre, Writer

MODELS = ("book", "writer", "chapter")
PERMISSIONS = [
    f"{action}_{name}" for name in MODELS for action in ("view", "add", "change", "delete")
]
SEEDS = [3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 12))]


class PageForm(HTMLParser):
    """What a browser would send from a page, untouched."""

    def __init__(self, html):
        super().__init__()
        self.data, self._name, self._in_text = {}, None, False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._name, self._in_text = attrs.get("name", self._name), tag == "textarea"
        is_ticked = attrs.get("type") != "checkbox" or "checked" in attrs
        if tag in ("input", "select", "textarea") and attrs.get("type") != "submit":
            self.data.setdefault(self._name, [])
        if tag == "input" and is_ticked and attrs.get("type") not in ("submit", "file"):
            self.data[self._name].append(attrs.get("value", "on" * ("checked" in attrs)))
        elif tag == "option" and "selected" in attrs:
            self.data[self._name].append(attrs["value"])

    def handle_data(self, text):
        if self._in_text:
            self.data[self._name], self._in_text = [text.strip()], False


@pytest.fixture(params=SEEDS)
def user(request, client):
    rng = random.Random(request.param)
    # A page cannot send these back exactly, which the assistant does.
    Book.objects.update(blurb="plain", released=None, cover="")
    # Each may open the lists. Those who may not have tests of their own.
    reading = [rng.choice([f"view_{name}", f"change_{name}"]) for name in MODELS]
    user = staff(*reading, *(name for name in PERMISSIONS if rng.random() < 0.7))
    Book.objects.filter(title=rng.choice(["Tides", "Dunes", "Reeds", "Reeds"])).update(keeper=None)
    client.force_login(user)
    return user


def page(row, name="change"):
    return f"/library/testapp/{row._meta.model_name}/{row.pk}/{name}/"


def submit(client, url, typed):
    """Type into a page's form, if it has those boxes, and send it."""
    data = PageForm(client.get(url).content.decode()).data
    if typed.keys() <= data.keys():
        client.post(url, data | typed)


def ask(desk, tool, **arguments):
    """Make a call, and approve its card if it gives one."""
    if desk.call(tool, **arguments).question:
        desk.approve()


def outcome(action):
    """The rows and the history that `action` leaves. It is then undone."""
    with transaction.atomic():
        action()
        rows = [
            {name: value for name, value in row.items() if name != "id"}
            for model in (Writer, Book, Chapter, Book.genres.through)
            for row in model.objects.order_by("pk").values()
        ]
        entries = LogEntry.objects.order_by("pk")
        history = list(entries.values("user", "object_repr", "action_flag", "change_message"))
        transaction.set_rollback(True)
    return rows, history


def requests():
    """Pairs of what the model would send, and what a person would do: a page and some typing."""
    tides, prose = book(), Genre.objects.get(name="Prose")
    for row in Book.objects.all():
        update = f"UPDATE book SET {{}} WHERE id = {row.pk}"
        yield update.format("price = 7.5"), page(row), {"price": "7.5"}
        yield f"DELETE FROM book WHERE id = {row.pk}", page(row, "delete"), {"post": "yes"}
    yield (
        f"UPDATE book SET genres = ('Prose'), released = '2026-05-01 18:00' WHERE id = {tides.pk}",
        page(tides),
        {"genres": prose.pk, "released_0": "2026-05-01", "released_1": "18:00"},
    )
    yield (
        f"UPDATE book SET price = 0, state = 'Published' WHERE id = {tides.pk}",
        page(tides),
        {"price": "0", "state": "p"},
    )
    yield (
        f"INSERT INTO book (title, writer_id) VALUES ('New', {tides.writer_id})",
        "/library/testapp/book/add/",
        {"title": "New", "writer": tides.writer_id},
    )
    for row in Writer.objects.exclude(town="Paris"):
        yield f"UPDATE writer SET name = 'X' WHERE id = {row.pk}", page(row), {"name": "X"}
    ann = tides.writer
    yield f"UPDATE writer SET fee = 1 WHERE id = {ann.pk}", page(ann), {"fee": "1"}
    yield f"DELETE FROM writer WHERE id = {ann.pk}", page(ann, "delete"), {"post": "yes"}
    yield "UPDATE chapter SET pages = 2 WHERE title = 'Flood'", page(tides), {"chapters-1-pages": 2}
    yield "DELETE FROM chapter WHERE title = 'Ebb'", page(tides), {"chapters-0-DELETE": "on"}
    yield (
        f"INSERT INTO chapter (book_id, title) VALUES ({tides.pk}, 'Neap')",
        page(tides),
        {"chapters-2-title": "Neap"},
    )


def test_changes_leave_the_same_rows_and_history(user, client, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    desk, ours, theirs = Desk(user, AdminTools(site)), {}, {}
    for sql, url, typed in list(requests()):
        ours[sql] = outcome(partial(ask, desk, "change", sql=sql))
        theirs[sql] = outcome(partial(submit, client, url, typed))
    assert ours == theirs


def test_the_comparison_has_both_changes_and_refusals(boss, client):
    client.force_login(boss)
    untouched = outcome(lambda: None)
    outcomes = [
        outcome(partial(submit, client, url, typed)) for _sql, url, typed in list(requests())
    ]
    assert 0 < outcomes.count(untouched) < len(outcomes) / 2


@pytest.mark.parametrize("name", ["book", "writer"])
def test_the_rows_are_those_of_the_list(user, client, name):
    listed = client.get(f"/library/testapp/{name}/").context["cl"].result_list
    read = Desk(user, AdminTools(site)).rows(f"SELECT id FROM {name}")
    assert [int(key) for (key,) in read] == [row.pk for row in listed] != []


def test_every_column_is_on_the_admins_pages(user, client):
    table = Desk(user, AdminTools(site)).tables()["book"]
    pages = client.get(page(table.rows.first())), client.get("/library/testapp/book/")
    html = "".join(own.content.decode() for own in pages)
    assert [name for name in table.fields if f"field-{name}" in html] == table.fields != []


def test_an_action_leaves_the_same_rows_and_history(user, client):
    desk, keys = Desk(user, AdminTools(site)), list(Book.objects.values_list("pk", flat=True))
    asked = {"table": "book", "action": "withdraw", "where": "true"}
    posted = {"action": "withdraw", "index": 0, "_selected_action": keys}
    ours = outcome(partial(ask, desk, "run_action", **asked))
    assert ours == outcome(lambda: client.post("/library/testapp/book/", posted))
