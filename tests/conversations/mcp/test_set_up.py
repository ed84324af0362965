"""A site with MCP off, or with a part of it missing."""

import subprocess
import sys

import pytest

from agent import Assistant, tool
from conversations.checks import chat_problems
from tests.support.servers import ROOT

ON = {"ASSISTANT": "tests.testapp.assistant.assistant", "MCP": True}


def test_it_is_off_by_default(client):
    assert client.post("/mcp").status_code == 404


@pytest.mark.slow
def test_a_server_that_leaves_it_off_imports_none_of_it():
    script = "import sys, chatproject.asgi; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "conversations.api.chat" in loaded
    assert [name for name in loaded if name.startswith(("mcp", "conversations.mcp."))] == []


def test_it_needs_no_model(settings):
    settings.XIUXIAN_CHAT = ON
    assert list(chat_problems()) == []


def test_the_check_says_what_to_install(settings, monkeypatch):
    settings.XIUXIAN_CHAT = ON
    monkeypatch.setattr("importlib.metadata.version", lambda package: "1.26.0")
    [problem] = chat_problems()
    assert problem.is_serious()
    assert "xiuxian-chat[mcp]" in problem.hint


def test_the_check_notices_that_nobody_can_sign_in(settings):
    settings.XIUXIAN_CHAT = ON
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if "authtoken" not in app]
    assert [problem.id for problem in chat_problems()] == ["conversations.W010"]


@tool
def get_outcome() -> str:
    """The result of a match."""
    return "won"


clashing = Assistant(tools=[get_outcome])


def test_the_check_notices_a_tool_with_the_name_of_ours(settings):
    settings.XIUXIAN_CHAT = ON | {"ASSISTANT": f"{__name__}.clashing"}
    assert [problem.id for problem in chat_problems()] == ["conversations.E011"]
