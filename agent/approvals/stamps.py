"""Tells whether a row is still as an approval card showed it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.apps import apps
from django.db import connections, router
from django.db.models import ExpressionWrapper, F, Field, JSONField, Model

from agent.questions import RowStamp


def stamp_rows(rows: Iterable[Model]) -> list[RowStamp]:
    """The rows as the database from which they were read holds them now."""
    blank = [
        RowStamp(model=row._meta.label_lower, pk=str(row.pk), digest="", database=row._state.db)
        for row in rows
    ]
    return restamp(blank)


def restamp(stamps: list[RowStamp], *, lock: bool = False) -> list[RowStamp]:
    """The same rows as they are now, read with one query for each table."""
    tables: dict[tuple[str, str], list[str]] = defaultdict(list)
    for stamp in stamps:
        tables[_table(stamp)].append(stamp.pk)
    # A fixed order, so that two writes cannot wait for each other's locks.
    digests = {table: _digests(*table, tables[table], lock) for table in sorted(tables)}
    return [s.model_copy(update={"digest": digests[_table(s)].get(s.pk, "")}) for s in stamps]


def have_changed(stamps: list[RowStamp], *, lock: bool = False) -> bool:
    """Whether any of the stamped rows has since been changed or deleted."""
    return restamp(stamps, lock=lock) != stamps


def _table(stamp: RowStamp) -> tuple[str, str]:
    return stamp.database or router.db_for_write(apps.get_model(stamp.model)), stamp.model


def _digests(database: str, label: str, keys: list[str], lock: bool) -> dict[str, str]:
    model = apps.get_model(label)
    rows = model._base_manager.using(database).filter(pk__in=keys).order_by("pk")
    columns = [as_stored(field) for field in model._meta.concrete_fields]
    if lock:  # where the database can, others may still add rows that point to these
        no_key = connections[database].features.has_select_for_no_key_update
        rows = rows.select_for_update(no_key=no_key)
    found = rows.values_list("pk", *columns)
    return {str(pk): _digest(values) for pk, *values in found}


def as_stored(field: "Field[Any, Any]") -> Any:
    """What to select for a digest. A custom field's value may print differently each time."""
    is_custom = hasattr(field, "from_db_value") and type(field) is not JSONField
    return ExpressionWrapper(F(field.attname), Field()) if is_custom else field.attname


def _digest(values: list[Any]) -> str:
    row = tuple(bytes(value) if isinstance(value, memoryview) else value for value in values)
    return hashlib.sha256(repr([row]).encode()).hexdigest()
