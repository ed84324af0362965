"""The built-in model, through the real loop and tools."""

from datetime import timedelta

import pytest
from django.db.models import Sum
from django.utils import timezone, translation

from agent.testing import Chat
from chatproject.sect.assistant import assistant
from chatproject.sect.models import Cultivator, LedgerEntry
from chatproject.sect.rules.decisions import abilities
from chatproject.sect.rules.intents import understand
from chatproject.sect.sample.ledger import fill_ledger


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
        ("当前剑峰有多少人", {"peak__name": "剑峰"}),
        ("有几个雷灵根", {"root_element": "雷"}),
        ("在剑峰，金丹期有多少人", {"peak__name": "剑峰", "realm": "金丹期"}),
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
        ("王五调到剑峰了吗", "**王五**在丹峰"),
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
        "剑峰有多少女弟子",
        "查询" + "一跟" * 90 + "的吗",
        "在剑峰。有多少人",
        "把王五调到剑峰，明天再办",
        "把王五调到剑峰或者符峰",
        "张三昨天花了多少灵石",
        "张三买丹药花了多少灵石",
        "花灵石最少的五个人",
        "How many women are on Sword Peak?",
        "How much did 张三 spend on pills?",
        "姓张的有哪些",
        "王五多少岁",
        "不在剑峰的有多少人",
        "不要把王五调到剑峰",
        "Don't transfer 王五 to Sword Peak",
    ],
)
def test_anything_else_gets_a_list_of_what_it_can_do(chat, message):
    reply = chat.send(message)
    assert "\n- " in reply.text
    assert not reply.tables
    assert not reply.question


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


@pytest.mark.parametrize("message", ["有几个山峰", "有几座峰", "How many peaks are there?"])
def test_peaks_are_counted(chat, message):
    assert "**7**" in chat.send(message).text


def test_a_list_is_shown_once_and_not_retyped(chat):
    reply = chat.send("剑峰有哪些修士？")
    assert reply.tables[0].total == 17
    assert reply.text.count("陆听澜") == 1


def test_a_secret_peak_is_no_peak_to_the_outer_disciple(disciple):
    reply = Chat(assistant, disciple, assistant.model).send("暗堂有多少人")
    assert reply.text == "没有找到与“暗堂”匹配的山峰。"


def test_every_name_in_the_roster_is_read_whole(chat):
    for name in Cultivator.objects.values_list("name", flat=True):
        for sentence in ("把{}调到剑峰", "查询{}", "{}花了多少灵石", "{}的境界", "{}"):
            assert [intent.who for intent in understand(sentence.format(name))] == [name]


@pytest.mark.parametrize("language", ["zh-hans", "en"])
def test_it_understands_every_request_that_it_suggests(language):
    with translation.override(language):
        examples = [line[2:] for line in abilities().splitlines() if line.startswith("- ")]
        for message in (*map(str, assistant.suggestions), *examples):
            assert understand(message), message


def test_a_transfer_heeds_the_peak_that_it_is_said_to_be_from(chat):
    assert "筑基期·剑峰" in chat.send("把剑峰的张三调到符峰").question.question
    assert chat.send("把王五从炼峰调到符峰").question is None


def test_words_at_an_approval_keep_the_person_and_point_to_the_buttons(chat):
    chat.send("把张三调到符峰")
    chat.choose("U022")
    reply = chat.send("同意")
    assert "按钮" in reply.text
    assert reply.question.question == "把 张三（筑基期·剑峰） 调到 符峰？"


def test_a_typed_refusal_is_not_taken_for_a_name(chat):
    chat.send("把王五调到符峰")
    assert chat.send("拒绝").text == "好的，已取消。"


def test_he_is_the_namesake_who_was_just_transferred(chat):
    chat.send("把张三调到符峰")
    chat.choose("U022")
    chat.approve()
    assert chat.send("他在哪个峰").text == "**张三**在符峰。"


def test_each_of_two_transfers_is_reported_by_name(chat):
    chat.send("把王五和林小满调到剑峰")
    chat.reject()
    assert chat.approve().text == "已取消王五的调动。\n\n已将林小满从灵兽峰调到剑峰。"


def test_a_typed_choice_drops_nobody_who_was_asked_about(chat):
    chat.send("查询王五和张三")
    text = chat.send("第二个").text
    assert "【王五】" in text
    assert "天灵根" in text


def test_peaks_have_their_english_names_in_english(chat):
    with translation.override("en"):
        chat.send("Transfer 王五 to Sword Peak")
        assert chat.approve().text == "王五 has moved from Alchemy Peak to Sword Peak."


