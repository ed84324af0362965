"""Tells whether a row is still as an approval card showed it."""

import hashlib
from typing import Any

from django.apps import apps
from django.db import router
from django.db.models import Model

from agent.questions import RowStamp


def stamp(model: type[Model], pk: Any, *, lock: bool = False) -> RowStamp:
    rows = model._base_manager.using(router.db_for_write(model)).filter(pk=pk).order_by()
    values = list((rows.select_for_update() if lock else rows).values_list())
    digest = hashlib.sha256(repr(values).encode()).hexdigest() if values else ""
    return RowStamp(model=model._meta.label_lower, pk=str(pk), digest=digest)


def changed_rows(stamps: list[RowStamp], *, lock: bool = False) -> list[RowStamp]:
    """The stamped rows that have since been changed or deleted."""
    # A fixed order, so that two writes cannot wait for each other's locks.
    ordered = sorted(stamps, key=lambda old: (old.model, old.pk))
    return [old for old in ordered if old != stamp(apps.get_model(old.model), old.pk, lock=lock)]
