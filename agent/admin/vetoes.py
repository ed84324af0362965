"""Notices a `save_model` or `delete_model` that returns without doing its work."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.db import connections
from pydantic_ai import ToolFailed

from agent.admin.hooks import Hook
from agent.approvals.change import Refused
from agent.tables.secrets import Secrets


def noting_writes(wrote: set[str], database: str, *methods: str) -> dict[str, Hook]:
    """The hooks that add to `wrote` the names of those `methods` that write to the database."""

    def watch(name: str, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if str(sql).lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE")):
            wrote.add(name)
        return execute(sql, *rest)

    def call(name: str, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with connections[database].execute_wrapper(partial(watch, name)):
            return method(*args, **kwargs)

    return {name: partial(call, name) for name in methods}


def complaints(request: Any) -> list[str]:
    """The warnings and errors that a ModelAdmin sent to a page's request."""
    return [text for level, text in request.inbox.said if level >= messages.WARNING]


def refusal(request: Any, row: Any, secrets: Secrets) -> ToolFailed:
    """The error for a view that did not write, with the reasons that it gave."""
    said = secrets.message(" ".join(complaints(request)), [] if row is None else [row])
    return Refused(f"Nothing was changed: the admin refused it. {said}".strip(), said)
