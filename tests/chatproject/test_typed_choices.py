"""The model reads the words that are typed at cards, and can take any card."""

import pytest

from agent.testing import Chat, ScriptedModel, call
from chatproject.sect.assistant import assistant

TOTAL = call("query", sql="SELECT count(*) FROM ledger_entry WHERE cultivator = '张三'")
ALL = call("choose_option", option_id="*")


@pytest.mark.parametrize("responses", [[ALL, TOTAL], [[ALL, TOTAL]]])
def test_the_model_is_told_how_to_take_all_of_them_and_can(master, responses):
    model = ScriptedModel(TOTAL, *responses, "done")
    chat = Chat(assistant, master, model)
    chat.send("张三有几笔账")
    assert "3" in chat.send("每一个").tables[0].caption
    assert "choose_option with *" in str(model.requests[1])
