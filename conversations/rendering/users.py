"""The names of users, whichever user model the project has."""

from typing import Any


def full_name(user: Any) -> str:
    """The user's full name. It is empty if there is none, or the user model has no such thing."""
    return str(user.get_full_name() or "") if hasattr(user, "get_full_name") else ""
