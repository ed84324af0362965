"""Values that have several parts: lists, tags, ranges, and an amount with its currency."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.field_kinds import form_kind
from agent.tables.query.parse.literals import plain
from agent.tables.query.parse.parser import unwrap
from agent.tables.text import fold

_RANGE = re.compile(r"([\[(])([^,]*),([^,]*)([\])])")


def is_array(field: Any) -> bool:
    """Whether a form field takes a list of what its `base_field` takes."""
    return isinstance(getattr(field, "base_field", None), forms.Field)


def is_range(field: Any) -> bool:
    """Whether a form field takes a lower and an upper bound."""
    return hasattr(field, "range_type")


def has_parts(field: Any) -> bool:
    """Whether a form field has several inputs for one value."""
    return isinstance(field, forms.MultiValueField) and form_kind(field) == "text"


def is_tags(field: Any, stored: Any) -> bool:
    """Whether a form field takes the names of related rows as text, rather than offering them."""
    return bool(stored and stored.many_to_many) and isinstance(field, forms.CharField)


def list_steps(name: str, node: Any) -> tuple[bool, list[tuple[bool, Any]]]:
    """Whether a list starts from its old items; then each operand, and whether it is removed."""
    steps: list[tuple[bool, Any]] = []
    while True:
        call = node.name.lower() if isinstance(node, exp.Anonymous) else ""
        if isinstance(node, exp.Add | exp.DPipe | exp.Sub):
            removes, rest, operand = isinstance(node, exp.Sub), node.this, node.expression
        elif call in ("array_append", "array_remove") and len(node.expressions) == 2:
            rest, item = node.expressions
            removes, operand = call == "array_remove", exp.Tuple(expressions=[item])
        else:
            break
        steps.insert(0, (removes, unwrap(operand)))
        node = unwrap(rest)
    is_relative = isinstance(node, exp.Column) and fold(node.name) == fold(name)
    return is_relative, steps if is_relative else [(False, node), *steps]


def is_list(node: Any) -> bool:
    """Whether it is written as `(a, b)` or `ARRAY[a, b]`."""
    return isinstance(node, exp.Tuple | exp.Array | exp.Bracket)


def split_list(text: str) -> list[Any]:
    """The items of `{a,"b c"}`, of a JSON list, or of `a, b`."""
    text = text.strip()
    if text.startswith("["):
        with suppress(ValueError):
            return list(json.loads(text))
    inside = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    if inside.startswith("{"):
        raise ToolFailed("Write a list of lists as ARRAY[ARRAY[1, 2], ARRAY[3, 4]].")
    line = inside if '"' in inside else re.sub("[，、\r\n]", ",", inside)
    [items] = csv.reader([line], skipinitialspace=True, escapechar="\\")
    return [item.strip() for item in items if item.strip()]


def stored_tags(field: Any, stored: Any, row: Any) -> list[str]:
    """The tags that a row's form opens with."""
    rows = [] if row is None else list(stored.value_from_object(row))
    names = field.clean(field.widget.format_value(field.prepare_value(rows))) if rows else []
    return sorted(map(str, names if len(names) == len(rows) else rows))


def tags_text(name: str, field: Any, tags: Sequence[str]) -> str:
    """Text that the field reads as exactly these tags. Each package has its own syntax."""
    quoted = ", ".join(f'"{tag}"' for tag in tags)
    for text in (quoted, ", ".join(tags), ", ".join(tags) + ","):
        with suppress(ValidationError):
            if not tags or _folded(field.clean(text)) == _folded(tags):
                return text
    raise ToolFailed(f"Nothing was changed: the form of {name} cannot take {quoted[:200]}.")


def split_range(name: str, text: str) -> tuple[list[Any], str]:
    """The two ends and the brackets of a range such as `[1,5)`."""
    if not (found := _RANGE.fullmatch(plain(text))):
        raise ToolFailed(f"{name} needs a range, such as '[1,5)' or '[2026-01-01,2026-02-01)'.")
    return [end.strip(' "') for end in found.group(2, 3)], found[1] + found[4]


def in_forms_bounds(name: str, field: Any, ends: list[Any], bounds: str) -> list[Any]:
    """The same range with the brackets that its form always stores."""
    wanted = getattr(field, "range_kwargs", {}).get("bounds", "[)")
    moved = []
    for end, given, usual in zip(ends, bounds, wanted, strict=True):
        if end is not None and given != usual:
            is_day = isinstance(end, date) and not isinstance(end, datetime)
            if not (is_day or type(field.fields[0]) is forms.IntegerField) or wanted != "[)":
                raise ToolFailed(f"{name} can only be written as '{wanted[0]}from,to{wanted[1]}'.")
            end += timedelta(1) if is_day else 1
        moved.append(end)
    return moved


def split_amount(name: str, field: Any, value: Any, current: Sequence[Any]) -> list[Any]:
    """The parts of `12.50` or `'12.50 EUR'`. A choice that is not named stays as it is."""
    chosen = [isinstance(part, forms.ChoiceField) for part in field.fields]
    if chosen.count(False) != 1:
        raise ToolFailed(f"{name} has {len(chosen)} parts. Give them all, as in ('a', 'b').")
    parts = list(current)
    for at, part in enumerate(field.fields):
        if chosen[at] and isinstance(value, str):
            keys = {fold(str(key)): key for key, _label in part.choices if key}
            for word in re.findall("[A-Za-z]+", value := plain(value)):
                if fold(word) in keys:
                    parts[at], value = keys[fold(word)], value.replace(word, "", 1).strip()
                    break
    parts[chosen.index(False)] = value
    return parts


def _folded(tags: Iterable[Any]) -> list[str]:
    return sorted(fold(str(tag)) for tag in tags)
