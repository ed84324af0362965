"""Reasoning and tool calls that a server leaves in the answer's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import ModelResponse, TextPart

from agent.errors import TurnFailed
from agent.providers.stray_tags import StrayTagRelay
from tests.support.provider import Gate, calls, reasoning, says, text
from tests.support.wire import Heard, ask, user

CALL = '<tool_call>\n{"name": "find", "arguments": {}}\n</tool_call>'


def relayed(content, size):
    heard = Heard()
    relay = StrayTagRelay(heard, ["find"])
    for start in range(0, len(content), size):
        relay.text(content[start : start + size])
    relay.finish(ModelResponse([TextPart(content)]))
    return heard


@given(st.integers(1, 40))
def test_reasoning_without_an_opening_tag_is_taken_back_wherever_it_is_cut(size):
    heard = relayed("Use a <tool_call>? No.</think>Yes </think>", size)
    assert heard.thought == "Use a <tool_call>? No."
    assert heard.answer == "Yes </think>"


@pytest.mark.parametrize(
    "content",
    [
        "a < b [1] </thin",
        "It ends with `</think>`.",
        "Between <think> and </think>.",
        f"```xml\n{CALL}\n</think>\n```",
        "A <tool_call> tag wraps JSON.",
        '{"name": "Ann", "arguments": 3}',
        '```json\n{"name": "find", "age": 3}\n```',
        "`find` it",
        "{",
    ],
)
@given(size=st.integers(1, 40))
def test_text_that_only_mentions_a_tag_stays_text(content, size):
    assert relayed(content, size).answer == content


def test_reasoning_that_was_taken_back_is_stored_as_thinking(remote, service):
    service.script(says("Let me see.\n", "</think>\n\n", "Yes"))
    parts = ask(remote()).response.parts
    assert [(part.part_kind, part.content) for part in parts] == [
        ("thinking", "Let me see."),
        ("text", "Yes"),
    ]


def test_reasoning_that_was_taken_back_is_not_replayed(remote, service):
    service.script(says("Let me see.</think>Yes"))
    ask(remote(), user(), ask(remote()).response, user())
    assert service.requests[1]["messages"][2] == {"role": "assistant", "content": "Yes"}


@pytest.mark.parametrize("call", [CALL, "<function=find></function>", '[TOOL_CALLS]find{"q":1}'])
def test_a_call_as_text_is_not_shown_and_names_the_servers_set_up(remote, service, call):
    service.script(says("Looking. ", call[:4], 0.05, call[4:]))
    heard = ask(remote())
    assert heard.answer == "Looking. "
    assert "not set up to call tools" in heard.error.failure.message
    assert "--tool-call-parser" in heard.error.detail


def test_calls_as_text_without_end_are_not_waited_for(remote, service):
    service.script([text(CALL * 400), Gate()])
    assert "not set up to call tools" in ask(remote()).error.failure.message


def test_a_call_that_comes_both_ways_is_made(remote, service):
    service.script([text(CALL), *calls(("find", {}))])
    heard = ask(remote())
    assert heard.answer == ""
    assert [part.part_kind for part in heard.response.parts] == ["tool-call"]


def test_without_tools_a_call_is_only_text(remote, service):
    service.script(says(CALL))
    assert ask(remote(), tools=()).answer == CALL


@pytest.mark.parametrize("pieces", [["</think>\n\nYes"], ["\n</th", 0.05, "ink>", "Yes"]])
def test_a_closing_tag_after_reasoning_in_its_own_field_is_removed(remote, service, pieces):
    service.script(says(reasoning("hm"), *pieces))
    heard = ask(remote())
    assert heard.answer.strip() == "Yes"
    assert [part.content for part in heard.response.parts] == ["hm", "Yes"]


JSON_CALL = '{"name": "find", "arguments": {"q": "a"}}'


@pytest.mark.parametrize(
    "call",
    [
        JSON_CALL,
        f"\n```json\n{JSON_CALL}\n```",
        f"```\n[{JSON_CALL}]\n```",
        f"hm</think>{JSON_CALL}",
        '{\n  "name": "find",\n  "parameters": {}\n}',
    ],
)
@given(size=st.integers(1, 40))
def test_an_answer_that_opens_with_a_call_in_json_is_no_answer(call, size):
    with pytest.raises(TurnFailed, match="arrived as text"):
        relayed(f"{call}\nThere are 12.", size)
