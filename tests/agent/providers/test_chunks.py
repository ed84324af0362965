import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.providers.chunks import ChunkReader
from tests.support.provider import chunk, finish, fragment, frame, text


def deltas_of(reader):
    return [chunk["choices"][0]["delta"] for chunk in reader.take()]


def texts_of(reader):
    return [item for delta in deltas_of(reader) for item in delta.items()]


# Characters of one to four bytes, those that JSON escapes, and all that can end a line.
CHARACTERS = 'aé张🌍 :"\\\n\r\x1c\x85\u2028\ufeff'
pieces = st.tuples(st.sampled_from(["content", "reasoning_content"]), st.text(CHARACTERS))


@given(st.lists(pieces), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.integers(1, 200))
def test_text_is_intact_and_in_order_wherever_the_bytes_are_cut(deltas, newline, escaped, size):
    chunks = [{"choices": []}, *(chunk(**{name: piece}) for name, piece in deltas), finish()]
    lines = [
        f": ping{newline}data:{json.dumps(c, ensure_ascii=escaped)}{newline * 2}" for c in chunks
    ]
    data, reader, got = "".join(lines).encode(), ChunkReader(), []
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])
        got += texts_of(reader)
    assert [(n, c) for n, piece in got for c in piece] == [
        (n, c) for n, piece in deltas for c in piece
    ]
    assert reader.has_finish_reason


def test_an_emoji_split_between_two_chunks_is_joined():
    reader, got = ChunkReader(), []
    for half in ("a\ud83c", "\udf0d"):
        reader.feed(frame(text(half)))
        got += texts_of(reader)
    assert got == [("content", "a"), ("content", "🌍")]


def test_only_plain_text_is_merged():
    marked = chunk(content="c", annotations=[{"url": "u"}])
    reader = ChunkReader()
    reader.feed(b"".join(map(frame, [text("a"), text("b"), marked, text("d")])))
    assert reader.take() == [text("ab"), marked, text("d")]


A, B = ("find", '{"q":1}'), ("list", '{"q":2}')


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        (
            [
                (0, "a", "find", '{"q"'),
                (1, "b", "list", '{"q"'),
                (0, None, None, ":1}"),
                (1, None, None, ":2}"),
            ],
            [A, B],
        ),
        (
            [
                (0, "a", "find", '{"q"'),
                (0, None, "find", ":1}"),
                (0, "b", "list", '{"q"'),
                (0, "b", "list", ":2}"),
            ],
            [A, B],
        ),
        ([(0, None, *A), (0, None, *B)], [A, B]),
        ([(0, "same", *A), (0, "same", "find", '{"q":2}')], [A, ("find", '{"q":2}')]),
        ([(0, "a", "fi", ""), (0, "", "nd", '{"q":1}'), (0, "a", "find", "")], [A]),
        ([(0, "a", "find", '{"q":'), (0, "a", "find", '{"r":1}}')], [("find", '{"q":{"r":1}}')]),
        (
            [(None, "a", "find", {"q": 1}), (None, "b", "list", "")],
            [("find", '{"q": 1}'), ("list", "")],
        ),
    ],
)
def test_tool_calls_are_told_apart_however_they_are_numbered(fragments, expected):
    reader = ChunkReader()
    reader.feed(b"".join(frame(fragment(*parts)) for parts in fragments))
    read = [call for delta in deltas_of(reader) for call in delta["tool_calls"]]
    calls = {call["index"]: ("", "") for call in read}
    for call in read:
        (name, arguments), more = calls[call["index"]], call["function"]
        calls[call["index"]] = (name + more.get("name", ""), arguments + more["arguments"])
    assert list(calls.values()) == expected
    ids = [call["id"] for call in read if "id" in call]
    assert len(ids) == len(set(ids))


def test_a_line_without_end_is_given_up():
    reader = ChunkReader()
    reader.feed(b"data: " + b"x" * 5_000_000)
    assert reader.error
