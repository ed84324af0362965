"""The sidebar, and opening stored conversations."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from conversations.models import Conversation, XiuxianChatMessage
from tests.conversations.admin.rows import add_turn

pytestmark = pytest.mark.slow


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


def test_on_a_phone_the_history_is_a_drawer(chat):
    chat.page.set_viewport_size({"width": 375, "height": 700})
    chat.ask("你好")
    expect(chat.titles).to_be_hidden()
    chat.button("你的对话").click()
    expect(chat.titles).to_be_in_viewport()
    chat.new_chat()
    expect(chat.titles).to_be_hidden()
    expect(chat.said).to_have_count(0)


def test_a_double_click_archives_one_conversation_and_that_can_be_undone(chat, master):
    for title in ("甲", "乙"):
        Conversation.objects.create(user=master, title=title)
    chat.page.reload()
    chat.act_on("乙", "归档").hover()
    chat.page.mouse.down()
    chat.page.mouse.up()
    expect(chat.titles).to_have_text(["甲"])
    chat.page.mouse.down(click_count=2)
    chat.page.mouse.up(click_count=2)
    chat.button("撤销").click()
    expect(chat.titles).to_have_text(["乙", "甲"])


def test_a_search_also_finds_what_is_archived(chat, master):
    Conversation.objects.create(user=master, title="旧账", archived=True)
    chat.page.get_by_role("searchbox").fill("旧账")
    expect(chat.page.locator("#history")).to_have_text("已归档的对话旧账")


def test_an_address_may_end_in_a_slash(chat, master, server):
    conversation = Conversation.objects.create(user=master, title="旧账")
    chat.page.goto(f"{server.url}/c/{conversation.key}/")
    expect(chat.page.locator("h1")).to_have_text("旧账")


def test_a_rename_that_fails_in_the_drawer_says_so_there_and_can_be_repeated(chat, master):
    Conversation.objects.create(user=master, title="旧名")
    chat.page.set_viewport_size({"width": 375, "height": 700})
    chat.page.reload()
    chat.button("你的对话").click()
    chat.act_on("旧名", "重命名").click()
    chat.lose_server()
    chat.page.keyboard.type("新名\n")
    expect(chat.page.locator("#sidebar .error")).to_be_in_viewport()
    expect(chat.page.get_by_role("textbox", name="重命名")).to_have_value("新名")
    chat.regain_server()
    chat.page.keyboard.press("Enter")
    expect(chat.titles).to_have_text(["新名"])


def test_the_banner_goes_when_the_server_is_back(chat):
    expect(chat.page.locator("#history")).not_to_be_empty()
    chat.page.context.set_offline(True)
    chat.button("已归档的对话").click()
    expect(chat.problem).not_to_be_empty()
    chat.page.context.set_offline(False)
    expect(chat.problem).to_be_empty()


def test_a_plan_that_was_stored_without_titles_names_its_tools(chat, master, server):
    plan = {"steps": [{"step": 1, "action": "find_cultivator", "reason": "查人"}]}
    conversation = Conversation.objects.create(user=master, title="旧计划")
    add_turn(conversation, metadata={"plan": plan})
    chat.page.goto(f"{server.url}/c/{conversation.key}")
    expect(chat.page.locator(".plan li")).to_have_text("find_cultivator 查人")


def test_a_conversation_is_deleted_once_that_is_confirmed(chat):
    chat.ask("私事")
    chat.act_on("私事", "删除").click()  # Playwright dismisses the question
    assert Conversation.objects.exists()
    chat.page.once("dialog", lambda dialog: dialog.accept())
    chat.act_on("私事", "删除").click()
    expect(chat.titles).to_have_count(0)
    expect(chat.said).to_have_count(0)
    expect(chat.problem).to_be_empty()
    assert not Conversation.objects.exists()


def test_the_click_that_ends_a_rename_also_does_its_own_work(chat, master):
    add_turn(Conversation.objects.create(user=master, title="别的"), "别的问题")
    chat.ask("甲")
    chat.act_on("甲", "重命名").click()
    chat.page.keyboard.type("new")
    chat.page.get_by_role("link", name="别的").click(delay=500)
    expect(chat.said).to_have_text(["别的问题"])
    expect(chat.titles).to_have_text(["new", "别的"])


def test_a_new_chat_ends_the_search(chat):
    chat.ask("甲")
    chat.page.get_by_role("searchbox").fill("乙")
    expect(chat.titles).to_have_count(0)
    chat.new_chat()
    expect(chat.page.get_by_role("searchbox")).to_have_value("")
    expect(chat.titles).to_have_text(["甲"])
