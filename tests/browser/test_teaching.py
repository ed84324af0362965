"""Saving a question and correcting an answer, in a browser."""

import pytest
from playwright.sync_api import expect

from chatproject.sect.sample.ledger import fill_ledger
from conversations.teaching.models import SavedQuestion, VerifiedQuestion
from tests.browser.accessibility import assert_accessible
from tests.conversations.admin.rows import page_of, staff
from tests.conversations.teaching.samples import COUNT, NAMESAKE
from tests.conversations.teaching.test_admin import answered
from tests.support.logins import log_browser_in

pytestmark = pytest.mark.slow


def test_a_result_is_saved_pinned_and_deleted(demo_chat):
    page = demo_chat.page
    fill_ledger()
    demo_chat.ask("按月统计今年的支出")
    page.locator(".result-save").click()
    page.get_by_label("标题").fill("<b>支出</b>")
    page.locator("[name=moves]").select_option("year")
    page.get_by_label("标题").press("Enter")
    expect(page.locator(".result-notes [role=status]")).to_be_visible()
    assert "current_date" in SavedQuestion.objects.get().sql

    demo_chat.new_chat()
    expect(page.locator(".saved-card h3")).to_have_text("<b>支出</b>")
    page.get_by_role("link", name="全部已保存的问题").click()
    expect(page.locator(".saved-page .plot")).to_be_visible()
    assert_accessible(page)

    demo_chat.button("编辑").click()
    page.once("dialog", lambda dialog: dialog.accept())
    demo_chat.button("删除").click()
    expect(page.locator(".saved-empty")).to_be_visible()


def test_a_reviewer_corrects_a_query_while_seeing_its_result(page, demo_server, sect):
    answer = answered("张三是什么境界", COUNT)
    log_browser_in(page.context, demo_server.url, staff(is_superuser=True))
    page.goto(demo_server.url + page_of(answer.conversation))
    page.get_by_role("link", name="修正查询").click()
    expect(page.locator("#preview .result-figures")).to_be_visible()
    page.locator("#id_sql").fill(NAMESAKE)
    page.locator("#preview button[value=U022]").click()
    expect(page.locator("#preview tbody")).to_contain_text("U022")
    page.locator("[name=_save]").click()
    expect(page.locator("#transcript")).to_be_visible()
    assert list(VerifiedQuestion.objects.get().answers.values()) == ["U022"]
