"""A token that opens MCP and nothing else, so that its holder can approve no change anywhere.

It is derived from the user's API token, which it does not reveal, and is revoked with that.
"""

from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

PREFIX = "mcp."


def for_mcp(token: Any) -> str:
    """The one that belongs to an API token."""
    owner = urlsafe_base64_encode(str(token.user_id).encode())
    proof = salted_hmac("xiuxian-chat.mcp", owner, secret=token.key, algorithm="sha256")
    return f"{PREFIX}{owner}.{proof.hexdigest()}"


def owner_of(text: str) -> Any:
    """The user whose MCP token this is, or None."""
    tokens: Any = apps.get_model("authtoken.Token").objects.select_related("user")
    try:
        owner = urlsafe_base64_decode(text.removeprefix(PREFIX).partition(".")[0]).decode()
        token = tokens.filter(user=owner).first()
    except (ValueError, OverflowError, ValidationError):
        return None
    return token.user if token and constant_time_compare(for_mcp(token), text) else None
