"""What the model is sent of a conversation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import (
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from agent.events import Write
from agent.runtime.history import DROPPED, History, size_of
from agent.runtime.memory import Memory, PastTurn

# A turn is rounds of calls, each of which may or may not have finished, and perhaps some text.
rounds = st.lists(st.lists(st.booleans(), min_size=1, max_size=3), max_size=3)
turns = st.lists(st.tuples(rounds, st.booleans(), st.booleans()), max_size=6)


def parts(past, text="now", budget=10**6, memory=None, selected_id=None):
    history = History(past, text, selected_id, memory or Memory([]), budget)
    return [part for message in history.messages() for part in message.parts]


def prompts(sent):
    return [part.content for part in sent if isinstance(part, UserPromptPart)]


def results(sent):
    return [part.content for part in sent if isinstance(part, ToolReturnPart)]


def looked_up(output):
    memory = Memory([ModelResponse([ToolCallPart("look", {}, "c")])])
    memory.add_result("look", "c", output)
    return memory


def answered(text, output="", **options):
    memory = looked_up(output) if output else Memory([], **options)
    memory.messages.append(ModelResponse([TextPart("ok")]))
    memory.text_length = 2
    return PastTurn(text, memory, "ok")


@given(turns, st.integers(0, 5), st.integers(1, 3000))
def test_every_call_is_followed_by_its_own_result_whatever_is_left_out(shapes, start, budget):
    past, late = [], []
    for number, (calls, has_text, finished) in enumerate(shapes):
        memory = Memory([])
        for result in late:  # as after a click: results stored a turn after their calls
            memory.add_result(*result)
        for round, done in enumerate(calls):
            name = f"tool_{number}_{round}"
            made = [ToolCallPart(name, {}, f"c{i}") for i in range(len(done))]
            memory.messages.append(ModelResponse(made))
            for i in (i for i, is_done in enumerate(done) if is_done):
                memory.add_result(name, f"c{i}", name * 20)
            late = [
                (name, f"c{i}", name * 20) for i, is_done in enumerate(done) if not is_done and i
            ]
        stored = Memory.from_json(memory.as_json())
        past.append(PastTurn(f"prompt {number}", stored, "partial" * has_text, finished=finished))

    sent, waiting = parts(past[start:], budget=budget), []
    for part in sent:
        if isinstance(part, ToolReturnPart):
            assert waiting.pop(0) == (part.tool_name, part.tool_call_id)
        elif isinstance(part, ToolCallPart):
            waiting.append((part.tool_name, part.tool_call_id))
        else:
            assert not waiting
    assert not waiting
    assert isinstance(sent[0], UserPromptPart)
    assert sent[-1].content.endswith("now")
    assert size_of([ModelResponse(sent)]) <= max(budget, len("now"))


def test_a_write_is_remembered_even_if_its_turn_saved_nothing_else():
    asked = Memory([ModelResponse([ToolCallPart("pay", {}, "c")])])
    write = Write(tool="pay", call_id="c", description="Pay?", output="paid")
    past = [PastTurn("go", asked), PastTurn("click", Memory([]), write=write, finished=False)]
    assert results(parts(past)) == ["paid"]


@pytest.mark.parametrize("memory", [Memory([]), looked_up("found")])
def test_an_unfinished_turn_that_showed_nothing_is_left_out(memory):
    sent = parts([answered("first"), PastTurn("cancelled", memory, finished=False)])
    assert [part.content for part in sent] == ["first", "ok", "now"]


def test_an_answer_that_was_cut_off_can_be_continued():
    sent = parts([PastTurn("tell me", Memory([]), "once upon", finished=False)], "go on")
    assert [part.content for part in sent] == ["tell me", "once upon", "go on"]


def test_a_message_that_is_sent_again_is_asked_once():
    sent = parts([PastTurn("tell me", Memory([]), "once upon", finished=False)], "tell me")
    assert [part.content for part in sent] == ["tell me"]


def test_old_results_are_dropped_before_old_turns():
    sent = parts([answered("first", "a" * 1000), answered("second", "b" * 1000)], budget=1500)
    assert results(sent) == [DROPPED, "b" * 1000]
    assert prompts(sent) == ["first", "second", "now"]


def test_old_turns_are_dropped_before_the_current_result_is_cut():
    sent = parts(
        [answered("x" * 1000), answered("second")], budget=1500, memory=looked_up("c" * 1000)
    )
    assert prompts(sent) == ["second", "now"]
    assert results(sent) == ["c" * 1000]


def test_a_current_result_that_does_not_fit_is_cut_and_says_so():
    [result] = results(parts([], budget=2000, memory=looked_up("c" * 9000)))
    assert len(result) <= 2000
    assert "Cut short" in result


def test_a_click_keeps_the_turn_whose_call_it_continues():
    asked = PastTurn("x" * 1000, Memory([ModelResponse([ToolCallPart("look", {}, "c")])]))
    assert prompts(parts([answered("first"), asked], budget=10, selected_id="1"))[0] == "x" * 1000
