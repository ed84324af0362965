"""Rows for the benchmarks to run on."""

import os
import uuid
from copy import copy
from datetime import timedelta
from itertools import cycle, islice

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction

from chatproject.sect.sample import load_sample
from conversations.models import Conversation, Turn, XiuxianChatMessage


def set_up(usernames: list[str], admin: str) -> None:
    """The users are staff, to pass the admin's login form, but have no permissions."""
    call_command("migrate", verbosity=0)
    load_sample()
    password = make_password(os.environ["BENCH_PASSWORD"])
    User.objects.bulk_create(
        User(username=name, password=password, is_staff=True, is_superuser=name == admin)
        for name in [*usernames, admin]
    )


def copy_conversation(key: str, lengths: list[int]) -> list[str]:
    """Make conversations with these numbers of messages by repeating a real one's turns."""
    original = Conversation.objects.get(key=key)
    turns = list(original.turns.select_related("prompt", "answer").order_by("answer_id"))
    with transaction.atomic():
        keys = [_repeat(original, list(islice(cycle(turns), n // 2))) for n in lengths]
    analyze()
    return keys


def _repeat(original: Conversation, originals: list[Turn]) -> str:
    conversation = Conversation.objects.create(user_id=original.user_id, title=original.title)
    turns, messages = [copy(turn) for turn in originals], []
    for index, turn in enumerate(turns):
        turn.pk, turn.conversation = uuid.uuid4(), conversation
        turn.created_at -= timedelta(minutes=len(turns) - index)
        turn.prompt, turn.answer = copy(turn.prompt), copy(turn.answer)
        for message in (turn.prompt, turn.answer):
            message.pk, message.conversation = None, conversation
            message.created_at = turn.created_at
            message.metadata = message.metadata | {"turnId": str(turn.pk)}
            messages.append(message)
    XiuxianChatMessage.objects.bulk_create(messages, batch_size=500)
    for turn in turns:
        turn.prompt_id, turn.answer_id = turn.prompt.pk, turn.answer.pk
    Turn.objects.bulk_create(turns, batch_size=500)
    return conversation.key


def analyze() -> None:
    """Autovacuum would have done this long before a real table grew so large."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
