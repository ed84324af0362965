"""manage.py purge_conversations"""

import io
from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.core.management import CommandError, call_command
from django.utils import timezone

from conversations.models import Conversation, Offer, Turn, XiuxianChatMessage
from conversations.turns import deletion
from tests.conversations.admin.rows import act, ask, conversation, logged_in, staff
from tests.support.provider import Gate, says


def purge(*arguments):
    output = io.StringIO()
    call_command("purge_conversations", *arguments, stdout=output)
    return output.getvalue().strip()


def aged(days, **fields):
    return conversation(updated_at=timezone.now() - timedelta(days), **fields)


def test_by_age_it_keeps_recent_and_flagged_conversations(committed, monkeypatch):
    monkeypatch.setattr(deletion, "BATCH", 2)
    kept = {aged(29, created_at=timezone.now() - timedelta(90)), aged(40, flagged=True)}
    for _ in range(3):
        ask(aged(31))
    report = "3 conversation(s) with 12 message(s). Kept 1 flagged."
    assert purge("--older-than=30", "--dry-run") == f"Would delete {report}"
    assert Conversation.objects.count() == 5
    assert purge("--older-than=30") == f"Deleted {report}"
    assert set(Conversation.objects.all()) == kept
    assert [table.objects.count() for table in (XiuxianChatMessage, Turn, Offer)] == [4, 2, 0]


def test_by_user_it_takes_flagged_ones_and_their_titles_in_the_admin_log(committed):
    other, recent = aged(40), aged(1, owner="mei", title="private")
    aged(40, owner="mei")
    act(logged_in(staff(is_superuser=True)), "flag", [other, recent])
    assert purge("--user=mei", "--older-than=30").startswith("Deleted 1 ")
    assert purge("--user=mei").startswith("Deleted 1 ")
    assert list(Conversation.objects.all()) == [other]
    assert {entry.object_repr for entry in LogEntry.objects.all()} == {other.title, str(recent.pk)}


def test_a_conversation_that_is_flagged_during_the_purge_is_kept(committed, monkeypatch):
    monkeypatch.setattr(deletion, "BATCH", 1)
    _, second = aged(40), aged(40)
    rows = Conversation.objects.filter(flagged=False)
    monkeypatch.setattr(
        deletion, "_erase_titles_from_admin_log", lambda _: rows.update(flagged=True)
    )
    deletion.delete_conversations(rows)
    assert list(Conversation.objects.all()) == [second]


@pytest.mark.parametrize(
    "arguments", [[], ["--older-than=0"], ["--older-than=9999999999"], ["--user=x"], ["--user="]]
)
def test_unclear_arguments_delete_nothing(committed, arguments):
    aged(40)
    with pytest.raises(CommandError):
        purge(*arguments)
    assert Conversation.objects.exists()


def test_a_running_turn_ends_and_leaves_nothing_behind(api, provider):
    provider.script(says("so far", Gate()))
    stream = api.open("hello")
    stream.until("CONTENT")
    purge("--user=U001")
    assert stream.finish().one("DONE")["status"] == "stopped"
    assert not XiuxianChatMessage.objects.exists()
    assert api.send("again").text == "ok"
