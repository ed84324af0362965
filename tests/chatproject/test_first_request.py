"""What the demo's assistant first sends to a real provider."""

import json

import pytest
from django.contrib.auth.models import User
from pydantic_ai import models

from agent.providers import RemoteProvider
from agent.testing import Chat
from chatproject.sect.assistant import assistant
from tests.support.provider import KEY


@pytest.fixture
def first_request(provider, sect, monkeypatch):
    monkeypatch.setattr(models, "ALLOW_MODEL_REQUESTS", True)  # the provider is the scripted one
    User.objects.create_superuser("admin")

    def send(username):
        remote = RemoteProvider("deepseek:scripted", provider.url, KEY)
        Chat(assistant, User.objects.get(username=username), remote).send("查询张三")
        return provider.requests[0]

    return send


@pytest.mark.parametrize("username", ["U001", "U002", "admin"])
def test_it_is_within_6_kb(first_request, username):
    body = json.dumps(first_request(username), ensure_ascii=False, separators=(",", ":"))
    assert len(body.encode()) <= 6000


@pytest.mark.parametrize(("username", "expected"), [("U002", False), ("admin", True)])
def test_only_those_who_may_change_a_table_are_offered_it(first_request, username, expected):
    tools = [tool["function"]["name"] for tool in first_request(username)["tools"]]
    assert ("change" in tools) is expected


def test_the_system_prompt_ends_with_examples_in_the_users_language(first_request):
    *_, examples = first_request("U002")["messages"][0]["content"].split("\n\n")
    assert "User: 一共有多少修士？\n" in examples