class TestLedger:
    spending = LedgerEntry.objects.filter(kind="spending")

    @pytest.fixture(autouse=True)
    def _filled(self, sect):
        fill_ledger()

    def spent(self, **where):
        return self.spending.filter(**where).aggregate(total=Sum("amount"))["total"]

    @pytest.mark.parametrize("answer", [Chat.choose, Chat.send])
    def test_a_namesakes_spending_gives_cards_and_then_one_sum(self, chat, answer):
        cards = chat.send("张三花了多少灵石").question
        assert [card.id for card in cards.candidates] == ["U021", "U022", "U023", "*"]
        reply = answer(chat, "U022" if answer is Chat.choose else "剑峰那个")
        assert reply.tables[0].rows == [[self.spent(cultivator="U022")]]

    def test_last_month_is_the_whole_month_before_this(self, chat):
        day = timezone.localdate().replace(day=1) - timedelta(days=1)
        expected = self.spent(date__year=day.year, date__month=day.month)
        assert chat.send("上个月一共花了多少灵石").tables[0].rows == [[expected]]

    @pytest.mark.parametrize("message", ["王五今年花了多少", "How much did 王五 spend this year?"])
    def test_a_period_is_not_taken_for_part_of_the_name(self, chat, message):
        expected = self.spent(cultivator="U040", date__year=timezone.localdate().year)
        tables = chat.send(message).tables
        assert [table.rows for table in tables] == [[[expected]]]

    def test_the_top_five_are_a_bar_chart(self, chat):
        sums = self.spending.values("cultivator").annotate(total=Sum("amount")).order_by("-total")
        [table] = chat.send("花灵石最多的五个人是谁？").tables
        assert table.chart == "bar"
        assert [row[1] for row in table.rows] == [row["total"] for row in sums[:5]]

    def test_the_outer_disciples_chart_has_no_entry_of_the_secret_peak(self, disciple):
        [table] = Chat(assistant, disciple, assistant.model).send("画出每月的灵石支出").tables
        assert table.chart == "line"
        assert len(table.rows) == 13
        visible = self.spent(cultivator__peak__secret=False)
        assert sum(row[1] for row in table.rows) == visible < self.spent()

    def test_a_later_start_adds_the_missing_days_as_they_would_have_been(self):
        entries = LedgerEntry.objects.order_by("id").values_list("date", "cultivator", "amount")
        before = list(entries.all())
        LedgerEntry.objects.filter(date__gt=timezone.localdate() - timedelta(days=9)).delete()
        fill_ledger()
        assert list(entries.all()) == before
        assert len(before) > 3000


def test_a_transfer_said_as_a_question_is_a_look_up(chat):
    reply = chat.send("王五调到剑峰？")
    assert reply.question is None
    assert "丹峰" in reply.text


@pytest.mark.parametrize("message", ["把王五调到剑峰？", "Can you transfer 王五 to Sword Peak?"])
def test_a_polite_request_may_end_in_a_question_mark(chat, message):
    assert chat.send(message).question.kind == "approval"


@pytest.mark.parametrize("word", ["别", "没", "不", "未", "不要"])
def test_a_negation_is_no_part_of_a_name(word):
    assert understand(f"王五{word}调到剑峰") == []


def test_a_word_that_is_nobody_s_name_is_not_counted_as_none(chat):
    assert chat.send("剑峰有几个长老").text == abilities()


def test_a_name_that_nobody_is_called_is_reported(chat):
    assert "赵无名" in chat.send("剑峰有几个叫赵无名").text


@pytest.mark.parametrize(
    ("message", "header"),
    [("Research Sword Peak", "| Realm | Count |"), ("调研剑峰", "| 境界 | 人数 |")],
)
def test_a_research_report_has_headers_as_other_tables_do(chat, message, header):
    assert header in chat.send(message).text


@pytest.mark.parametrize("words", ["全部", "all of them", "最后一个"])
def test_a_typed_choice_gives_what_the_click_on_that_card_gives(chat, master, words):
    fill_ledger()
    clicking = Chat(assistant, master, assistant.model)
    cards = clicking.send("张三花了多少灵石").question.candidates
    clicked = clicking.choose(cards[-2 if words == "最后一个" else -1].id)
    chat.send("张三花了多少灵石")
    assert chat.send(words).tables[0].rows == clicked.tables[0].rows


def test_all_namesakes_are_looked_up(chat):
    chat.send("查询张三")
    assert chat.send("全部").text.count("【张三】") == 3
