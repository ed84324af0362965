"""How each kind of value is held in the engine, and how it gets in and out."""

import json
from collections.abc import Callable, Hashable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import models

from agent.tables.field_kinds import Kind, kind_of
from agent.tables.query.engine.dialect import EPOCH, microseconds
from agent.tables.query.parse.literals import in_users_zone
from agent.tables.query.plan.terms import Term
from agent.tables.secrets import masked
from agent.tables.secrets.values import DIGEST_LENGTH, MASK, STAND_IN

TYPES: dict[Kind, str] = {
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "DOUBLE",
    "interval": "INTERVAL",
    "other": "BIGINT",
}


def sql_type(term: Term) -> str:
    """The type of a column of such values."""
    kind = _stored_kind(term)
    if term.element:
        return f"{sql_type(term.element)}[]"
    if kind != "number":
        return "VARCHAR" if term.is_json else TYPES.get(kind, "VARCHAR")
    if term.is_integer or term.kind == "row":
        return "BIGINT"
    return "DOUBLE" if term.places is None else f"DECIMAL(38, {term.places})"


def stored_sql(term: Term, value: str) -> str:
    """SQL that turns what `Storage.writer` gave into the column's value."""
    if _stored_kind(term) == "datetime":
        return f"make_timestamptz(CAST({value} AS BIGINT))"
    return f"CAST({value} AS {sql_type(term)})"


def fetched_sql(term: Term, value: str) -> str:
    """SQL for what `Storage.reader` takes. The driver would need pytz for a time."""
    return f"epoch_us({value})" if _stored_kind(term) == "datetime" else value


class Storage:
    """Values that can only be shown, such as ciphertext, stay here. The engine gets numbers."""

    def __init__(self) -> None:
        self._held: list[Any] = []
        self._numbers: dict[Any, int] = {}

    def writer(self, term: Term) -> Callable[[Any], Any]:
        """What makes one of a term's values, other than None, fit for the engine."""
        kind = _stored_kind(term)
        if term.is_json:
            return _masked_json
        if kind == "datetime":
            return lambda value: microseconds(value if value.tzinfo else in_users_zone(value))
        if kind == "other":
            return self._hold
        plain: dict[str, Any] = {"BIGINT": int, "DOUBLE": float, "BOOLEAN": bool}
        return plain.get(sql_type(term), str)  # type: ignore[no-any-return]

    def reader(self, term: Term) -> Callable[[Any], Any]:
        """What makes one of the engine's values, other than None, as the ORM would give it."""
        kind = _stored_kind(term)
        if term.is_json:
            return json.loads
        if kind == "datetime":
            start = EPOCH if settings.USE_TZ else EPOCH.replace(tzinfo=None)
            return lambda value: start + timedelta(microseconds=value)
        if kind == "other" and not term.element:
            return self._held.__getitem__
        if kind == "code":
            return term.output.to_python  # type: ignore[no-any-return]
        is_float = isinstance(term.expression.output_field, models.FloatField)
        return (lambda value: value) if is_float else _decimal_if_float

    def _hold(self, value: Any) -> int:
        key = (type(value), value) if isinstance(value, Hashable) else object()
        if key not in self._numbers:
            self._numbers[key] = len(self._held)
            self._held.append(value)
        return self._numbers[key]


def _stored_kind(term: Term) -> Kind:
    if term.identifies and term.identifies.model._meta.is_composite_pk:
        return "other"
    is_row = term.kind == "row" and term.identifies
    return kind_of(is_row.model._meta.pk) if is_row else term.kind


def _masked_json(value: Any) -> str:
    """A secret never enters. Its stand-in is masked in a result, and refused in a change."""
    shown = masked(value)
    text = json.dumps(shown, ensure_ascii=False, default=str)
    return text if shown == value else text.replace(MASK, STAND_IN + "0" * DIGEST_LENGTH)


def _decimal_if_float(value: Any) -> Any:
    return Decimal(f"{value:.15g}") if isinstance(value, float) else value
