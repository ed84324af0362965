"""Tells whether a row is still as an approval card showed it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from django.apps import apps
from django.db import OperationalError, connections, router
from django.db.models import ExpressionWrapper, F, Field, JSONField, Model, QuerySet

from agent.bounds.lock_limit import is_lock_error, lock_limit, taking_locks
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
    digests = {
        table: _digests(*table, tables[table], lock) for table in sorted(tables, key=_lock_order)
    }
    return [s.model_copy(update={"digest": digests[_table(s)].get(s.pk, "")}) for s in stamps]


def have_changed(stamps: list[RowStamp]) -> bool:
    """Whether any of the stamped rows has since been changed or deleted, as far as is known."""
    try:
        with ExitStack() as stack:
            for database in {_table(stamp)[0] for stamp in stamps}:
                stack.enter_context(lock_limit(database))
            return restamp(stamps) != stamps
    except OperationalError as error:
        if not is_lock_error(error):
            raise
        return False  # the change itself looks again


def lock_unchanged(stamps: list[RowStamp], others: list[RowStamp]) -> bool:
    """Lock all these rows, and say whether those of `stamps` are as they were."""
    return taking_locks(lambda: restamp([*stamps, *others], lock=True))[: len(stamps)] == stamps


def locking(rows: "QuerySet[Any]") -> "QuerySet[Any]":
    """Where the database can, others may still add rows that point to these."""
    return rows.select_for_update(no_key=connections[rows.db].features.has_select_for_no_key_update)


def _lock_order(table: tuple[str, str]) -> tuple[str, int, str]:
    """One order, so that writes cannot wait for each other: parents first, as the admin saves."""
    database, label = table
    model: Any = apps.get_model(label)._meta.concrete_model
    above = [model]
    for reached in above:
        parents = (
            f.related_model._meta.concrete_model for f in reached._meta.fields if f.is_relation
        )
        above += [parent for parent in dict.fromkeys(parents) if parent not in above]
    return database, len(above), model._meta.label_lower


def _table(stamp: RowStamp) -> tuple[str, str]:
    return stamp.database or router.db_for_write(apps.get_model(stamp.model)), stamp.model


def _digests(database: str, label: str, keys: list[str], lock: bool) -> dict[str, str]:
    model = apps.get_model(label)
    rows = model._base_manager.using(database).filter(pk__in=keys).order_by("pk")
    columns = [as_stored(field) for field in model._meta.concrete_fields]
    found = (locking(rows) if lock else rows).values_list("pk", *columns)
    return {str(pk): _digest(values) for pk, *values in found}


def as_stored(field: "Field[Any, Any]") -> Any:
    """What to select for a digest. A custom field's value may print differently each time."""
    is_custom = hasattr(field, "from_db_value") and type(field) is not JSONField
    return ExpressionWrapper(F(field.attname), Field()) if is_custom else field.attname


def _digest(values: list[Any]) -> str:
    row = tuple(bytes(value) if isinstance(value, memoryview) else value for value in values)
    return hashlib.sha256(repr([row]).encode()).hexdigest()
