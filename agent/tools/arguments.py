"""A call's arguments: validated, with names turned into rows."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Protocol

from django.db.models import Model
from pydantic import ValidationError
from pydantic_ai import ToolFailed

from agent.record import storable
from agent.tools.call_context import CallContext

MAX_PROBLEMS = 5
MAX_QUOTED_LENGTH = 80


class Reference:
    """What the model wrote for a parameter that is annotated with `source`, a ModelTool."""

    def __init__(self, source: object, query: str) -> None:
        self.source = source
        self.query = query

    def __str__(self) -> str:
        return self.query


class RowFinder(Protocol):
    """Turns references into rows that the user may see."""

    def find(self, ctx: CallContext, reference: Reference, key: str) -> Model:
        """The one row that is meant. Pauses the call under `key` if that is in doubt."""

    def name(self, reference: Reference, row: Model) -> str:
        """The row's label, with enough added to tell it from its namesakes."""


def validated(
    validate: Callable[[Any], dict[str, Any]], given: dict[str, Any], required: Collection[str]
) -> dict[str, Any]:
    """The arguments as Python values. Raises ToolFailed, saying briefly what is wrong.

    Models often send a list as a JSON string, and "" or null for an argument they mean to omit.
    """
    try:
        return validate(given)
    except ValidationError as error:
        mended = dict(given)
        for name in {str(problem["loc"][0]) for problem in error.errors() if problem["loc"]}:
            if name in given and given[name] in ("", None, "null") and name not in required:
                del mended[name]
            elif isinstance(given.get(name), str):
                with suppress(ValueError, RecursionError):
                    mended[name] = json.loads(given[name])
    try:
        return validate(mended)
    except ValidationError as error:
        problems = (
            f"{_brief('.'.join(map(str, problem['loc'])))}: {problem['msg'][:200]}"
            + ("" if problem["type"] == "missing" else f" (got {_brief(repr(problem['input']))})")
            for problem in error.errors()[:MAX_PROBLEMS]
        )
        raise ToolFailed(f"Wrong arguments. {'; '.join(problems)}.") from None


def _brief(text: str) -> str:
    return text if len(text) <= MAX_QUOTED_LENGTH else f"{text[:MAX_QUOTED_LENGTH]}…"


def with_rows(value: Any, find: Callable[[Reference, str], Model], path: str = "") -> Any:
    """`value`, with each reference in it replaced by what `find` gives for it and its place."""
    if isinstance(value, Reference):
        return find(value, f"row:{path[1:]}")
    if isinstance(value, dict):
        return {key: with_rows(item, find, f"{path}.{key}") for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_rows(item, find, f"{path}.{i}") for i, item in enumerate(value))
    return storable(value) if type(value) is str else value
