"""What workers tell each other over the channel layer: stop a turn, a conversation changed."""

import asyncio
import logging
import uuid
from collections.abc import Callable
from typing import Any

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.utils.crypto import salted_hmac
from django_eventstream.event import Event
from django_eventstream.views import get_listener_manager

from conversations.models import Conversation
from conversations.turns.detached import detach

logger = logging.getLogger(__name__)

GROUP = "xiuxian-chat"
# Some layers forget a group's members after a day, or when Redis restarts.
REJOIN_SECONDS = 60
_this_process = uuid.uuid4().hex


def feed_channel(user: Any) -> str:
    """Unguessable, in case the host project also serves django-eventstream's open route."""
    # Not the key alone: tenants with a user table each have users with the same one.
    identity = f"{user.pk} {user.get_username()} {getattr(user, 'password', '')}"
    return "chat-" + salted_hmac("xiuxian-chat.feed", identity, algorithm="sha256").hexdigest()


def conversation_changed(conversation: Conversation, owner: Any) -> None:
    """Tell the owner's open tabs and the reviewers, on every worker."""
    message = {
        "type": "conversation.changed",
        "pk": conversation.pk,
        "key": conversation.key,
        "feed": feed_channel(owner),
    }
    _tell_open_tabs(message)
    detach(_send(message))


def stop_turn(turn_id: str) -> None:
    """Ask whichever worker runs this turn to stop it."""
    detach(_send({"type": "turn.stop", "turn": turn_id}))


def _tell_open_tabs(message: dict[str, Any]) -> None:
    # Not send_event(), which would block on the host's event storage or Redis, if it has them.
    event = Event(message["feed"], "changed", f'{{"conversationId":"{message["key"]}"}}')
    get_listener_manager().add_to_queues(message["feed"], event)


async def _send(message: dict[str, Any]) -> None:
    try:
        if layer := get_channel_layer():
            await layer.group_send(GROUP, message | {"sender": _this_process})
    except Exception as error:
        logger.warning("The channel layer did not take %s: %r", message["type"], error)


async def listen(stop: Callable[[str], None]) -> None:
    """Act on the other workers' messages for as long as this one runs."""
    # A layer in memory reaches no other worker.
    while (layer := get_channel_layer()) and not isinstance(layer, InMemoryChannelLayer):
        try:
            await _receive(layer, stop)
        except Exception as error:
            logger.warning("The channel layer is away: %r", error)
            await asyncio.sleep(1)


async def _receive(layer: Any, stop: Callable[[str], None]) -> None:
    channel = await layer.new_channel()

    async def stay_in_group() -> None:
        while True:
            await layer.group_add(GROUP, channel)
            await asyncio.sleep(REJOIN_SECONDS)

    async with asyncio.TaskGroup() as group:
        group.create_task(stay_in_group())
        while True:
            message = await layer.receive(channel)
            if message["type"] == "turn.stop":
                stop(message["turn"])
            elif message["sender"] != _this_process:
                _tell_open_tabs(message)
