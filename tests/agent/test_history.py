from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import (
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from agent.events import Write
from agent.history import PastTurn, Transcript, build_history

# A turn is rounds of calls, each of which may or may not have finished, and perhaps some text.
turns = st.lists(
    st.tuples(st.lists(st.lists(st.booleans(), min_size=1, max_size=3), max_size=3), st.booleans()),
    max_size=6,
)


@given(turns, st.integers(0, 5))
def test_every_call_is_followed_by_its_own_result_wherever_the_window_starts(shapes, start):
    past, late = [], []
    for number, (rounds, has_text) in enumerate(shapes):
        transcript = Transcript()
        for result in late:  # as after a click: results stored a turn after their calls
            transcript.add_result(*result)
        for round, finished in enumerate(rounds):
            name = f"tool_{number}_{round}"
            transcript.add_response(
                ModelResponse([ToolCallPart(name, {}, f"c{i}") for i in range(len(finished))]), 0
            )
            for i in (i for i, done in enumerate(finished) if done):
                transcript.add_result(name, f"c{i}", name)
            late = [(name, f"c{i}", name) for i, done in enumerate(finished) if not done and i]
        past.append(
            PastTurn(f"prompt {number}", "partial" if has_text else "", transcript.as_json())
        )
    history, prompts = build_history(past[start:], [], [])

    waiting, said = [], []
    for part in (part for message in history for part in message.parts):
        if isinstance(part, ToolReturnPart):
            assert waiting.pop(0) == (part.tool_name, part.tool_call_id)
            assert part.content == part.tool_name or part.outcome == "failed"
        elif isinstance(part, ToolCallPart):
            waiting.append((part.tool_name, part.tool_call_id))
        else:
            assert not waiting
            said += part.content.split("\n\n") if isinstance(part, UserPromptPart) else []
    assert not waiting
    assert said + prompts == [turn.prompt for turn in past[start:]]


def test_a_write_is_remembered_even_if_its_turn_saved_nothing_else():
    transcript = Transcript()
    transcript.add_response(ModelResponse([ToolCallPart("pay", {}, "c")]), 0)
    write = Write(tool="pay", call_id="c", description="Pay?", output="paid")
    history, _ = build_history(
        [PastTurn("go", "", transcript.as_json()), PastTurn("click", write=write)], [], []
    )
    assert history[-1].parts[0].content == "paid"
