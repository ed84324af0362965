"""What `manage.py demo` changes: sample accounts need no login, so only this machine may call."""

from chatproject import settings
from chatproject.settings import *  # noqa: F403
from conversations.common.mcp_setup import has_sdk

ALLOWED_HOSTS = settings.LOOPBACK_HOSTS
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = False
XIUXIAN_CHAT = settings.XIUXIAN_CHAT | {
    "MOCK_USERS": "chatproject.sect.accounts.sample_accounts",
    "MCP": has_sdk(),  # the rest of the demo runs without the extra
}
