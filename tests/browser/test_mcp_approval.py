"""The page on which a change from an MCP client is approved."""

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from chatproject.sect.models import Cultivator
from tests.browser.accessibility import assert_accessible
from tests.support.mcp_client import Mcp, bearer

pytestmark = pytest.mark.slow


def test_a_user_logs_in_on_a_phone_and_approves(page, demo_server, sect):
    mcp = Mcp(demo_server, bearer(User.objects.create_superuser("ann", password="password")))
    asked = mcp.call("change", {"sql": "UPDATE cultivator SET peak = '符峰' WHERE id = 'U022'"})
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(asked["url"])
    page.fill("[name=username]", "ann")
    page.fill("[name=password]", "password")
    page.keyboard.press("Enter")
    expect(page.locator(".effect ins")).to_have_text("符峰")
    assert_accessible(page)
    page.get_by_role("button", name="批准").click()
    expect(page.get_by_role("status")).to_have_text("已执行批准的更改。")
    expect(page.get_by_role("button", name="批准")).to_be_disabled()
    assert Cultivator.objects.get(pk="U022").peak.name == "符峰"


def test_the_demos_account_needs_no_login(page, demo_server, sect):
    asked = Mcp(demo_server).call("transfer_cultivator", {"cultivator": "王五", "peak": "符峰"})
    page.goto(asked["url"])
    page.get_by_role("button", name="拒绝").click()
    expect(page.get_by_role("status")).to_have_text("没有做任何修改。")
