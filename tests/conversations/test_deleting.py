"""Users delete their own conversations."""

from django.contrib.admin.models import LogEntry

from chatproject.sect.models import Cultivator
from conversations.models import Conversation, XiuxianChatMessage
from tests.conversations.admin.rows import logged_in, page_of, staff
from tests.support.client import Client
from tests.support.machine import eventually
from tests.support.provider import Gate, says
from tests.support.scripts import TRANSFER


def delete(api, turn):
    return api.request("DELETE", f"/api/v1/conversations/{turn.conversation_id}/")


def test_only_that_conversation_goes_and_only_for_its_owner(api, server, disciple):
    gone, kept = api.send("gone"), api.send("kept")
    assert delete(Client(server, disciple), kept).refusal == (404, "NOT_FOUND")
    assert delete(api, gone).status == 204
    assert delete(api, gone).refusal == (404, "NOT_FOUND")
    assert {message.content for message in XiuxianChatMessage.objects.all()} == {"kept", "ok"}


def test_its_running_turn_is_stopped(api, provider):
    provider.script(says("so far", Gate()))
    stream = api.open("hi")
    eventually(lambda: provider.open_streams)
    delete(api, stream)
    assert stream.finish().one("DONE")["status"] == "stopped"


def test_its_change_stays_with_its_history(api, provider):
    provider.script(TRANSFER)
    card = api.send("move him")
    api.reply(card, selectedId=card.candidate_ids[0])
    delete(api, card)
    assert Cultivator.objects.get(pk="U040").peak.name == "剑峰"
    assert LogEntry.objects.get().object_id == "U040"


def test_the_admins_log_keeps_its_review_but_not_its_title(api):
    turn = api.send("private")
    row = Conversation.objects.get()
    logged_in(staff("change_conversation")).post(page_of(row), {"mark": "flagged"})
    delete(api, turn)
    assert LogEntry.objects.get().object_repr == str(row.pk)


def test_deleting_does_not_lift_the_limit_on_messages(impatient_server, provider, master):
    api = Client(impatient_server, master)
    for _ in range(5):
        assert delete(api, api.send("hi")).status == 204
    assert api.send("hi").refusal == (429, "RATE_LIMITED")
