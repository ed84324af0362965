"""A tool's result, as the text that the model reads."""

import json
from typing import Any

from django.db.models import Model, QuerySet
from django.utils.functional import Promise
from pydantic_core import to_jsonable_python

from agent.record import storable


def as_output(result: Any) -> str:
    if not isinstance(result, str | Promise):
        result = json.dumps(as_plain(result), ensure_ascii=False)
    text: str = storable(str(result))
    return text


def as_plain(value: Any) -> Any:
    return to_jsonable_python(storable(value), fallback=_plain)


def _plain(value: Any) -> Any:
    # A row is named and no more: its fields were not listed for the model to read.
    if isinstance(value, Model):
        return {"id": str(value.pk), "label": str(value)}
    return list(value) if isinstance(value, QuerySet) else str(value)


def clipped(output: str, limit: int) -> str:
    if len(output) <= limit:
        return output
    return f"{output[:limit]}\n[Cut short: the full output has {len(output)} characters.]"
