"""A tool's result, as the text that the model reads."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import Model, QuerySet
from django.utils.functional import Promise
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from agent.record import storable

Label = Callable[[Model], str]


def as_output(result: Any, label: Label = str) -> str:
    """Text as it is, and anything else as JSON. `label` names the rows in it."""
    if not isinstance(result, str | Promise):
        result = json.dumps(as_plain(result, label), ensure_ascii=False)
    text: str = storable(str(result))
    return text


def as_plain(value: Any, label: Label = str) -> Any:
    """`value` in JSON's types, the same in every process."""
    plain = to_jsonable_python(storable(value), fallback=partial(_plain, label))
    return _with_sets_in_order(value, plain)


def _plain(label: Label, value: Any) -> Any:
    # A row is named and no more: its fields were not listed for the model to read.
    if isinstance(value, Model):
        return {"id": str(value.pk), "label": label(value)}
    return list(value) if isinstance(value, QuerySet) else str(value)


def _with_sets_in_order(value: Any, plain: Any) -> Any:
    if isinstance(value, set | frozenset) and isinstance(plain, list):
        return sorted(plain, key=json.dumps)
    if isinstance(value, BaseModel) or hasattr(value, "__dataclass_fields__"):
        value = getattr(value, "__dict__", None)
    if isinstance(value, dict) and isinstance(plain, dict) and len(value) == len(plain):
        return dict(
            zip(plain, map(_with_sets_in_order, value.values(), plain.values()), strict=True)
        )
    if isinstance(value, list | tuple) and isinstance(plain, list):
        return list(map(_with_sets_in_order, value, plain))
    return plain


def clipped(output: str, limit: int) -> str:
    """The first `limit` characters, and a line that tells the model if there were more."""
    if len(output) <= limit:
        return output
    return f"{output[:limit]}\n[Cut short: the full output has {len(output)} characters.]"
