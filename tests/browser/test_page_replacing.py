"""Editing the last question, and regenerating the last answer."""

import pytest
from playwright.sync_api import expect

from tests.support.provider import Refuse, says
from tests.support.scripts import FIND_NAMESAKES, TRANSFER


@pytest.mark.slow
def test_a_regenerated_answer_replaces_the_last_one_in_every_tab(chat, provider):
    provider.script(says("一"), says("初稿"), says("二稿"))
    chat.ask("甲")
    chat.ask("乙")
    other = chat.another_tab()
    expect(other.answer).to_have_text("初稿")
    chat.button("重新生成").click()
    for tab in (chat, other):
        expect(tab.page.locator(".markdown")).to_have_text(["一", "二稿"])
        expect(tab.said).to_have_text(["甲", "乙"])


def test_an_edit_replaces_the_question_and_the_draft_comes_back(chat, provider):
    provider.script(says("初稿"), says("二稿"))
    chat.ask("甲")
    chat.box.fill("草稿")
    chat.button("修改问题").click()
    expect(chat.box).to_have_value("甲")
    chat.start("乙")
    expect(chat.answer).to_have_text("二稿")
    expect(chat.said).to_have_text(["乙"])
    expect(chat.box).to_have_value("草稿")


@pytest.mark.slow
def test_after_escape_the_next_message_is_a_new_one(chat):
    chat.ask("甲")
    chat.button("修改问题").click()
    chat.page.keyboard.press("Escape")
    expect(chat.box).to_have_value("")
    chat.ask("乙")
    expect(chat.said).to_have_text(["甲", "乙"])


@pytest.mark.slow
def test_a_refused_edit_keeps_the_answer_and_can_be_corrected(chat, provider):
    provider.script(says("初稿"), says("二稿"))
    chat.ask("甲")
    chat.button("修改问题").click()
    chat.start("长" * 32_001)
    expect(chat.box).to_have_value("长" * 32_001)
    expect(chat.page.get_by_text("初稿")).to_be_visible()
    chat.start("短")
    expect(chat.answer).to_have_text("二稿")
    expect(chat.said).to_have_text(["短"])


@pytest.mark.slow
def test_the_answer_to_a_choice_can_be_regenerated_but_the_click_not_edited(chat, provider):
    provider.script(FIND_NAMESAKES, says("初稿"), says("二稿"))
    chat.ask("谁")
    chat.press(chat.cards.first)
    for _ in ("live", "stored"):
        expect(chat.button("重新生成")).to_be_visible()
        expect(chat.button("修改问题")).to_have_count(0)
        chat.page.reload()
    chat.button("重新生成").click()
    expect(chat.answer).to_have_text("二稿")
    expect(chat.said).to_have_count(2)


@pytest.mark.slow
def test_an_answer_that_made_a_change_says_why_it_cannot_be_regenerated(chat, provider):
    provider.script(TRANSFER, says("办好了"))
    chat.ask("调人")
    chat.press(chat.open_cards.first)
    for _ in ("live", "stored"):
        expect(chat.page.get_by_text("不能重新生成")).to_be_visible()
        expect(chat.button("重新生成")).to_have_count(0)
        chat.page.reload()


@pytest.mark.slow
def test_an_edit_that_another_tab_overtakes_becomes_a_draft(chat):
    chat.ask("甲")
    other = chat.another_tab()
    chat.button("修改问题").click()
    chat.box.fill("甲改")
    expect(other.answer).to_have_text("ok")
    other.ask("乙")
    expect(chat.button("取消")).to_be_hidden()
    expect(chat.box).to_have_value("甲改")


@pytest.mark.slow
def test_an_edit_is_still_an_edit_after_a_reload(chat):
    chat.ask("甲")
    chat.box.fill("草稿")
    chat.button("修改问题").click()
    chat.box.fill("乙")
    chat.page.reload()
    expect(chat.box).to_have_value("乙")
    chat.box.press("Enter")
    expect(chat.said).to_have_text(["乙"])
    expect(chat.box).to_have_value("草稿")


@pytest.mark.slow
def test_the_answer_stays_until_a_failed_edit_is_retried(chat, provider):
    provider.script(says("初稿"), Refuse(401), says("二稿"))
    chat.ask("甲")
    chat.button("修改问题").click()
    chat.start("乙")
    expect(chat.page.locator(".markdown")).to_have_text(["初稿", ""])
    chat.button("重试").click()
    expect(chat.page.locator(".markdown")).to_have_text(["二稿"])
