"""A question or a download that is too big or too slow takes no more than its share."""

import json
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.db import connection

from conversations.models import Turn
from tests.conversations.rendering.stored import stored_answer, table
from tests.conversations.test_downloads import address, csv_rows, download
from tests.support.client import Client
from tests.support.machine import eventually
from tests.support.provider import calls
from tests.testapp.admin_models import Book, Writer

ENDLESS = "SELECT count(*) FROM cultivator a " + " ".join(
    f"JOIN cultivator {b} ON {b}.id <> {a}.id" for a, b in zip("abcdefg", "bcdefgh", strict=True)
)


def test_long_texts_are_short_in_the_chat_and_whole_in_a_download(server, provider):
    client, writer = Client(server, User.objects.create(username="librarian")), Writer.objects
    for number in range(20):
        Book.objects.create(title=number, writer=writer.create(), blurb="x" * 500_000)
    provider.script(calls(("query", {"sql": "SELECT blurb FROM book"})))
    turn = client.send("all of them", path="/chat/stream?html=1")
    answer = Turn.objects.get(pk=turn.turn_id).answer
    assert len(turn.body) < 500_000
    assert len(json.dumps(answer.metadata)) < 250_000
    assert "完整内容见 CSV 文件" in turn.body
    lines = download(client, address(answer))[1].splitlines()
    assert list(map(len, lines[1:])) == [500_000] * 20


def test_a_download_holds_up_no_other_user_and_ends_when_its_client_leaves(api, master, disciple):
    endless = address(stored_answer(master, table([[1]], ["number"], query=ENDLESS)))
    own, other = (address(stored_answer(user, table([["a", 1]]))) for user in (master, disciple))
    with closing(api.connect()) as first, closing(api.connect()) as second:
        for waiting in (first, second):
            waiting.request("GET", endless, headers=api.headers)
        for _ in range(10):  # meanwhile the query begins
            assert csv_rows(Client(api.server, disciple), other)[1] == ["a", "1"]
    assert csv_rows(api, own)[1] == ["a", "1"]  # behind the user's others, had they gone on


@pytest.mark.skipif(connection.vendor == "sqlite", reason="It has no list of connections")
def test_a_burst_of_slow_calls_waits_for_connections(server, provider, tmp_path):
    listing, places = {
        "postgresql": ("pg_stat_activity WHERE datname = current_database() AND query", 5),
        "mysql": ("information_schema.processlist WHERE db = database() AND info", 10),
    }[connection.vendor]

    def sleeping():
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT count(*) FROM {listing} LIKE 'SELECT %(200)'")
            return cursor.fetchone()[0]

    turns = []
    for number in range(12):
        provider.script(calls(*[("slow_statement", {"ended_file": str(tmp_path / "end")})] * 4))
        turns.append(Client(server, User.objects.create(username=f"u{number}")).open("hi"))
        eventually(lambda: not provider.replies)
    assert turns[-1].until("PROGRESS")["content"] == "数据库繁忙，正在等待……"
    assert sleeping() == places  # on PostgreSQL, half of the sample site's pool
    for turn in reversed(turns):
        turn.close()
    eventually(lambda: sleeping() == 0)
