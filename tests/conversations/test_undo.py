"""Undo over HTTP: a turn with no model, whose old values stay on the server."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.test import Client as Browser

from chatproject.sect.models import Cultivator, LedgerEntry
from conversations.models import Conversation, OldValues
from tests.support.client import Client
from tests.support.provider import calls, says
from tests.support.servers import chat_server

SQL = "UPDATE cultivator SET root_element = '雷' WHERE id = 'U040'"


@pytest.fixture
def changed(steward, provider):
    Cultivator.objects.filter(pk="U040").update(root_element="旧")
    provider.script(calls(("change", {"sql": SQL})), says("Done."))
    return approve(steward, steward.send("change it"))


def approve(client, asked):
    return client.reply(asked, selectedId=asked.candidate_ids[0])


def undo(client, turn, **options):
    return client.reply(turn, undoTurnId=turn.turn_id, **options)


def element():
    return Cultivator.objects.get(pk="U040").root_element


def test_it_is_asked_made_and_marked_with_no_model(steward, changed, provider):
    write, requests = changed.one("DONE")["write"], len(provider.requests)
    assert write["undoable"] is True
    assert set(write) == {"tool", "callId", "description", "output", "rows", "undoable"}
    asked = undo(steward, changed)
    assert "雷 → 旧" in asked.one("CONFIRMATION")["content"]
    undone = approve(steward, asked)
    assert (undone.text, element()) == ("已撤销，恢复了 1 条记录。", "旧")
    assert undone.one("DONE")["write"]["undoes"] == changed.turn_id
    messages = steward.messages(changed)
    assert messages[3]["metadata"]["write"] == write | {
        "undoable": False,
        "undoneBy": undone.turn_id,
    }
    assert messages[4]["content"].startswith("撤销：")
    assert undo(steward, changed).refusal == (409, "NOT_UNDOABLE")
    assert len(provider.requests) == requests


def test_clicks_at_once_undo_once(steward, changed):
    asked = undo(steward, changed)
    with ThreadPoolExecutor(4) as pool:
        clicks = list(pool.map(lambda _: approve(steward, asked), range(4)))
    assert sorted(click.status for click in clicks) == [200, 409, 409, 409]
    assert LogEntry.objects.count() == 2


@pytest.mark.slow
def test_killed_halfway_it_has_changed_nothing(provider_server, provider, sect):
    values = {"date": "2026-01-01", "cultivator_id": "U040", "kind": "income", "purpose": "mission"}
    LedgerEntry.objects.bulk_create(LedgerEntry(amount=7777, **values) for _ in range(250))
    sql = "UPDATE ledger_entry SET amount = 8888 WHERE amount = 7777"
    provider.script(calls(("change", {"sql": sql})), says("Done."))
    with chat_server(**provider_server.environment) as server:
        steward = Client(server, User.objects.create_superuser("steward"))
        asked = undo(steward, approve(steward, steward.send("change them")))
        running = steward.open(selectedId=asked.candidate_ids[0])
        assert "50" in running.until("PROGRESS")["content"]
        server.stop(signal.SIGKILL)
    assert LedgerEntry.objects.filter(amount=8888).count() == 250
    assert OldValues.objects.count() == 1


def test_answering_it_again_shows_its_card_again(steward, changed):
    again = steward.reply(changed, replaceTurnId=undo(steward, changed).turn_id)
    approve(steward, again)
    assert element() == "旧"


def test_words_close_its_card_and_go_to_the_model(steward, changed, provider):
    asked = undo(steward, changed)
    provider.script(says("Hello."))
    assert steward.reply(asked, "yes").text == "Hello."
    assert approve(steward, asked).refusal == (409, "QUESTION_CLOSED")
    assert "旧" not in json.dumps(provider.requests[-1]["messages"][-3:], ensure_ascii=False)


def test_only_a_turn_of_ones_own_conversation(steward, changed, api, provider):
    provider.script(says("Hello."))
    other = api.send("hi")
    assert api.reply(other, undoTurnId=changed.turn_id).refusal == (409, "NOT_UNDOABLE")
    assert undo(api, changed).refusal == (404, "NOT_FOUND")
    assert steward.reply(changed, undoTurnId=str(uuid4())).refusal == (409, "NOT_UNDOABLE")
    assert undo(steward, changed, message="too").refusal == (400, "INVALID_REQUEST")
    assert steward.send(undoTurnId=changed.turn_id).refusal == (400, "INVALID_REQUEST")


def test_an_agui_client_forwards_it(steward, changed):
    run = {"threadId": changed.conversation_id, "runId": "r", "messages": []}
    asked = steward.send(path="/api/v1/agui", forwardedProps={"undoTurnId": changed.turn_id}, **run)
    [interrupt] = asked.one("RUN_FINISHED")["outcome"]["interrupts"]
    assert "雷 → 旧" in interrupt["message"]


def test_old_values_go_with_their_conversation(steward, changed):
    assert OldValues.objects.count() == 1
    steward.request("DELETE", f"/api/v1/conversations/{changed.conversation_id}/").finish()
    assert OldValues.objects.count() == 0


def test_reviewers_see_that_it_was_undone(steward, changed):
    approve(steward, undo(steward, changed))
    browser = Browser()
    browser.force_login(steward.user)
    page = browser.get(f"/admin/conversations/conversation/{Conversation.objects.get().pk}/change/")
    assert '<span class="chat-badge quiet">已撤销</span>' in page.text
