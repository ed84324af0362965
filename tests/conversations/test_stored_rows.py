"""Rows that the first release wrote, with the model's history in the library's format of then."""

import json

import pytest

from chatproject.sect.models import Peak
from tests.conversations.releases import rows_of_then


def add_filters_to_look_ups(turns):
    """As models then often did."""
    for turn in turns.objects.all():
        for message in turn.transcript["messages"]:
            for part in message["parts"]:
                if part["part_kind"] == "tool-call" and part["tool_name"] == "find_cultivator":
                    part["args"] = json.dumps(json.loads(part["args"]) | {"filters": []})
        turn.save()


@pytest.fixture
def upgraded(sect):
    Peak.objects.filter(name="剑峰").update(name="renumbered")
    Peak.objects.update_or_create(pk=3, defaults={"name": "剑峰"})  # as it was then
    with rows_of_then("0001_initial", "stored_rows.json") as models:
        add_filters_to_look_ups(models.get_model("conversations.Turn"))


def test_an_old_conversation_opens_and_its_question_continues(api, provider, upgraded):
    approval = api.send(selectedId="U022", enableThinking=True)
    assert api.messages(approval)[1]["content"] == "我来查。\n\n王五在丹峰。"
    assert api.send(selectedId=approval.candidate_ids[0], enableThinking=True).text == "ok"
    messages = provider.requests[0]["messages"]
    assert [m["reasoning_content"] for m in messages if "tool_calls" in m] == [
        "先查一下",
        "有两件事",
    ]
    assert all(text in str(messages) for text in ("说到一半", "三灵根", "天灵根", "已将王五"))
