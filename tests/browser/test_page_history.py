"""The sidebar, addresses, and several tabs."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from conversations.models import Conversation, XiuxianChatMessage
from tests.support.provider import Gate, calls, says


def act_on(chat, title, action):
    chat.page.bring_to_front()
    row = chat.page.get_by_role("listitem").filter(has_text=title)
    row.hover()
    row.get_by_role("button", name=action).click()


def test_conversations_are_grouped_by_date_paged_and_searched(chat, master):
    for number, days in enumerate([0, 3, *[20] * 30]):
        moment = timezone.now() - timedelta(days=days, milliseconds=number)
        Conversation.objects.create(user=master, title=f"旧事{number}号", updated_at=moment)
    chat.page.reload()
    expect(chat.page.locator("#history h2")).to_have_text(["今天", "过去 7 天", "过去 30 天"])
    expect(chat.titles).to_have_count(30)
    chat.button("显示更多").click()
    expect(chat.titles).to_have_count(32)
    chat.page.get_by_role("searchbox").fill("31号")
    expect(chat.titles).to_have_text(["旧事31号"])


def test_earlier_messages_are_offered(chat, master, server):
    conversation = Conversation.objects.create(user=master, title="长谈")
    XiuxianChatMessage.objects.bulk_create(
        XiuxianChatMessage(conversation=conversation, role=role, content=f"第{number}句")
        for number in range(30)
        for role in ("user", "assistant")
    )
    chat.page.goto(f"{server.url}/c/{conversation.key}")
    expect(chat.said).to_have_count(25)
    expect(chat.answer).to_be_in_viewport()
    chat.button("显示更早的消息").click()
    expect(chat.said).to_have_text([f"第{number}句" for number in range(30)])
    expect(chat.said.nth(5)).to_be_in_viewport()
    expect(chat.button("显示更早的消息")).to_be_hidden()


def test_the_address_of_someone_elses_conversation_shows_nothing(chat, disciple, server):
    conversation = Conversation.objects.create(user=disciple, title="私事")
    chat.page.goto(f"{server.url}/c/{conversation.key}")
    expect(chat.problem).not_to_be_empty()
    expect(chat.page).to_have_url(f"{server.url}/")
    expect(chat.page.locator("body")).not_to_contain_text("私事")


def test_another_tab_follows_a_turn_a_rename_and_an_archive(chat, provider):
    gate = Gate()
    chat.ask("你好")
    other = chat.another_tab()
    expect(other.answer).to_have_text("ok")

    provider.script([*says("稍等", gate)[:-1], *calls(("find_cultivator", {"query": "张三"}))])
    chat.start("查人")
    expect(other.answer).to_have_text("稍等")
    gate.set()
    expect(other.open_cards).to_have_count(3)

    act_on(chat, "你好", "重命名")
    chat.page.keyboard.type("新名字\n")
    expect(other.titles).to_have_text(["新名字"])
    expect(other.page.locator("h1")).to_have_text("新名字")

    act_on(chat, "新名字", "归档")
    expect(chat.page.locator("#welcome")).to_be_visible()
    expect(other.titles).to_have_count(0)
    expect(other.open_cards).to_have_count(0)
    expect(other.page.locator("#archived-note")).to_be_visible()

    chat.button("已归档的对话").click()
    act_on(chat, "新名字", "恢复")
    expect(other.titles).to_have_text(["新名字"])


def test_seven_tabs_all_work_and_all_hear_of_changes(chat):
    # A headless browser's tabs are all visible, which is the hard case.
    tabs = [chat, *(chat.another_tab() for _ in range(6))]
    for number, tab in enumerate(tabs):
        tab.ask(f"第{number}页")
        expect(tab.answer).to_have_text("ok")
    tabs.pop().page.close()
    chat.page.get_by_role("link", name="新对话").click()
    chat.ask("又一个")
    for tab in tabs:
        expect(tab.titles).to_have_count(8)


def test_on_a_phone_the_history_is_a_drawer(chat):
    chat.page.set_viewport_size({"width": 375, "height": 700})
    chat.ask("你好")
    expect(chat.titles).to_be_hidden()
    chat.button("你的对话").click()
    expect(chat.titles).to_be_in_viewport()
    chat.page.get_by_role("link", name="新对话").click()
    expect(chat.titles).to_be_hidden()
    expect(chat.said).to_have_count(0)
