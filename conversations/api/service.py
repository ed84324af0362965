"""Routes about the service itself. They need no login and tell nothing about any user."""

import asyncio
from collections.abc import Awaitable
from functools import cache
from typing import Any

from django.db import connection
from django.http import HttpResponseBase
from django.urls import reverse
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.settings import patched_settings
from rest_framework.request import Request

from conversations.api.base import ChatAPIView, json_response
from conversations.api.described import described
from conversations.api.serializers import responses
from conversations.models import Status
from conversations.turns import refusals
from conversations.turns.threads import request_threads
from conversations.turns.worker import worker

HEALTH_SECONDS = 3


class PublicView(ChatAPIView):
    """A route that needs no login."""

    async def receive(self) -> None:
        """Anyone may ask."""


class NotFoundView(PublicView):
    """Any other address among the conversations', so that it too gets `{code, message}`."""

    schema = None  # type: ignore[assignment]

    async def receive(self) -> None:
        """There is nothing here, whoever asks."""
        raise refusals.not_found()

    get = post = put = patch = receive


class HealthView(PublicView):
    """For load balancers."""

    @described(summary="Health", auth=[], responses={200: responses.Health, 503: responses.Health})
    async def get(self, request: Request) -> HttpResponseBase:
        """503 if the database or the event log does not answer."""
        database, log = await asyncio.gather(
            _answers(request_threads.run(_ping_database)), _answers(worker().log.ping())
        )
        health = {"database": database, "eventLog": log, "runningTurns": len(worker().turns)}
        return json_response(health, 200 if database and log else 503)


def _ping_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


async def _answers(ping: Awaitable[Any]) -> bool:
    try:
        await asyncio.wait_for(ping, HEALTH_SECONDS)
    except Exception:
        return False
    return True


class _Session(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = "conversations.api.callers.SessionAuthentication"
    name = "chatSession"


class SchemaView(PublicView):
    """The OpenAPI schema."""

    @described(summary="This schema", auth=[], responses={200: dict})
    async def get(self, request: Request) -> HttpResponseBase:
        """It is made once a process."""
        return json_response(await request_threads.run(_schema, reverse("conversations:page")))


@cache
def _schema(root: str) -> Any:
    options = {
        "TITLE": "xiuxian-chat",
        "VERSION": "1",
        "SERVERS": [{"url": root.rstrip("/") or "/"}],
        "ENUM_NAME_OVERRIDES": {"Status": Status.values},
    }
    with patched_settings(options):
        generator = SchemaGenerator(urlconf="conversations.urls")  # type: ignore[no-untyped-call]
        return generator.get_schema(public=True)  # type: ignore[no-untyped-call]
