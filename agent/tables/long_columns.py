"""Columns whose values may run to megabytes, and reading rows without those values."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import Func, Max, QuerySet

from agent.tables.field_kinds import kind_of, stored_field

LONG_BYTES = 20_000


class ByteLength(Func):
    """The size of a value of any type. For a text, no database has to read it."""

    function, output_field = "LENGTH", models.BigIntegerField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        """Of its text form."""
        return self.as_sql(compiler, connection, template="OCTET_LENGTH((%(expressions)s)::text)")

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        """A text's own length is in characters."""
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def may_be_long(field: Any) -> bool:
    """Whether nothing keeps a field's values short."""
    field = stored_field(field)
    is_bounded = isinstance(field, models.CharField | models.FileField) and field.max_length
    return not (is_bounded or field.choices) and kind_of(field) in ("text", "other")


def without_long_values(rows: "QuerySet[Any]", joined: Iterable[Any] = ()) -> "QuerySet[Any]":
    """The same rows, with each column deferred in which one of them has a long value.

    `joined` are the relations that they select.
    """
    paths = _long_names(rows.model)
    paths += [f"{key.name}__{name}" for key in joined for name in _long_names(key.related_model)]
    if not paths:
        return rows
    sizes = rows.aggregate(**{f"size{at}": Max(ByteLength(p)) for at, p in enumerate(paths)})
    pairs = zip(paths, sizes.values(), strict=True)
    return rows.defer(*(path for path, size in pairs if (size or 0) > LONG_BYTES))


def _long_names(model: Any) -> list[str]:
    fields = (f for f in model._meta.concrete_fields if not (f.is_relation or f.primary_key))
    return [field.name for field in fields if may_be_long(field)]
