import pytest
from django.core.management import CommandError, call_command

from conversations.checks import check_setup
from tests.support.client import Client

ASSISTANT = {"ASSISTANT": "tests.testapp.assistant.assistant"}


@pytest.mark.parametrize(
    ("setting", "id", "named"),
    [
        ({}, "conversations.E002", "ASSISTANT"),
        ({"ASSISTANT": "tests.missing.assistant"}, "conversations.E002", "tests.missing"),
        (
            {"ASSISTANT": "tests.testapp.assistant.people"},
            "conversations.E002",
            "not an agent.Assistant",
        ),
        (ASSISTANT, "conversations.W001", "No model"),
        (ASSISTANT | {"MODEL": "deepseek:m"}, "conversations.E003", "DEEPSEEK_API_KEY"),
        (ASSISTANT | {"MODLE": "x"}, "conversations.E001", "MODLE"),
        (ASSISTANT | {"USER_RATE": "often"}, "conversations.E001", "60/min"),
        (ASSISTANT | {"TIMEOUT_SECONDS": -1}, "conversations.E001", "CHAT_TIMEOUT_SECONDS"),
    ],
)
def test_a_mistake_in_the_setting_is_named(settings, setting, id, named):
    settings.XIUXIAN_CHAT = setting
    [message] = check_setup()
    assert (message.id, named in message.msg, bool(message.hint)) == (id, True, True)


def test_a_missing_asgi_server_is_noticed(settings, client):
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if app != "daphne"]
    settings.MIDDLEWARE = []
    assert [message.id for message in check_setup()] == ["conversations.W002"]
    assert "ASGI" in client.post("/chat/stream").json()["message"]


def test_a_command_creates_and_replaces_tokens(server, provider, master, capsys):
    def works(token):
        return Client(server).send("hi", headers={"Authorization": f"Token {token}"}).status == 200

    call_command("create_chat_token", "U001")
    call_command("create_chat_token", "U001", replace=True)
    assert [works(token) for token in capsys.readouterr().out.split()] == [False, True]
    with pytest.raises(CommandError, match="nobody"):
        call_command("create_chat_token", "nobody")
