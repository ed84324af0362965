"""Whose conversation it is: the key of what the assistant's `get_tenant` gives, and nothing else.

The first release stored no key. Its conversations open for their owners under any tenant, and may
hold what was said under several, so they are no one tenant's to review.
"""

from typing import TYPE_CHECKING

from django.db.models import Q
from django.http import HttpRequest

from conversations.models import Conversation

if TYPE_CHECKING:
    from agent import Assistant


def tenant_of(request: HttpRequest) -> str:
    """The key of the request's tenant, or "" outside any. It is worked out once for a request."""
    from agent.tenancy import tenant_key

    if not hasattr(request, "_chat_tenant"):
        set_tenant(request, tenant_key(_assistant().get_tenant(request)))
    return request._chat_tenant  # type: ignore[attr-defined,no-any-return]


def set_tenant(request: HttpRequest, key: str) -> None:
    """Give a request its tenant, as when no middleware has run for it."""
    request._chat_tenant = key  # type: ignore[attr-defined]


def has_tenants(request: HttpRequest) -> bool:
    """Whether the site has tenants, even if this request is outside any."""
    from agent import Assistant

    return (
        bool(tenant_of(request))
        or hasattr(request, "tenant")
        or type(_assistant()).get_tenant is not Assistant.get_tenant
        or Conversation.objects.filter(tenant__gt="").exists()
    )


def under(tenant: str, path: str = "") -> Q:
    """The conversations, at a `path` such as "conversation__", that owners find under a tenant."""
    return Q((f"{path}tenant", tenant)) | Q((f"{path}tenant__isnull", True))


def is_under(tenant: str, conversation: Conversation) -> bool:
    """Whether the conversation meets `under(tenant)`."""
    return conversation.tenant in (tenant, None)


def wholly_under(tenant: str, path: str = "") -> Q:
    """The conversations that a tenant's reviewers may read."""
    return Q((f"{path}tenant", tenant), (f"{path}predates_tenants", False))


def _assistant() -> "Assistant":
    from agent import Assistant  # both load the assistant's libraries
    from conversations import conf

    return conf.assistant() if conf.config().assistant else Assistant()
