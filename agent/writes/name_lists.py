"""Finds the rows that thousands of names stand for, in a few queries and with no card."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from agent.orm_internals import annotations_of
from agent.tables.field_kinds import kind_of
from agent.tables.names.ids import stated_id
from agent.tables.names.paths import with_relatives
from agent.tables.text import fold

# Among more rows than these, a name must be spelled as it is stored; and labels do not count.
MAX_FOLDED = 100_000
MAX_LABELLED = 5000


def keys_by_name(
    rows: "QuerySet[Any]",
    names: Collection[str],
    search: Sequence[str],
    label: Callable[[Any], str],
) -> dict[str, list[Any]]:
    """For each name, the keys of the rows that have it in a `search` field, as label, or as id.

    A bare number is an id only where no name fits, since it may as well be a mistyped code.
    """
    stated = {name: key for name in names if (key := stated_id(name))}
    found = _in_fields(rows, [name for name in names if name not in stated], search)
    if not all(found.values()) and not rows[MAX_LABELLED:].exists():
        labels = _index((row.pk, label(row)) for row in with_relatives(rows))
        found = {name: keys or list(labels[fold(name)]) for name, keys in found.items()}
    if kind_of(rows.model._meta.pk) != "number" or not any(found.values()):
        stated |= {name: name for name, keys in found.items() if not keys}
    by_id = keys_by_id(rows, stated.values())
    return found | {name: by_id[key] for name, key in stated.items()}


def keys_by_id(rows: "QuerySet[Any]", ids: Collection[str]) -> dict[str, list[Any]]:
    """For each id, its key if one of `rows` has it. "007" is not the key 7."""
    wanted = set()
    for spelling in {way for text in ids for way in (text, fold(text), fold(text).upper())}:
        with suppress(ValidationError, ValueError):
            key = rows.model._meta.pk.to_python(spelling)
            wanted.add(key if not isinstance(key, int) or abs(key) < 2**63 else None)
    stored = rows.filter(pk__in=wanted - {None}).values_list("pk", flat=True)
    index = _index((key, key) for key in stored)
    return {text: list(index[fold(text)]) for text in ids}


def _in_fields(rows: Any, names: list[str], search: Sequence[str]) -> dict[str, list[Any]]:
    own = [f for f in rows.model._meta.concrete_fields if f.name in search and not f.is_relation]
    columns = [field.name for field in own if not (field.primary_key and kind_of(field) != "text")]
    columns += [name for name in search if name in annotations_of(rows)]
    if not (names and columns):
        return {name: [] for name in names}
    if rows[MAX_FOLDED:].exists():
        texts = [field.name for field in own if kind_of(field) == "text"]
        same = [(f"{column}__in", names) for column in texts] or [("pk__in", [])]
        rows = rows.filter(Q(*same, _connector=Q.OR))
    stored = rows.order_by().values_list("pk", *columns)
    index = _index((key, value) for key, *values in stored for value in values if value is not None)
    return {name: list(index[fold(name)]) for name in names}


def _index(named: Any) -> dict[str, set[Any]]:
    index = defaultdict(set)
    for key, name in named:
        index[fold(str(name))].add(key)
    return index
