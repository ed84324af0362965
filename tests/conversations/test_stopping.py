"""Stop ends a statement in the database, and a change that has not committed."""

import time

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.db import connection, transaction

from agent.bounds.stopping import Stop, Stopped
from chatproject.sect.models import Cultivator, LedgerEntry
from conversations.models import Turn
from tests.conversations.test_files import IMPORT, uploaded
from tests.support.client import Client
from tests.support.machine import eventually
from tests.support.provider import Refuse, calls
from tests.testapp.models import Person

LOCKED = "记录正被其他操作锁定"
with_row_locks = pytest.mark.skipif(connection.vendor == "sqlite", reason="It locks no rows")


@pytest.fixture
def ask(api, provider):
    """Makes a card for Ann, and returns the id that approves it."""
    Person.objects.create(name="Ann", salary=100)

    def ask(tool="give_raise", **arguments):
        provider.script(calls((tool, {"person": "Ann"} | arguments)))
        return api.send("a raise").candidate_ids[0]

    return ask


def salary():
    """Once no other transaction holds the row."""
    with transaction.atomic():
        return Person.objects.select_for_update().get().salary


@pytest.mark.parametrize("how", ["stop", "leave"])
def test_a_statement_is_cancelled_and_its_tool_may_clean_up(api, provider, tmp_path, how):
    ended = tmp_path / "ended"
    provider.script(calls(("slow_statement", {"ended_file": str(ended)})))
    turn = api.open("hi")
    turn.until("PROGRESS")
    api.stop(turn) if how == "stop" else turn.close()
    eventually(lambda: ended.exists() and ended.read_text() == "0")
    assert "slow_statement raised" not in api.server.log


@pytest.mark.parametrize("how", ["stop", "leave"])
def test_a_change_that_is_under_way_is_undone(api, ask, how):
    click = api.open(selectedId=ask("keep_raising"))
    click.until("PROGRESS")
    api.stop(click) if how == "stop" else click.close()
    eventually(lambda: Turn.objects.filter(status="stopped", write__isnull=True))
    assert (salary(), LogEntry.objects.count()) == (100, 0)


@pytest.mark.slow
def test_a_long_import_is_undone(server, provider, sect):
    steward = Client(server, User.objects.create_superuser("steward"))
    entries = "day,who,amount\n" + "".join(f"2001-01-02,王五,{n}\n" for n in range(2500))
    provider.script(IMPORT)
    asked = steward.send("Import.", files=[uploaded(steward, entries)])
    click = steward.open(selectedId=asked.candidate_ids[0])
    click.until(lambda event: "已保存" in event["content"])
    assert steward.stop(click).json()["status"] == "stopped"
    provider.script(IMPORT)  # takes longer than the rest of the first would
    steward.reply(asked, "Again.")
    assert not LedgerEntry.objects.filter(date="2001-01-02")


def test_a_change_that_has_committed_is_reported_after_a_stop(api, ask, tmp_path):
    click = api.open(selectedId=ask("announce_raise", until_file=str(tmp_path / "go")))
    click.until("PROGRESS")
    click.close()
    api.get("/health")
    (tmp_path / "go").touch()
    eventually(lambda: Turn.objects.filter(status="stopped"))
    assert api.messages(click)[-1]["metadata"]["write"]["output"] == "raised"
    assert salary() == 105


@with_row_locks
def test_a_change_that_is_stopped_at_a_lock_never_commits(api, ask):
    approve = ask(amount=5)
    with transaction.atomic():
        Person.objects.select_for_update().get()
        click = api.open(selectedId=approve)
        assert api.stop(click).json()["status"] == "stopped"
    assert "write" not in click.finish().one("DONE")
    assert salary() == 100


@with_row_locks
def test_a_change_gives_up_at_a_lock_and_says_why(api, ask):
    approve = ask(amount=5)
    with transaction.atomic():
        Person.objects.select_for_update().get()
        click = api.send(selectedId=approve)
    assert LOCKED in click.one("PROGRESS")["content"]
    assert salary() == 100


def test_an_error_after_a_change_has_nothing_that_was_meant_for_the_model(api, ask, provider):
    approve = ask(amount=5)
    provider.script(Refuse(401))
    error = api.send(selectedId=approve).one("ERROR")["content"]
    assert error.endswith("已执行批准的更改。")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite stays interrupted")
def test_a_stop_with_rows_left_to_read_leaves_no_lock_behind(sect):
    stop, rows = Stop(), Cultivator.objects.iterator(chunk_size=1)

    def write_and_read():
        with transaction.atomic():
            User.objects.update(first_name="stopped")
            next(rows)
            stop.request()
            time.sleep(0.1)  # for the cancellation to reach the database
            stop.check()

    with pytest.raises(Stopped):
        stop.run(write_and_read)
    assert User.objects.exclude(first_name="stopped").update(last_name="free") == 2
    rows.close()
