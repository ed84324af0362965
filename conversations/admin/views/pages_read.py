"""Which pages of a long transcript a reviewer has opened. A review must cover them all."""

import math

from django.http import HttpRequest

from conversations.models import Conversation

PAGE_MESSAGES = 100
SESSION_KEY = "xiuxian_chat_pages_read"
MAX_REMEMBERED = 100


def note_read(request: HttpRequest, conversation: Conversation, number: int) -> None:
    """Remember that this page was shown, as it is now."""
    read, page = request.session.get(SESSION_KEY, []), _name(conversation, number)
    if page not in read:
        request.session[SESSION_KEY] = [*read, page][-MAX_REMEMBERED:]


def first_unread(request: HttpRequest, conversation: Conversation) -> int | None:
    """The first of several pages that was not opened since the conversation last moved on."""
    pages = math.ceil(conversation.messages.count() / PAGE_MESSAGES)
    read = request.session.get(SESSION_KEY, [])
    unread = (number for number in range(1, pages + 1) if _name(conversation, number) not in read)
    return next(unread, None) if pages > 1 else None


def _name(conversation: Conversation, number: int) -> str:
    return f"{conversation.pk}:{conversation.revision}:{number}"
