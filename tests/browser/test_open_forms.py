"""The admin's forms in a browser, where the assistant has had no part."""

import pytest
from django.contrib.auth.models import User

from chatproject.sect.models import Cultivator
from tests.support.logins import log_browser_in

pytestmark = pytest.mark.slow


def test_save_back_and_save_again_is_saved(page, demo):
    log_browser_in(page.context, demo.server.url, User.objects.create_superuser("boss"))
    page.goto(f"{demo.server.url}/admin/sect/cultivator/U040/change/")
    for status in ("闭关", "历练"):
        page.select_option("#id_status", status)
        with page.expect_navigation():
            page.click("[name=_save]")
        assert Cultivator.objects.get(pk="U040").status == status
        page.go_back()
