"""Cells and badges that the two lists share."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.html import format_html

from conversations.models import Status
from conversations.rendering.users import full_name

# A tone is a CSS class that colours a badge.
STATUS_TONES: dict[str, str] = {
    Status.RUNNING: "live",
    Status.FAILED: "bad",
    Status.INTERRUPTED: "bad",
    Status.AWAITING_INPUT: "waiting",
}


def status_tone(status: str) -> str:
    """The tone of the badge for a message's status."""
    return STATUS_TONES.get(status, "quiet")


def badge(tone: str, text: Any) -> str:
    """A short text on a coloured ground."""
    return format_html('<span class="chat-badge {}">{}</span>', tone, text)


def owner_cell(user: Any) -> str:
    """A link that narrows the list to this user."""
    link = '<a href="?owner={}">{}</a><small>{}</small>'
    return format_html(link, user.pk, user.get_username(), full_name(user))


def time_cell(moment: datetime) -> str:
    """A date with its time beneath it, in the current time zone."""
    local = timezone.localtime(moment) if timezone.is_aware(moment) else moment
    cell = '<time datetime="{}">{} <small>{}</small></time>'
    return format_html(cell, local.isoformat(), f"{local:%Y-%m-%d}", f"{local:%H:%M}")
