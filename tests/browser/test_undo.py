"""The Undo button, in the demo's page and panel."""

import pytest
from playwright.sync_api import expect

from chatproject.sect.models import LedgerEntry
from tests.browser.accessibility import assert_accessible
from tests.browser.chat_panel import ChatPanel
from tests.browser.test_files import SAMPLE, attach
from tests.conversations.admin.rows import staff

pytestmark = pytest.mark.slow


def test_an_import_is_undone_after_a_reload(demo_chat):
    chat, page, before = demo_chat, demo_chat.page, LedgerEntry.objects.count()
    attach(chat, SAMPLE.read_bytes(), "rewards.csv")
    chat.ask("导入账本")
    chat.press(chat.open_cards.first)
    page.reload()
    chat.finished(2)
    chat.press(chat.button("撤销"))
    expect(page.locator(".question").last).to_contain_text("此操作无法撤销")
    assert_accessible(page)
    chat.press(chat.open_cards.first)
    expect(page.locator(".written").first).to_contain_text("已撤销")
    expect(chat.button("撤销")).to_have_count(0)
    assert LedgerEntry.objects.count() == before


def test_the_open_form_follows_an_undo_and_the_history_has_both(page, demo_server, sect):
    panel = ChatPanel(page, demo_server.url, staff(is_superuser=True))
    panel.open("/admin/sect/cultivator/U022/change/")
    before = page.input_value("#id_status")
    panel.ask("把这个人的状态改为闭关")
    panel.approve()
    expect(page.locator("#id_status")).to_have_value("闭关")
    panel.button("撤销").click()
    panel.approve()
    expect(page.locator("#id_status")).to_have_value(before)
    panel.ask("谁改了这个人")
    expect(panel.frame.get_by_role("row").filter(has_text="张三")).to_have_count(2)
