"""The WebSocket of an open transcript. It has the transcript page's own address.

It sends `{"type": "changed"}` when a turn starts or ends, on which the page fetches the stored
messages, and `{"type": "progress", ...}` with what a running turn has added.
"""

import asyncio
import io
import json
import logging
from contextlib import aclosing, suppress
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from asgiref.sync import sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.core.exceptions import DisallowedHost, PermissionDenied
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404
from django.urls import resolve
from django.utils import translation

from conversations.admin import socket_pass
from conversations.admin.views.progress import TurnProgress
from conversations.common.tenants import is_under, set_tenant
from conversations.models import Conversation, Status, Turn
from conversations.turns import broadcast
from conversations.turns.following import follow
from conversations.turns.threads import request_threads

logger = logging.getLogger(__name__)

# Pieces that arrive within this time go out as one frame.
FRAME_SECONDS = 0.1


class TranscriptConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Relays one conversation to a reviewer who may open its transcript."""

    _watching: asyncio.Task[None] | None = None
    _pk: int | None = None

    async def __call__(self, *args: Any) -> None:
        self._changed = asyncio.Event()
        try:
            await super().__call__(*args)
        finally:
            if self._watching:
                self._watching.cancel()
                if self.channel_layer:
                    await self.channel_layer.group_discard(broadcast.GROUP, self.channel_name)

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Handle the socket's own events, and drop the group's news of other conversations."""
        if message["type"] in ("websocket.connect", "websocket.disconnect"):
            await super().dispatch(message)
        elif message["type"] == "conversation.changed" and message["pk"] == self._pk:
            self._changed.set()

    async def connect(self) -> None:
        """Accept a reviewer who may open the page at this address, and start watching."""
        request = _page_request(self.scope)
        with suppress(LookupError):
            language = request.GET.get("language", settings.LANGUAGE_CODE)
            translation.activate(translation.get_supported_language_variant(language))
        conversation = await request_threads.run(_viewable_conversation, request)
        if conversation is None:
            await self.close()
            return
        self._pk = conversation.pk
        await self.accept()
        self._watching = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        try:
            while await self._catch_up():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), broadcast.REJOIN_SECONDS)
        except Exception as error:
            logger.warning("A live transcript was closed: %r", error)
        await self.close()

    async def _catch_up(self) -> bool:
        """Announce a change and relay any running turn. Returns False once access has ended."""
        if self.channel_layer:
            await self.channel_layer.group_add(broadcast.GROUP, self.channel_name)
        self._changed.clear()
        conversation = await request_threads.run(_viewable_conversation, _page_request(self.scope))
        if conversation is None:
            return False
        running = conversation.turns.filter(status=Status.RUNNING).defer("memory")
        turn = await request_threads.run(running.first)
        await self._send({"type": "changed"})
        if turn:
            await self._relay(turn)
            self._changed.set()
        return True

    async def _relay(self, turn: Turn) -> None:
        # On a thread, because a large table takes long to render.
        render, is_first = sync_to_async(TurnProgress().parts, thread_sensitive=False), True
        async with aclosing(follow(turn, keep_alive=False)) as batches:
            async for entries in batches:
                if parts := await render(entries):
                    frame = {"type": "progress", "message": turn.answer_id, "first": is_first}
                    await self._send(frame | parts)
                    is_first = False
                    await asyncio.sleep(FRAME_SECONDS)

    async def _send(self, frame: dict[str, Any]) -> None:
        await self.send(json.dumps(frame, ensure_ascii=False))


def _page_request(scope: dict[str, Any]) -> ASGIRequest:
    return ASGIRequest(scope | {"method": "GET"}, io.BytesIO())


def _is_same_origin(request: ASGIRequest) -> bool:
    """Browsers send cookies with any site's WebSocket, and ALLOWED_HOSTS may be "*"."""
    try:
        origin, host = urlsplit(request.headers.get("Origin", "")), request.get_host()
    except (ValueError, DisallowedHost):
        return False
    # A proxy may have ended TLS without saying so; then the page's scheme is not known.
    schemes = ["https"] if request.scheme in ("https", "wss") else ["http", "https"]
    return origin.scheme in schemes and origin.netloc.lower() == host.lower()


def _viewable_conversation(request: ASGIRequest) -> Conversation | None:
    """The conversation, if the admin that serves this address would show it to this session."""
    if not _is_same_origin(request):
        return None
    sessions = import_module(settings.SESSION_ENGINE).SessionStore
    request.session = sessions(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    request.user = get_user(request)
    try:
        request.resolver_match = match = resolve(request.path_info)
        model_admin: Any = getattr(match.func, "model_admin", None)
        if match.url_name != "conversations_conversation_change" or model_admin is None:
            return None
        tenant = socket_pass.tenant_on(request, match.kwargs["object_id"])
        set_tenant(request, tenant)
        if not model_admin.admin_site.has_permission(request):
            return None
        conversation: Conversation = model_admin.get_viewable_object(
            request, match.kwargs["object_id"]
        )
    except (Http404, PermissionDenied):
        return None
    # Without a pass, even a superuser may be under another tenant for all that is known here.
    return conversation if is_under(tenant, conversation) else None
