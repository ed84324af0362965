"""One suite for both event logs. With Redis, the reader is another worker's."""

import asyncio
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.events import Text
from conversations.turns.events import Ended
from conversations.turns.log import MemoryEventLog
from conversations.turns.redis_log import RedisEventLog
from tests.support.servers import redis_server

END = Ended(status="completed", message_id=1, answer="")


@pytest.fixture(scope="module")
def redis():
    with redis_server() as server:
        yield server


@pytest.fixture(params=["memory", "redis"])
def run(request):
    url = request.getfixturevalue("redis").url if request.param == "redis" else None

    async def with_logs(test, retention):
        if not url:
            log = MemoryEventLog(retention)
            return await test(log.open("turn"), log, log)
        writer, reader = RedisEventLog(retention, url), RedisEventLog(retention, url)
        try:
            await test(writer.open(uuid.uuid4().hex), writer, reader)
        finally:
            await writer.flush()
            await asyncio.gather(writer._redis.aclose(), reader._redis.aclose())

    return lambda test, retention=60: asyncio.run(with_logs(test, retention))


@settings(max_examples=30)
@given(
    batches=st.lists(st.lists(st.text('a张🌍 "\\\0\n\r\u2028'), max_size=4)),
    start=st.integers(0, 8),
    finished=st.booleans(),
)
def test_reading_from_any_point_gives_the_rest_in_order(run, batches, start, finished):
    async def test(turn, writer, reader):
        for batch in batches:
            for piece in batch:
                turn.append(Text(content=piece))
            await writer.flush()
        events = [Text(content=piece) for batch in batches for piece in batch]
        if finished:
            events.append(END)
            turn.append(END)
            await writer.flush()
        read = await reader.read(turn.turn_id, start, 0)
        assert [(entry.seq, entry.event) for entry in read] == list(enumerate(events))[start:]

    run(test)


def test_every_waiting_reader_gets_a_new_event(run):
    async def test(turn, writer, reader):
        waiting = asyncio.gather(*(reader.read(turn.turn_id, 0, 4) for _ in range(3)))
        await asyncio.sleep(0.05)
        turn.append(END)
        assert [[entry.event for entry in entries] for entries in await waiting] == [[END]] * 3

    run(test)


def test_a_finished_turn_is_freed(run):
    async def test(turn, writer, reader):
        turn.append(END)
        await writer.flush()
        await asyncio.sleep(0.2)
        assert writer.local(turn.turn_id) is None
        assert await reader.read(turn.turn_id, 0, 0) == []

    run(test, retention=0.05)


def test_the_oldest_finished_logs_go_when_they_take_too_much_memory(monkeypatch):
    monkeypatch.setattr("conversations.turns.log.MAX_KEPT_BYTES", 25_000)

    async def finish_three():
        log = MemoryEventLog(60)
        for turn in map(log.open, "abc"):
            turn.append(Text(content="x" * 10_000))
            turn.append(END)
        return list(map(log.holds, "abc"))

    assert asyncio.run(finish_three()) == [False, True, True]
