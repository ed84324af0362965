"""The one call that a project's `asgi.py` needs. It can be imported before Django is set up."""

import re
from collections.abc import Callable
from typing import Any

from django.core.handlers.asgi import ASGIHandler

Application = Callable[..., Any]
TRANSCRIPT = re.compile(r"/conversations/conversation/[^/]+/change/$")


def with_chat(application: Application) -> Application:
    """Check the set-up, queue bursts of messages, and serve the admin's live transcripts.

    All else goes to `application`, also its own WebSockets.
    """
    from conversations.queueing import TurnQueue
    from conversations.routing import websocket_application
    from conversations.startup import prepare

    prepare()
    queued = TurnQueue(application)
    has_no_sockets = isinstance(application, ASGIHandler)

    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        is_ours = scope["type"] == "websocket" and (
            has_no_sockets or TRANSCRIPT.search(scope["path"])
        )
        await (websocket_application if is_ours else queued)(scope, receive, send)

    return serve
