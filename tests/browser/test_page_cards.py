"""Cards for changes to many rows, and for "all of them", from stored messages."""

import pytest
from playwright.sync_api import expect

from agent.questions import ALL_OF_THEM, Candidate, Cards, Effect, FieldChange, RowChange
from conversations.models import Conversation, XiuxianChatMessage
from tests.browser.accessibility import assert_accessible
from tests.support.scripts import TRANSFER

MOVE = [
    FieldChange(name="山峰", old="丹峰", new="剑峰"),
    FieldChange(name="备注", old="", new="新"),
]


@pytest.fixture
def show(chat, master, server):
    def show(question):
        conversation = Conversation.objects.create(user=master, title="修改")
        asked = question.as_json() | {"questionState": "open"}
        for fields in ({"role": "user", "content": "改"}, {"role": "assistant", "metadata": asked}):
            XiuxianChatMessage.objects.create(conversation=conversation, **fields)
        chat.page.goto(f"{server.url}/c/{conversation.key}")
        return chat.page.locator(".question")

    return show


def approval(action, rows, **more):
    effect = Effect(action=action, rows=rows, **more)
    return Cards.approval("change", "确认吗？", [], effect)


@pytest.mark.slow
def test_a_large_change_shows_its_count_a_sample_and_on_request_every_row(show):
    rows = [RowChange(label=f"修士{n}", link=f"/rows/{n}", fields=MOVE) for n in range(500)]
    card = show(approval("change", rows))
    expect(card).to_contain_text("修改 500 条记录")
    expect(card.locator("li:visible")).to_have_count(5)
    expect(card.locator("li").first.locator("dd")).to_have_text(["丹峰 → 剑峰", "（空） → 新"])
    card.get_by_text("查看其余 495 条").click()
    expect(card.locator("li:visible")).to_have_count(500)
    expect(card.get_by_role("link", name="修士499")).to_have_attribute("href", "/rows/499")


def test_a_new_row_has_no_old_values_and_its_texts_stay_text(show):
    fields = [FieldChange(name="<i>名</i>", new="<b>三</b>")]
    card = show(approval("add", [RowChange(label="新人", link="javascript:x", fields=fields)]))
    expect(card.locator("li")).to_have_text("新人<i>名</i><b>三</b>")
    expect(card.get_by_role("link")).to_have_count(0)


@pytest.mark.slow
def test_a_delete_says_what_goes_with_it_also_in_a_narrow_window(show, page):
    page.set_viewport_size({"width": 400, "height": 700})
    card = show(approval("delete", [RowChange(label="x" * 200)], also_deleted=["3 部功法"]))
    expect(card).to_contain_text("将一并删除：3 部功法")
    assert_accessible(page)


@pytest.mark.slow
def test_the_card_for_all_of_them_is_not_counted_as_one_of_them(show):
    cards = [Candidate(id=n, label="张三") for n in range(8)] + [
        Candidate(id=ALL_OF_THEM, label="全部")
    ]
    card = show(Cards(question="哪位？", candidates=cards, total=9, tool="query"))
    expect(card.locator(".candidate-card")).to_have_count(9)
    expect(card.locator(".question-note")).to_contain_text("8")


@pytest.mark.slow
def test_a_closed_approval_no_longer_asks_for_one(chat, provider):
    provider.script(TRANSFER)
    chat.ask("调人")
    chat.ask("算了")
    expect(chat.page.locator(".approval-heading")).to_have_text("已不再需要批准")
