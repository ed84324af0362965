"""The built-in model, through the real loop and tools."""

import pytest

from agent.testing import Chat
from chatproject.sect.assistant import assistant
from chatproject.sect.models import Cultivator


@pytest.fixture
def chat(master):
    return Chat(assistant, master, assistant.model)


@pytest.mark.parametrize(
    "message",
    [
        *(
            "查询王五",
            "王五",
            "王五是谁？",
            "请帮我查一下王五的信息",
            "介绍一下王五吧",
            "我想了解王五这个人",
            "你好，查王五",
            "查询 “王五”。",
        ),
        *(
            "丹峰的王五",
            "帮我查一查王五",
            "王五是剑峰的吗",
            "王五是不是金丹期",
            "Is 王五 on Sword Peak?",
            "Look up 王五",
            "who is 王五?",
            "Tell me about U040",
            "please show me 王五's details",
        ),
    ],
)
def test_ways_to_look_someone_up(chat, message):
    assert "| 炼气圆满 |" in chat.send(message).text


@pytest.mark.parametrize(
    ("message", "where"),
    [
        ("剑峰有哪些修士？", {"peak__name": "剑峰"}),
        ("列出灵兽峰的弟子", {"peak__name": "灵兽峰"}),
        ("丹峰都有谁", {"peak__name": "丹峰"}),
        ("谁在符峰", {"peak__name": "符峰"}),
        ("剑峰有多少人", {"peak__name": "剑峰"}),
        ("剑峰有几个筑基期弟子", {"peak__name": "剑峰", "realm": "筑基期"}),
        ("金丹期有多少位修士", {"realm": "金丹期"}),
        ("列出所有金丹期修士", {"realm": "金丹期"}),
        ("宗门一共有多少人？", {}),
        ("有几个张三", {"name": "张三"}),
        ("各峰有多少人", {}),
        ("青云宗有多少人", {}),
        ("剑峰有哪几个人", {"peak__name": "剑峰"}),
        ("剑峰都有些什么人", {"peak__name": "剑峰"}),
        ("剑峰，有多少人？", {"peak__name": "剑峰"}),
        ("闭关的有多少人", {"status": "闭关"}),
        ("有多少天灵根", {"root_type": "天灵根"}),
        ("筑基后期有多少人", {"realm": "筑基期", "stage": "后期"}),
        ("How many cultivators do we have?", {}),
        ("Who lives on Sword Peak?", {"peak__name": "剑峰"}),
        ("按境界统计人数", {}),
        ("Who is on Sword Peak?", {"peak__name": "剑峰"}),
        ("list all golden core cultivators", {"realm": "金丹期"}),
        ("How many cultivators are on Alchemy Peak?", {"peak__name": "丹峰"}),
        ("how many people are on 剑峰", {"peak__name": "剑峰"}),
        ("How many cultivators are on each peak?", {}),
    ],
)
def test_ways_to_list_and_count(chat, message, where):
    reply = chat.send(message)
    assert len(reply.steps) == 1
    assert f"**{Cultivator.objects.filter(**where).count()}**" in reply.text


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("他的灵根呢", "**王五**是三灵根"),
        ("那他在哪个峰？", "**王五**在丹峰"),
        ("王五属于哪个峰", "**王五**在丹峰"),
        ("Which peak does 王五 belong to?", "**王五** is on 丹峰"),
        ("境界呢", "炼气圆满"),
        ("张三丰呢", "元婴圆满"),
        ("张三丰是什么境界", "**张三丰**的境界是元婴圆满"),
        ("What is his spirit root?", "**王五** has a 三灵根"),
        ("which peak is he on", "**王五** is on 丹峰"),
    ],
)
def test_follow_ups(chat, message, answer):
    chat.send("查询王五")
    assert answer in chat.send(message).text


@pytest.mark.parametrize(
    "message",
    ["把王五调到剑峰", "请将王五从丹峰调往剑峰吧", "把他调去剑峰", "Transfer 王五 to Sword Peak"],
)
def test_ways_to_transfer(chat, message):
    chat.send("查询王五")
    assert [detail.value for detail in chat.send(message).question.details] == [
        "王五（炼气期·丹峰）",
        "剑峰",
    ]


def test_a_typed_choice_continues_a_transfer_or_a_question(chat):
    chat.send("把张三调到符峰")
    assert "金丹期" in chat.send("炼峰那个").question.question
    chat.send("张三的资质怎么样")
    assert chat.send("最后一个").text == "**张三**的资质是乙等。"


@pytest.mark.parametrize(
    "message",
    [
        "你好",
        "今天天气怎么样，适合出门吗",
        "write me a poem about the autumn moon",
        "第二个",
        "?",
        "金丹期以上有多少人",
        "剑峰和丹峰有多少人",
        "有哪些峰",
        "有几座峰",
        "姓张的有哪些",
        "王五多少岁",
        "不在剑峰的有多少人",
        "How many peaks are there?",
        "不要把王五调到剑峰",
        "Don't transfer 王五 to Sword Peak",
    ],
)
def test_anything_else_gets_a_list_of_what_it_can_do(chat, message):
    assert "张三" in chat.send(message).text


def test_its_answers_come_from_the_database_and_stay_text(chat):
    Cultivator.objects.filter(pk="U040").update(root_element="*a|b*")
    assert r"| \*a\|b\* |" in chat.send("查询王五").text


def test_it_shows_the_decision_that_it_made(chat):
    assert 'find_cultivator {"query": "王五"}' in chat.send("查询王五", thinking=True).thinking


def test_he_is_whoever_was_named_last_and_a_card_can_be_named_by_its_place(chat):
    for message in ("查询王五", "把林小满调到剑峰", "取消"):
        chat.send(message)
    assert "林小满" in chat.send("他的灵根呢").text
    chat.send("查询张三")
    assert "**张三**是天灵根" in chat.send("第二个的灵根").text
