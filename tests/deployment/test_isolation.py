"""Slow tools and a database that stays away cost nobody an answer."""

import pytest

from tests.support.client import Client
from tests.support.machine import eventually
from tests.support.provider import Gate, calls, says

pytestmark = pytest.mark.slow

WORKER_ENVIRONMENT = {"CHAT_LEASE_SECONDS": "6"}
NEW_USERS = """
for number in range(3):
    print(Token.objects.create(user=User.objects.create_superuser(f"slow{number}")).key)
"""


def test_slow_calls_that_hold_connections_do_not_reach_a_bystander(cluster, provider, tmp_path):
    gate, release = Gate(), tmp_path / "release"
    tokens = cluster.manage("shell", "-c", NEW_USERS).split()
    provider.script(says("one", gate, "two"))
    bystander = cluster.a.open("hi")
    bystander.until("CONTENT")
    slow = []
    for token in tokens:
        client = Client(cluster.a.server)
        client.headers = cluster.a.headers | {"Authorization": f"Token {token}"}
        provider.script(calls(*[("wait_async", {"until_file": str(release)})] * 10))
        slow.append(client.open("hi"))
        slow[-1].until(lambda event: event.get("content") == "waiting")
    connections = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT COUNT%testapp%'"
    slow[-1].until(lambda event: event.get("transient"))
    assert cluster.postgres.value(connections) == 2  # half of the pool

    gate.set()
    assert bystander.finish().one("DONE")["status"] == "completed"
    assert cluster.a.messages(bystander)[-1]["content"] == "onetwo"
    assert cluster.a.send("a new turn meanwhile").text == "ok"
    assert cluster.a.get("/health").json()["runningTurns"] >= len(slow)
    release.touch()
    assert {turn.finish().text for turn in slow} == {"ok"}


def test_a_write_is_reported_though_the_database_then_stays_away(cluster, provider):
    gate = Gate()
    provider.script(calls(("give_raise", {"person": "Ann", "amount": 1})), says("one", gate, "two"))
    asked = cluster.a.send("hi")
    turn = cluster.a.open(selectedId=asked.candidate_ids[0], resumable=True)
    turn.until("CONTENT")
    reader = cluster.b.rejoin(turn)
    reader.until("CONTENT")
    cluster.postgres.stop()
    try:
        gate.set()
        for stream in (turn, reader):
            assert stream.finish().one("DONE")["write"]["output"] == "raised"
            assert not stream.one("ERROR")["retryable"]
    finally:
        cluster.postgres.start()
        cluster.postgres.ready()
    eventually(lambda: cluster.b.get("/health").status == 200)
    eventually(lambda: cluster.b.messages(turn)[-1]["content"] == "onetwo")
