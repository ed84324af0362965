"""The transcript's WebSocket, against a real server."""

import asyncio

import aiohttp
import pytest
from channels.testing import WebsocketCommunicator
from django.utils.html import strip_tags

from agent.events import DataTable, TableShown, Text
from conversations.admin.views.progress import TurnProgress
from conversations.models import Conversation
from conversations.rendering.markdown import render
from conversations.routing import websocket_application
from conversations.turns.events import Entry
from tests.conversations.admin.rows import LIST, conversation, logged_in, page_of, staff
from tests.conversations.admin.sockets import socket_opener
from tests.support.provider import Gate, calls, reasoning, says


@pytest.fixture
def connect(server, committed):
    def connect(client, path, origin=server.url):
        headers = {"Cookie": f"sessionid={client.session.session_key}"} if client else {}
        return open_socket(server.url + path, origin=origin, headers=headers)

    with socket_opener() as open_socket:
        yield connect


@pytest.fixture
def viewer(committed):
    return logged_in(staff("view_conversation"))


def test_only_a_reviewer_on_the_same_origin_gets_in(connect, viewer, server):
    path = page_of(conversation())
    assert connect(viewer, path).next() == {"type": "changed"}
    for attempt in [
        (None, path),
        (logged_in(staff()), path),
        (logged_in(staff("view_conversation", is_staff=False)), path),
        *((viewer, path, origin) for origin in (None, "null", "http://[", "http://127.0.0.1:1")),
        (viewer, path, f"http://localhost:{server.port}"),
        *((viewer, other) for other in (f"{LIST}0/change/", f"{LIST}x/change/", LIST, "/none")),
    ]:
        with pytest.raises(aiohttp.WSServerHandshakeError, match=r"^40[03]"):
            connect(*attempt)


@pytest.mark.parametrize(("origin", "accepted"), [(b"a.test", True), (b"b.test", False)])
def test_the_origin_check_holds_on_any_host_and_any_admin_site(viewer, settings, origin, accepted):
    settings.ALLOWED_HOSTS = ["*"]
    settings.ROOT_URLCONF = "tests.conversations.admin.office_urls"
    path = f"/back/office/conversations/conversation/{conversation(topic_id='ours').pk}/change/"
    cookie = f"sessionid={viewer.session.session_key}".encode()
    headers = [(b"host", b"a.test"), (b"origin", b"https://" + origin), (b"cookie", cookie)]

    async def handshake():
        socket = WebsocketCommunicator(websocket_application, path, headers)
        connected, _ = await socket.connect(20)
        await socket.disconnect(timeout=20)
        return connected

    assert asyncio.run(handshake()) == accepted


def test_a_turn_is_relayed_while_it_runs_and_other_conversations_are_not(
    connect, viewer, api, provider
):
    first = api.send("hello")
    socket = connect(viewer, page_of(Conversation.objects.get()) + "?language=en")
    socket.until("changed")
    gate = Gate()
    provider.script(
        says("elsewhere"),
        [reasoning("pondering"), *calls(("wait_sync", {"until_file": ""}))],
        says("**so far** <b>", gate, " the rest"),
    )
    api.send("another conversation")
    stream = api.open("more", conversationId=first.conversation_id, enableThinking=True)
    assert socket.until("so far")["answer"]["tail"] == "<p><strong>so far</strong> &lt;b&gt;</p>\n"
    for part in "pondering", "waiting", "wait_sync", "Output":
        assert part in str(socket.frames)
    gate.set()
    socket.until("changed")
    assert stream.finish().text.endswith("the rest")
    assert "elsewhere" not in str(socket.frames)


def test_a_table_is_relayed_with_its_query_and_a_replaced_answer_starts_over():
    def parts(*events):
        return progress.parts([Entry(0, None, event) for event in events])

    progress = TurnProgress()
    table = DataTable(
        caption="c", columns=["n"], rows=[[17]], total=1, query="SELECT 17", span=(4, 6)
    )
    settled = parts(Text(content="so\n\n"), TableShown(content="17", table=table))["answer"][
        "settled"
    ]
    assert settled.startswith("<p>so</p>")
    assert "SELECT 17" in strip_tags(settled)
    assert parts(Text(content="musing\n\nmore\n"), Text(content="anew", replace=True)) == {
        "replace": True,
        "answer": {"settled": "", "tail": "<p>anew</p>\n"},
    }


def test_a_watcher_does_not_keep_an_abandoned_turn_running(connect, viewer, api, provider):
    provider.script(says("so far", Gate()))
    stream = api.open("hello")
    row = Conversation.objects.get()
    socket = connect(viewer, page_of(row))
    socket.until("so far")
    stream.close()
    socket.until("changed")
    assert row.turns.get().status == "stopped"


def test_the_bytes_sent_stay_in_proportion_to_the_answer(connect, viewer, api, provider):
    start, end, piece = Gate(), Gate(), "one endless paragraph " * 20
    provider.script(says(start, *[piece, 0.01] * 100, "THE-END", end))
    api.open("hello")
    socket = connect(viewer, page_of(Conversation.objects.get()))
    socket.until("changed")
    start.set()
    socket.until("THE-END")
    assert socket.bytes < 8 * len(render(piece * 100))
    end.set()


def test_logging_out_closes_the_socket_before_the_next_turn_is_shown(connect, viewer, api):
    first = api.send("hello")
    socket = connect(viewer, page_of(Conversation.objects.get()))
    socket.until("changed")
    viewer.logout()
    api.reply(first, "more")
    while socket.next():
        assert socket.frames[-1] == {"type": "changed"}


def test_more_sockets_than_database_connections_leave_the_server_working(connect, viewer, api):
    path = page_of(conversation())
    for _ in range(15):
        connect(viewer, path).until("changed")
    assert api.send("hello").text == "ok"
