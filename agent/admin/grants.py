"""The assistant grants no staff status, group or permission."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group, Permission
from django.db import connections, router
from pydantic_ai import ToolFailed

RANKS = ("is_staff", "is_superuser", "is_admin")
REFUSAL = (
    "Staff status, groups and permissions are granted only in the admin, so the database writes "
    "were undone. The code did run: whatever else it does, such as sending mail, may have happened."
)


@cache
def holds_grants(model: Any) -> bool:
    """Whether a model's rows are themselves groups, permissions or memberships."""
    stored = model._meta.concrete_model
    return issubclass(model, Group | Permission) or stored in _membership_models()


def is_grant(model: Any, name: str, related: Any) -> bool:
    """Whether setting a field would grant something. `related` is the model that it leads to."""
    if name in RANKS or (related and issubclass(related, Permission)):
        return True
    user_model = get_user_model()
    owners = [model, *(field.related_model for field in model._meta.fields if field.is_relation)]
    return bool(related and _is_role(related) and any(issubclass(m, user_model) for m in owners))


@contextmanager
def refusing_grants() -> Iterator[None]:
    """Raise ToolFailed if the project's code inside grants something. Use it in a transaction.

    It watches the SQL, because `update()` and `bulk_create()` send no signals.
    """
    user_model = get_user_model()
    connection = connections[router.db_for_write(user_model)]
    users, *memberships = (
        connection.ops.quote_name(model._meta.db_table)
        for model in (user_model, *_membership_models())
    )
    before: list[set[Any]] = []
    joined: list[str] = []

    def watch(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        start = str(sql).lstrip().partition("(")[0].partition(" SET ")[0]
        if start.upper().startswith(("INSERT", "UPDATE")):
            joined.extend(table for table in memberships if table in start)
            if users in start and not before:
                before.append(_ranked(connection.alias))
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        yield
    if joined or (before and _ranked(connection.alias) - before[0]):
        raise ToolFailed(REFUSAL)


def _is_role(model: Any) -> bool:
    """Whether a model hands permissions to its members, as Group does."""
    holds = any(field.related_model is Permission for field in model._meta.many_to_many)
    return holds and not issubclass(model, get_user_model())


@cache
def _membership_models() -> list[Any]:
    """The tables in which a row gives someone a permission or a role."""
    user_model: Any = get_user_model()
    found = []
    for model in apps.get_models(include_auto_created=True):
        targets: list[Any] = [f.related_model for f in model._meta.fields if f.is_relation]
        is_link = model._meta.auto_created or any(
            field.remote_field.through is model for field in user_model._meta.many_to_many
        )
        joins_role = is_link and user_model in targets and any(map(_is_role, targets))
        if Permission in targets or joins_role:
            found.append(model)
    return found


def _ranked(database: str) -> set[Any]:
    """Who holds which of the RANKS now."""
    model = get_user_model()
    users = model._base_manager.using(database)
    ranks = [field.name for field in model._meta.fields if field.name in RANKS]
    return {(r, key) for r in ranks for key in users.filter(**{r: True}).values_list("pk")}
