"""Candidate cards, mostly through the built-in model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from chatproject.sect.models import Cultivator, Peak
from conversations.models import XiuxianChatMessage
from tests.support.provider import calls


def test_an_ambiguous_name_gives_cards_and_the_click_continues(demo):
    asked = demo.send("查询张三")
    assert asked.types == ["PROGRESS", "CONFIRMATION", "DONE"]
    assert asked.one("PROGRESS")["content"] == "正在查询修士信息..."
    question = asked.one("CONFIRMATION")
    assert question["content"] == "找到多位同名修士，请选择："
    assert question["kind"] == "choice"
    assert question["total"] == 3
    labels = [candidate["label"] for candidate in question["candidates"]]
    assert labels == ["张三（炼气期·丹峰）", "张三（筑基期·剑峰）", "张三（金丹期·炼峰）"]
    assert asked.one("DONE")["status"] == "awaiting_input"
    assert "张三" in asked.body

    answered = demo.reply(asked, selectedId="U022", confirmationId=question["confirmationId"])
    assert answered.text == (
        "**【张三】修士信息**\n\n| 属性 | 值 |\n| --- | --- |\n"
        "| 境界 | 筑基初期 |\n| 灵根类型 | 天灵根 |\n"
        "| 灵根属性 | 火 |\n| 资质 | 甲等 |\n| 状态 | 正常 |\n\n所在山峰：剑峰"
    )
    _, cards, click, answer = demo.messages(asked)
    assert cards["metadata"]["candidates"] == question["candidates"]
    assert cards["metadata"]["selectedId"] == "U022"
    assert cards["metadata"]["selectedBy"] == "click"
    assert click["role"] == "user"
    assert click["content"] == "张三（筑基期·剑峰）"
    assert answer["id"] == answered.one("DONE")["messageId"]
    assert answer["content"] == answered.text
    assert answer["metadata"]["steps"][0]["toolName"] == "find_cultivator"


def test_an_id_that_was_not_offered_is_refused_and_nothing_is_stored(demo):
    asked = demo.send("查询张三")
    assert demo.reply(asked, selectedId="U040").refusal == (400, "INVALID_SELECTION")
    assert demo.reply(asked, selectedId="U022", confirmationId="x").refusal == (
        400,
        "INVALID_SELECTION",
    )
    assert XiuxianChatMessage.objects.count() == 2
    assert "天灵根" in demo.reply(asked, selectedId="U022").text


def test_another_users_question_cannot_be_answered(demo):
    asked = demo.send("查询李四")
    assert demo.reply(asked, selectedId="U032", mockUserId="U002").refusal == (404, "NOT_FOUND")
    stolen = demo.send(
        selectedId="U032",
        confirmationId=asked.one("CONFIRMATION")["confirmationId"],
        mockUserId="U002",
    )
    assert stolen.refusal == (400, "INVALID_SELECTION")


@pytest.mark.parametrize("fate", ["hidden", "deleted"])
def test_a_row_that_is_gone_since_the_cards_is_not_revealed(demo, fate):
    asked = demo.send("查询张三", mockUserId="U002")
    row = Cultivator.objects.filter(pk="U022")
    row.delete() if fate == "deleted" else row.update(peak=Peak.objects.get(name="暗堂"))
    answered = demo.reply(asked, selectedId="U022", mockUserId="U002")
    assert answered.text == "所选的记录已不可用。"


def test_of_several_clicks_at_once_one_continues(demo):
    asked = demo.send("查询张三")
    with ThreadPoolExecutor(6) as pool:
        clicks = list(pool.map(lambda id: demo.reply(asked, selectedId=id), ["U021", "U022"] * 3))
    assert [c.refusal for c in clicks if c.status != 200] == [(409, "QUESTION_CLOSED")] * 5
    assert XiuxianChatMessage.objects.count() == 4


def test_a_double_click_with_no_conversation_cannot_answer_an_older_question(demo):
    older, newer = demo.send("查询张三"), demo.send("查询张三")
    assert demo.send(selectedId="U022").conversation_id == newer.conversation_id
    assert demo.send(selectedId="U022").refusal == (409, "QUESTION_CLOSED")
    assert "selectedId" not in demo.messages(older)[1]["metadata"]


@pytest.mark.parametrize(
    "words", ["第二个", "剑峰那个", "筑基期的", "２", "u022", "the second one"]
)
def test_a_choice_can_be_typed(demo, words):
    asked = demo.send("查询张三")
    assert "天灵根" in demo.reply(asked, words).text
    stored = demo.messages(asked)[1]["metadata"]
    assert stored["questionState"] == "superseded"
    assert stored["selectedId"] == "U022"
    assert stored["selectedBy"] == "text"


def test_a_new_message_closes_the_question(demo):
    asked = demo.send("查询张三")
    assert "王五" in demo.reply(asked, "查询王五").text
    assert demo.reply(asked, selectedId="U022").refusal == (409, "QUESTION_CLOSED")
    assert "selectedId" not in demo.messages(asked)[1]["metadata"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (" 张 三 ", ["U021", "U022", "U023"]),
        ("張三", ["U021", "U022", "U023"]),
        ("三豐", ["U050"]),
        ("zhangsan", ["U021", "U022", "U023"]),
        ("Wang Wu", ["U040"]),
        ("三丰", ["U050"]),
    ],
)
def test_names_as_people_type_them_give_cards(demo, typed, offered):
    assert demo.send(f"查询{typed}").candidate_ids == offered


@pytest.mark.parametrize("typed", ["Ｕ０２２", "u022"])
def test_an_id_in_another_width_or_case_is_exact(demo, typed):
    assert "天灵根" in demo.send(f"查询{typed}").text


def test_500_namesakes_give_8_cards_and_can_be_narrowed_down(demo):
    peaks = {name: Peak.objects.get(name=name) for name in ("丹峰", "符峰")}
    Cultivator.objects.bulk_create(
        Cultivator(id=f"N{n:03}", name="无名", peak=peaks["符峰" if n == 499 else "丹峰"])
        for n in range(500)
    )
    asked = demo.send("查询无名")
    assert len(asked.candidate_ids) == 8
    assert asked.one("CONFIRMATION")["total"] == 500
    assert "缩小范围" in asked.one("CONFIRMATION")["content"]
    assert "所在山峰：符峰" in demo.reply(asked, "符峰那个").text


def test_a_hidden_namesake_does_not_make_a_name_ambiguous(demo):
    answered = demo.send("查询李四", mockUserId="U002")
    assert "丹峰" in answered.text
    assert "暗堂" not in answered.body


def look_ups(*names):
    return [("find_cultivator", {"query": name}) for name in names]


def test_several_questions_come_one_after_the_other(api, provider):
    transfer = ("transfer_cultivator", {"cultivator": "王五", "peak": "剑峰"})
    provider.script(calls(*look_ups("张三", "李四"), transfer))
    first = api.send("查询张三和李四，然后把王五调到剑峰")
    second = api.reply(first, selectedId="U023")
    assert second.candidate_ids == ["U031", "U032"]
    approval = api.reply(first, selectedId="U031")
    assert approval.one("CONFIRMATION")["kind"] == "approval"
    assert Cultivator.objects.get(pk="U040").peak.name == "丹峰"
    api.reply(first, selectedId=approval.candidate_ids[0])
    told = str(provider.requests[-1]["messages"])
    assert all(fact in told for fact in ("双灵根", "筑基期", "已将王五从丹峰调到剑峰"))
    steps = [
        step["toolName"] for m in api.messages(first) for step in m["metadata"].get("steps", [])
    ]
    assert steps == ["find_cultivator", "find_cultivator", "transfer_cultivator"]


def test_a_run_of_questions_may_be_longer_than_the_history_window(api, provider):
    provider.script(calls(*look_ups(*["张三"] * 7)))
    turn = api.send("查询张三")
    for _ in range(7):
        turn = api.reply(turn, selectedId="U022")
    results = [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool"]
    assert ["天灵根" in result for result in results] == [True] * 7


def test_looking_up_several_of_the_offered_rows_records_no_choice(api, provider):
    look_up = look_ups("张三", "U021", "U022")
    provider.script(calls(look_up[0]), calls(*look_up[1:]))
    asked = api.send("hi")
    api.reply(asked, "Neither. Compare both")
    assert "selectedId" not in api.messages(asked)[1]["metadata"]
