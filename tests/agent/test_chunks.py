import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.providers.chunks import ChunkReader
from tests.support.provider import chunk, finish, fragment, frame, text

pieces = st.tuples(
    st.sampled_from(["content", "reasoning_content"]),
    st.text(st.characters(codec="utf-8", min_codepoint=1)),
)


@given(st.lists(pieces), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.integers(1, 200))
def test_text_is_intact_and_in_order_wherever_the_bytes_are_cut(deltas, newline, escaped, size):
    chunks = [{"choices": []}, *(chunk(**{name: piece}) for name, piece in deltas), finish()]
    lines = [
        f": ping{newline}data:{json.dumps(c, ensure_ascii=escaped)}{newline * 2}" for c in chunks
    ]
    data, reader, got = "".join(lines).encode(), ChunkReader(), []
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])
        got += reader.take()
    assert [(n, c) for n, piece in got for c in piece] == [
        (n, c) for n, piece in deltas for c in piece
    ]
    assert reader.finish_reason == "stop"


def test_an_emoji_split_between_two_chunks_is_joined():
    reader, got = ChunkReader(), []
    for half in ("a\ud83c", "\udf0d"):
        reader.feed(frame(text(half)))
        got += reader.take()
    assert got == [("content", "a"), ("content", "🌍")]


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
            [("find", '{"q": 1}'), ("list", "{}")],
        ),
    ],
)
def test_tool_calls_are_told_apart_however_they_are_numbered(fragments, expected):
    reader = ChunkReader()
    reader.feed(b"".join(frame(fragment(*parts)) for parts in fragments))
    assert [(call.name, call.json()) for call in reader.calls] == expected
    ids = [call.id for call in reader.calls if call.id]
    assert len(ids) == len(set(ids))


def test_a_line_without_end_is_given_up():
    reader = ChunkReader()
    reader.feed(b"data: " + b"x" * 5_000_000)
    assert reader.error
