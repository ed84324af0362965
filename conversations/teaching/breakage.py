"""Flags the stored queries that no longer run, as after a migration."""

from collections.abc import Sequence
from functools import partial

from django.http import HttpRequest

from conversations.teaching.models import (
    StoredQuery,
)


def check_again(request: HttpRequest, queries: Sequence[StoredQuery]) -> list[StoredQuery]:
    """Note whether the request's tables run each, and return the rest. Raises QueryRefused."""
    from conversations.teaching.queries import can_run, each, with_access

    verdicts = with_access(request, partial(each, can_run, queries))
    for query, runs in zip(queries, verdicts, strict=True):
        # Not if it has been edited meanwhile, and so checked.
        unchanged = type(query)._default_manager.filter(pk=query.pk, updated_at=query.updated_at)
        unchanged.update(runs=runs)
    return [query for query, runs in zip(queries, verdicts, strict=True) if not runs]
