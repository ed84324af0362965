"""Puts edits that are made outside the admin into its history."""

from typing import Any

from django.apps import apps
from django.db.models import Model


def log_edit(user: Any, row: Model, action: int, message: Any = "") -> None:
    """Add an entry to the row's history, if the project has the admin."""
    if apps.is_installed("django.contrib.admin"):
        entries = apps.get_model("admin.LogEntry").objects
        entries.log_actions(user.pk, [row], action, message)
