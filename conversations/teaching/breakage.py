"""Flags the stored queries that no longer run, as after a migration."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.http import HttpRequest

from conversations.teaching.models import StoredQuery


def check_again(request: HttpRequest, queries: Sequence[Any]) -> list[StoredQuery]:
    """Note which queries the request's tables run, and return the broken. Raises QueryRefused.

    Only its author or a superuser can tell that one is broken: others may just see less.
    """
    from conversations.teaching.queries import can_run, each, with_access

    verdicts, broken = with_access(request, partial(each, can_run, queries)), []
    is_superuser = getattr(request.user, "is_superuser", False)
    for query, runs in zip(queries, verdicts, strict=True):
        if runs or is_superuser or query.author_id == request.user.pk:
            # Not if it has been edited meanwhile, and so checked.
            type(query).objects.filter(pk=query.pk, updated_at=query.updated_at).update(runs=runs)
            broken += [] if runs else [query]
    return broken
