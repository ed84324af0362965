"""The tenant that a conversation belongs to.

It must be the same for an owner and a reviewer, and from one release of the site to the next. So
only what is plainly a tenant counts here: not a host name, nor a filter that may be the user's own.
"""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any
from uuid import UUID

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import connection
from django.db.models import Manager, Model, Q
from django.db.models.lookups import Exact
from django.http import HttpRequest

from conversations.models import TENANT_LENGTH, Conversation

# What the packages with a schema for each tenant call the one that belongs to none.
PUBLIC_SCHEMA = "public"
NO_TENANT_SCOPES = ("_enabled", "user")
TENANT_FIELDS = ("tenant", "tenant_id")


def tenant_of(request: HttpRequest) -> str:
    """The key of the request's tenant, or "" outside any. It is worked out once for a request."""
    if not hasattr(request, "_chat_tenant"):
        key = _declared(request)
        if key is None:
            key = next(filter(None, map(_key, _signs(request))), "")
        is_short = len(key) <= TENANT_LENGTH
        set_tenant(request, key if is_short else hashlib.sha256(key.encode()).hexdigest())
    return request._chat_tenant  # type: ignore[attr-defined,no-any-return]


def set_tenant(request: HttpRequest, key: str) -> None:
    """Give a request its tenant, as when no middleware has run for it."""
    request._chat_tenant = key  # type: ignore[attr-defined]


def under(tenant: str, path: str = "") -> Q:
    """The condition that the conversation, at a `path` such as "conversation__", is a tenant's."""
    return Q((f"{path}tenant", tenant)) | Q((f"{path}tenant__isnull", True))


def is_under(tenant: str, conversation: Conversation) -> bool:
    """Whether the conversation meets `under(tenant)`."""
    return conversation.tenant in (tenant, None)


def _declared(request: HttpRequest) -> str | None:
    """What the project's own `get_tenant` says, if it has one. The default counts host names."""
    from agent import Assistant  # both load the assistant's libraries
    from conversations import conf

    if not conf.config().assistant or type(conf.assistant()).get_tenant is Assistant.get_tenant:
        return None
    tenant = conf.assistant().get_tenant(request)
    return _key(tenant) or str(tenant or "")


def _signs(request: HttpRequest) -> Iterator[object]:
    """Each place in which a site may keep its tenant."""
    tenant = getattr(request, "tenant", None)
    if getattr(tenant, "schema_name", None) != PUBLIC_SCHEMA:
        yield tenant
    if (schema := getattr(connection, "schema_name", None)) != PUBLIC_SCHEMA:
        yield schema
    # Neither package need be among the installed apps.
    if multitenant := sys.modules.get("django_multitenant.utils"):
        yield multitenant.get_current_tenant()
    if (scopes := sys.modules.get("django_scopes")) and scopes.get_scope().get("_enabled", True):
        yield [value for name, value in scopes.get_scope().items() if name not in NO_TENANT_SCOPES]
    for manager in _tenant_managers():
        yield _filtered_tenant(manager)


def _key(tenant: Any) -> str:
    if isinstance(tenant, list | tuple | set | frozenset):
        keys = filter(None, map(_key, tenant))
        return ",".join(keys if isinstance(tenant, tuple) else sorted(keys))
    if isinstance(tenant, get_user_model()):
        return ""
    key = getattr(tenant, "pk", getattr(tenant, "id", tenant))
    return str(key) if isinstance(key, str | int | UUID) else ""


@cache
def _tenant_managers() -> list[Manager[Model]]:
    """The project's own default managers of the models that have a field called `tenant`."""
    return [
        model._default_manager
        for model in apps.get_models()
        if type(model._default_manager).get_queryset is not Manager.get_queryset
        and any(
            field.name in TENANT_FIELDS and field.related_model is not get_user_model()
            for field in model._meta.fields
        )
    ]


def _filtered_tenant(manager: Manager[Model]) -> object:
    try:
        conditions = manager.get_queryset().query.where.children
    except Exception:  # it refuses to work without a tenant
        return None
    for condition in conditions:
        if isinstance(condition, Exact) and (field := getattr(condition.lhs, "target", None)):
            is_tenants_key = field.unique and field.model._meta.model_name == "tenant"
            if field.name in TENANT_FIELDS or is_tenants_key:
                return condition.rhs
    return None
