"""What calls may take: connections, waits for locks, and room in an answer."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError, connection, connections
from django.utils import translation

from agent import AdminTools, Assistant
from agent.bounds import lock_limit as locks
from agent.bounds.connection_limit import ConnectionLimit
from agent.bounds.stopping import Stop, Stopped, last_chance_to_stop
from agent.events import Progress
from agent.tables.query.engine.session import Engine
from agent.testing import Chat, ScriptedModel, call
from agent.threads import FairThreads
from agent.tools import call_context
from agent.tools.showing import MAX_TABLE_LENGTH, data_table, fitted, length_of
from tests.agent.admin.library import Desk
from tests.agent.query.shop import Shop, unscoped
from tests.support.machine import eventually
from tests.testapp.admin import site
from tests.testapp.admin_models import Book
from tests.testapp.shop_models import Region


class Calls:
    """Calls that connect and then wait, under a limit of four."""

    def __init__(self):
        self.limit, self.go, self.connected = ConnectionLimit(4), threading.Event(), []
        self.threads = FairThreads("test", 16, 16, self.limit.applied)

    def hold(self, user):
        Region.objects.count()
        self.connected.append(user)
        self.go.wait(20)

    def start(self, *users):
        """Each is connected or waits for that before the next starts."""
        futures = []
        for user in users:
            before = self.arrived()
            futures.append(self.threads.queue(user, lambda user=user: self.hold(user)))
            eventually(lambda before=before: self.arrived() > before)
        return futures

    def arrived(self):
        with self.limit._changed:
            return len(self.connected) + len(self.limit._waiting)


@pytest.fixture
def calls(committed):
    yield (calls := Calls())
    calls.go.set()
    eventually(lambda: not (calls.limit._holding or calls.limit._waiting))


def test_calls_past_the_limit_wait_and_then_run(calls):
    futures = calls.start(*"abcdef")
    assert calls.connected == list("abcd")
    calls.go.set()
    assert [future.result(20) for future in futures] == [None] * 6


def test_one_user_leaves_half_of_the_connections_to_others(calls):
    calls.start(*"aaaabc")
    assert calls.connected == list("aabc")


def test_a_call_that_needs_no_database_does_not_wait(calls):
    calls.start(*"abcde")
    assert calls.threads.queue("f", lambda: "done").result(20) == "done"


def test_a_call_that_waits_for_a_connection_can_be_stopped(calls):
    calls.start(*"abcd")
    stop = Stop()
    waiting = calls.threads.queue("e", lambda: stop.run(Region.objects.count))
    eventually(lambda: calls.arrived() == 5)
    stop.request()
    assert isinstance(waiting.exception(20), Stopped)


def test_a_connection_is_closed_after_its_call_whatever_its_age_may_be(calls, monkeypatch):
    monkeypatch.setitem(connections.settings["other"], "CONN_MAX_AGE", None)
    used = calls.threads.queue("a", lambda: connections["other"].cursor().db).result(20)
    assert used.connection is None


def test_nothing_stops_work_that_has_passed_its_last_chance(committed):
    def work():
        last_chance_to_stop()
        return stop.request(), Region.objects.count()

    stop = Stop()
    assert stop.run(work) == (False, 0)


@contextmanager
def table_locked(name="testapp_region"):
    statements = {
        "postgresql": ["BEGIN", f"LOCK TABLE {name}"],
        "mysql": [f"LOCK TABLES {name} WRITE"],
        "sqlite": ["BEGIN IMMEDIATE"],
    }
    with closing(connection.copy()) as other, other.cursor() as cursor:
        for sql in statements[connection.vendor]:
            cursor.execute(sql)
        yield
        cursor.execute("UNLOCK TABLES" if connection.vendor == "mysql" else "ROLLBACK")


@pytest.fixture
def impatient(committed, monkeypatch):
    monkeypatch.setattr(locks, "SECONDS", 1)


def test_a_write_gives_up_at_a_lock(impatient):
    with (
        table_locked(),
        pytest.raises(OperationalError) as raised,
        locks.lock_limit("default", atomic=True),
    ):
        Region.objects.create(name="North")
    assert locks.is_lock_error(raised.value)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="Its readers wait for nobody")
def test_a_query_blames_the_lock_and_not_itself(impatient):
    with table_locked(), pytest.raises(OperationalError) as raised:
        Shop().query("SELECT count(*) FROM region")
    assert locks.is_lock_error(raised.value)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="Its readers wait for nobody")
def test_a_visit_to_the_admin_gives_up_at_a_lock(impatient, settings):
    settings.ROOT_URLCONF = "tests.testapp.admin_urls"
    desk = Desk(User.objects.create_superuser("boss"), AdminTools(site, only=[Book]))
    with ThreadPoolExecutor(1) as thread, table_locked(Book._meta.db_table):
        opening = thread.submit(desk.tables)
        thread.submit(connections.close_all)
        assert locks.is_lock_error(opening.exception(20))


def test_the_connection_keeps_its_own_limit(impatient):
    sql = {"postgresql": "SHOW lock_timeout", "mysql": "SELECT @@innodb_lock_wait_timeout"}

    def own_limit():
        with connection.cursor() as cursor:
            cursor.execute(sql.get(connection.vendor, "PRAGMA busy_timeout"))
            return cursor.fetchone()

    before = own_limit()
    with locks.lock_limit("default"):
        inside = own_limit()
    assert inside != before == own_limit()


def test_a_query_in_the_engine_is_stopped(committed, monkeypatch):
    monkeypatch.setattr("agent.tables.query.time_limit.SECONDS", 60)
    Region.objects.bulk_create(Region(name=f"r{number}") for number in range(2000))
    sql = (
        "WITH r AS (SELECT id, rank() OVER (ORDER BY id) AS n FROM region) "
        "SELECT sum(a.n * b.n + c.n) FROM r a JOIN r b ON a.n <> b.n JOIN r c ON c.n <> b.n"
    )
    stop, shop, began = Stop(), Shop(), threading.Event()
    read = Engine.read
    monkeypatch.setattr(Engine, "read", lambda *given: began.set() or read(*given))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(stop.run, lambda: shop.query(sql))
        assert began.wait(20), running.exception(0)
        stop.request()
        error = running.exception(20)
        thread.submit(connections.close_all)
    assert isinstance(error, Stopped)


def table(rows):
    return fitted(data_table(["a"] * len(rows[0]), rows, "Texts", None, []))


def test_only_the_longest_cells_of_a_table_are_cut():
    shown = table([["short", "x" * 5000]] * 200)
    assert shown.rows == [["short", "x" * 994 + "…"]] * 200


def test_a_very_wide_table_loses_its_last_rows():
    shown = table([["x" * 100] * 50] * 200)
    assert (sum(map(length_of, shown.rows)), shown.total) == (MAX_TABLE_LENGTH, 200)


def test_the_user_and_the_model_learn_which_table_had_no_room(db, monkeypatch):
    monkeypatch.setattr(call_context, "MAX_TABLES_LENGTH", 60)
    Region.objects.create(name="x" * 50)
    asking = (call("query", sql=f"SELECT name FROM region LIMIT {most}") for most in (5, 6))
    assistant = Assistant(tools=[unscoped(Region)])
    with translation.override("en"):
        reply = Chat(assistant, User.objects.create(), ScriptedModel(*asking, "Done.")).send("Go.")
    first, second = (step.tool_output for step in reply.steps)
    assert len(reply.tables) == 1
    assert any("too large to show" in e.content for e in reply.events if isinstance(e, Progress))
    assert json.loads(first)["shown"]
    assert second.startswith(call_context.NOT_SHOWN)
    assert not json.loads(second.removeprefix(call_context.NOT_SHOWN))["shown"]
