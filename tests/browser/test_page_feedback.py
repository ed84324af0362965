"""Rating an answer, and commenting on it."""

import pytest
from playwright.sync_api import expect

from conversations.models import XiuxianChatMessage
from tests.support.machine import eventually

pytestmark = pytest.mark.slow


def stored():
    return XiuxianChatMessage.objects.values_list("rating", "rating_comment").get(role="assistant")


def test_typing_after_a_thumbs_down_is_its_comment_and_a_thumbs_up_ends_it(chat):
    chat.ask("你好")
    chat.button("没帮助").click()
    chat.page.keyboard.type("too short\n")
    eventually(lambda: stored() == ("down", "too short"))
    chat.button("有帮助").click()
    eventually(lambda: stored() == ("up", ""))
    expect(chat.last).not_to_contain_text("too short")


def test_an_unsent_comment_outlasts_another_conversation_and_a_reload(chat):
    chat.ask("你好")
    chat.button("没帮助").click()
    chat.page.keyboard.type("too sho")
    chat.new_chat()
    chat.page.go_back()
    expect(chat.page.get_by_label("补充说明")).to_have_value("too sho")
    chat.page.reload()
    expect(chat.page.get_by_label("补充说明")).to_have_value("too sho")
