"""The call that wraps a project's ASGI application."""

import asyncio

import pytest

from conversations.asgi import with_chat
from conversations.checks import check_project


@pytest.mark.parametrize(
    ("kind", "path", "served_by"),
    [
        ("http", "/admin/conversations/conversation/1/change/", "project"),
        ("lifespan", None, "project"),
        ("websocket", "/ws/prices/", "project"),
        ("websocket", "/back/office/conversations/conversation/1/change/", "chat"),
    ],
)
def test_only_a_transcripts_socket_is_taken_from_the_project(monkeypatch, kind, path, served_by):
    served = []

    def application(name):
        async def serve(scope, receive, send):
            served.append(name)

        return serve

    monkeypatch.setattr("conversations.startup.prepare", lambda: None)
    monkeypatch.setattr("conversations.routing.websocket_application", application("chat"))
    asyncio.run(with_chat(application("project"))({"type": kind, "path": path}, None, None))
    assert served == [served_by]


@pytest.mark.parametrize("named", ["tests.testapp.asgi.application", "mysite.asgi.application"])
def test_a_project_without_an_asgi_file_is_told_to_add_one(settings, named):
    settings.ASGI_APPLICATION = named
    [message] = check_project()
    assert message.id == "conversations.W005"
