"""Notices a `save_model` or `delete_model` that returns without doing its work."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.db import connections
from pydantic_ai import ToolFailed

from agent.admin.requests import messages_of
from agent.tables.secrets import Secrets


def note_writes(admin: Any, database: str, *methods: str) -> set[str]:
    """A set that will hold the names of those `methods` that write to the database."""
    wrote: set[str] = set()

    def watched(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def watch(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
            if str(sql).lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE")):
                wrote.add(name)
            return execute(sql, *rest)

        def call(*args: Any, **kwargs: Any) -> Any:
            with connections[database].execute_wrapper(watch):
                return method(*args, **kwargs)

        return call

    for name in methods:
        setattr(admin, name, watched(name, getattr(admin, name)))
    return wrote


def complaints(request: Any) -> list[str]:
    """The warnings and errors that a ModelAdmin sent to a page's request."""
    return [text for level, text in messages_of(request) if level >= messages.WARNING]


def refusal(request: Any, row: Any) -> ToolFailed:
    """The error for a view that did not write, with the reasons that it gave."""
    said = Secrets().message(" ".join(complaints(request)), [] if row is None else [row])
    return ToolFailed(f"Nothing was changed: the admin refused it. {said}".strip())
