"""An approved change is made once, and only by a click on its card."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.admin.models import LogEntry

from chatproject.sect.models import Cultivator
from conversations.models import Question
from tests.support.provider import Refuse, calls
from tests.testapp.models import Person


@pytest.fixture
def ask(api, provider):
    Person.objects.create(name="Ann", salary=100)

    def ask(**arguments):
        provider.script(calls(("give_raise", {"person": "Ann", "amount": 5} | arguments)))
        return api.send("raise")

    return ask


def salary():
    return Person.objects.get().salary


def test_the_demo_transfers_only_for_the_master_and_only_after_the_click(demo):
    assert demo.send("把王五调到剑峰", mockUserId="U002").text == "你没有执行此操作的权限。"
    asked = demo.send("把王五调到剑峰")
    assert asked.one("CONFIRMATION")["content"] == "把 王五（炼气期·丹峰） 调到 剑峰？"
    again = demo.reply(asked, "yes")
    assert demo.reply(asked, selectedId=asked.candidate_ids[0]).refusal == (409, "QUESTION_CLOSED")
    assert Cultivator.objects.get(pk="U040").peak.name == "丹峰"
    assert demo.reply(asked, selectedId=again.candidate_ids[0]).text == "已将王五从丹峰调到剑峰。"
    assert Cultivator.objects.get(pk="U040").peak.name == "剑峰"
    assert LogEntry.objects.get().object_id == "U040"


def test_clicks_at_once_write_once(api, ask):
    asked = ask()
    with ThreadPoolExecutor(6) as pool:
        clicks = list(
            pool.map(lambda _: api.reply(asked, selectedId=asked.candidate_ids[0]), range(6))
        )
    assert sorted(click.status for click in clicks) == [200] + [409] * 5
    assert salary() == 105


@pytest.mark.parametrize("state", ["expired", "outdated"])
def test_an_old_card_or_a_changed_row_closes_the_approval(api, ask, state):
    asked = ask()
    if state == "expired":
        question = Question.objects.get()
        question.paused["question"]["expiresAt"] = "2020-01-01T00:00:00Z"
        question.save()
    else:
        Person.objects.update(age=1)
    assert api.reply(asked, selectedId=asked.candidate_ids[0]).refusal == (409, "QUESTION_CLOSED")
    assert salary() == 100
    assert api.messages(asked)[1]["metadata"]["questionState"] == state
    assert api.reply(asked, "never mind").text == "ok"


def test_a_provider_failure_after_the_write_does_not_hide_or_repeat_it(api, provider, ask):
    asked = ask()
    provider.script(Refuse(500))
    failed = api.reply(asked, selectedId=asked.candidate_ids[0])
    assert "已执行批准的更改" in failed.one("ERROR")["content"]
    assert failed.one("DONE")["write"] == api.messages(asked)[3]["metadata"]["write"]
    assert api.reply(asked, selectedId=asked.candidate_ids[0]).status == 409
    assert api.reply(asked, "请继续").text == "ok"
    assert salary() == 105
    assert provider.requests[-1]["messages"][-2]["content"] == "raised"


def test_an_approval_whose_row_changed_reads_closed_without_a_click(api, ask):
    asked = ask()
    Person.objects.update(age=1)
    assert api.messages(asked)[1]["metadata"]["questionState"] == "outdated"


def test_an_error_after_the_write_invites_no_retry(api, provider, ask):
    asked = ask()
    provider.script(Refuse(503))
    assert not api.reply(asked, selectedId=asked.candidate_ids[0]).one("ERROR")["retryable"]
