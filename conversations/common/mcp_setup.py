"""What is installed for MCP, and its routes. The URLconf imports this, so it loads no library."""

from django.apps import apps
from django.conf import settings
from django.urls import URLPattern, path

from conversations.common.lazy_views import LazyView

OLDEST_SDK = (2, 4)
# The first that records which resource a token is for.
OLDEST_OAUTH_TOOLKIT = (3, 4)
INSTALL_SDK = 'pip install "xiuxian-chat[mcp]"'


def is_on() -> bool:
    """Whether the settings ask for it."""
    return bool(getattr(settings, "XIUXIAN_CHAT", {}).get("MCP"))


def has_sdk() -> bool:
    """Whether the `mcp` extra is installed."""
    return _has("mcp", OLDEST_SDK)


def has_oauth() -> bool:
    """Whether clients can sign in through django-oauth-toolkit."""
    return apps.is_installed("oauth2_provider") and _has(
        "django-oauth-toolkit", OLDEST_OAUTH_TOOLKIT
    )


def routes() -> list[URLPattern]:
    """None while MCP is off, so that a project may have an `mcp` of its own."""
    if not is_on():
        return []
    approval = LazyView("conversations.mcp.approval.approval_page")
    found = [
        path("mcp", LazyView("conversations.mcp.view.McpView"), name="mcp"),
        path("mcp/approvals/<uuid:question_id>", approval, name="mcp-approval"),
    ]
    if has_oauth():
        metadata = LazyView("conversations.mcp.oauth.ResourceMetadataView")
        found.append(path("mcp/oauth-protected-resource", metadata, name="mcp-oauth"))
    return found


def _has(package: str, oldest: tuple[int, int]) -> bool:
    from importlib.metadata import PackageNotFoundError, version  # slow, and most sites never ask

    try:
        return tuple(map(int, version(package).split(".")[:2])) >= oldest
    except PackageNotFoundError:
        return False
