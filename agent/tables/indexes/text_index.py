"""An ordinary index on a text column, read in its own order.

The database is asked whether there is one: without it, each step of a walk would read the table.
"""

from collections.abc import Iterable
from typing import Any, ClassVar

from django.db import connections
from django.db.models import CharField, TextField

from agent.tables.field_kinds import kind_of, source_fields, stored_field

WEIGHTS_AT_ONCE = 500
MAX_TABS = 20


class TextIndex:
    """SQLite's. A text's weight is the bytes by which the index sorts it."""

    # Whether only identical values are equal in it.
    is_exact = True
    # Gives the index's collation, if the table has such an index on the column.
    FIND = """
        SELECT c.coll FROM pragma_index_list(%s) i, pragma_index_xinfo(i.name) c
        WHERE c.name = %s AND c.seqno = 0 AND c.coll = 'BINARY' AND NOT i.partial"""
    SEEK = "SELECT {0} FROM {1} WHERE {0} COLLATE BINARY >= %s ORDER BY {0} COLLATE BINARY LIMIT 1"

    def __init__(self, connection: Any, field: Any, collation: str) -> None:
        self.connection, self.collation = connection, collation
        names = field.column, field.model._meta.db_table
        self._seek = self.SEEK.format(*map(connection.ops.quote_name, names))

    def weights(self, characters: Iterable[str]) -> dict[str, bytes]:
        """Each character's weight."""
        return {character: character.encode() for character in characters}

    def sorts_by_character(self, texts: Iterable[str]) -> bool:
        """Whether each text's weight is that of its characters, one after the other."""
        return True

    def first_from(self, start: str, after: str | None) -> tuple[str, bytes] | None:
        """The first value that begins with `start` or sorts behind it, and its weight.

        `start` sorts behind the value `after`.
        """
        row = _first_row(self.connection, self._seek, [start])
        return (row[0], row[0].encode()) if row and isinstance(row[0], str) else None


class PostgreSQLIndex(TextIndex):
    """The second index that Django makes for a text column, which ignores its collation."""

    FIND = """
        SELECT 'C' FROM pg_index
        WHERE indrelid = to_regclass(quote_ident(%s)) AND indisvalid AND indpred IS NULL
        AND pg_get_indexdef(indexrelid, 1, false) = quote_ident(%s)
        AND pg_get_indexdef(indexrelid) ~ 'btree \\([^,]* (text|varchar)_pattern_ops'
        AND getdatabaseencoding() = 'UTF8'"""
    SEEK = "SELECT {0} FROM {1} WHERE {0} ~>=~ %s ORDER BY {0} USING ~<~ LIMIT 1"


class MySQLIndex(TextIndex):
    """It is sorted by the column's collation, so the database says what a character weighs."""

    is_exact = False
    FIND = """
        SELECT (
            SELECT collation_name FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = %(table)s AND column_name = %(column)s
            AND character_set_name = 'utf8mb4'
        ) FROM information_schema.statistics
        WHERE table_schema = DATABASE() AND table_name = %(table)s AND column_name = %(column)s
        AND seq_in_index = 1 AND sub_part IS NULL AND index_type = 'BTREE'"""
    SEEK = (
        "SELECT {0}, WEIGHT_STRING({0}) FROM {1} "
        "WHERE ({0} >= %s OR {0} >= %s) AND (%s IS NULL OR {0} > %s) ORDER BY {0} LIMIT 1"
    )
    # The weights that have been asked for, by collation.
    _known: ClassVar[dict[str, dict[str, bytes]]] = {}

    def weights(self, characters: Iterable[str]) -> dict[str, bytes]:
        """A letter is put behind each, since a space at the end may weigh nothing."""
        known, wanted = self._known.setdefault(self.collation, {}), list(characters)
        if new := [character for character in wanted if character not in known]:
            letter, *found = self._weigh(["a", *(f"{character}a" for character in new)])
            known.update(zip(new, (weight[: -len(letter)] for weight in found), strict=True))
        return {character: known[character] for character in wanted}

    def sorts_by_character(self, texts: Iterable[str]) -> bool:
        """Not so for "ch" in Czech, or where case and accents only break ties."""
        texts = [f"{text}a" for text in texts]
        each = self.weights({character for text in texts for character in text})
        return self._weigh(texts) == [b"".join(map(each.__getitem__, text)) for text in texts]

    def first_from(self, start: str, after: str | None) -> tuple[str, bytes] | None:
        """Texts are compared as if spaces followed them, so "a<tab>" sorts before "a"."""
        lowest = start + "\t" * MAX_TABS
        return _first_row(self.connection, self._seek, [start, lowest, after, after])  # type: ignore[no-any-return]

    def _weigh(self, texts: list[str]) -> list[bytes]:
        weight = f"WEIGHT_STRING(CONVERT(%s USING utf8mb4) COLLATE {self.collation})"
        found: list[bytes] = []
        for at in range(0, len(texts), WEIGHTS_AT_ONCE):
            some = texts[at : at + WEIGHTS_AT_ONCE]
            found += _first_row(self.connection, f"SELECT {', '.join([weight] * len(some))}", some)
        return found


INDEXES = {"sqlite": TextIndex, "postgresql": PostgreSQLIndex, "mysql": MySQLIndex}


def is_text_column(field: Any) -> bool:
    """Whether a field's text is one column of its table, which a translated one's is not."""
    is_stored = getattr(field, "concrete", False)
    is_text = is_stored and isinstance(stored_field(field), CharField | TextField)
    return is_text and kind_of(field) == "text" and source_fields(field) == [field]


def index_of(field: Any, database: str) -> TextIndex | None:
    """The index that begins with a field's column, if there is one that can be walked."""
    connection = connections[database]
    kind = INDEXES.get(connection.vendor)
    if not (kind and is_text_column(field)):
        return None
    names = {"table": field.model._meta.db_table, "column": field.column}
    row = _first_row(connection, kind.FIND, names if kind is MySQLIndex else [*names.values()])
    return kind(connection, field, row[0]) if row and row[0] else None


def _first_row(connection: Any, sql: str, parameters: Any) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchone()
