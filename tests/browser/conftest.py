import os
from unittest import mock

import pytest
from playwright.sync_api import sync_playwright

from tests.support.machine import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


@pytest.fixture(scope="package")
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome", MAC_CHROME)
    # Playwright runs an event loop in this thread, which Django would take for async code.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"), sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def context(chromium, committed):
    with chromium.new_context(locale="zh-CN", viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(15_000)
        yield context


@pytest.fixture
def page(context):
    return context.new_page()
