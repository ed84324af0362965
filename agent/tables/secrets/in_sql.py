"""Masks secrets inside the database, before a query can test or cut the text that holds them.

A secret gives way to a stand-in with a keyed digest of the whole text. So equal texts stay equal
and others stay apart, and no count or group changes. `masked` shows *** for a stand-in.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Any

from django.db.models import Case, CharField, F, Func, Q, TextField, Value, When
from django.db.models.lookups import IRegex
from django.utils.crypto import salted_hmac

from agent.tables.field_kinds import stored_field
from agent.tables.secrets.values import (
    ACCESS,
    CLUES,
    DIGEST_LENGTH,
    MASK,
    SECRET_SETTING,
    STAND_IN,
    has_clue,
    naming_fields,
)


def masked_column(field: Any, cell: Callable[[Any], Any] = lambda field: F(field.name)) -> Any:
    """What a query reads for a field. `cell` gives any stored column of the same row."""
    stored = stored_field(field)
    is_text = isinstance(stored, CharField | TextField) and not hasattr(stored, "from_db_value")
    is_free_text = is_text and not (field.choices or field.is_relation)
    shown = MaskedText(cell(field)) if is_free_text else cell(field)
    if not (names := naming_fields(field)):
        return shown
    is_secret = Q(*(IRegex(cell(name), SECRET_SETTING) for name in names), _connector=Q.OR)
    hidden = _WhollyMasked(cell(field)) if is_text else Value(MASK, field)
    return Case(
        When(is_secret, hidden), default=shown, output_field=TextField() if is_text else field
    )


def without_mask(expression: Any) -> Any:
    """The column inside a MaskedText, for a use in which the mask can change nothing."""
    return expression.source_expressions[0] if type(expression) is MaskedText else expression


class MaskedText(Func):
    """A text with a stand-in for whatever `masked` would mask. Most texts stay as they are."""

    output_field = TextField()
    # Only a text that has `sign` and `clue` is searched. PostgreSQL counts repeats only up to 255.
    sign, pattern = "://", "(?i)" + ACCESS.pattern.replace(",500}", ",}")
    clue = "(?i)" + "|".join(CLUES).replace("{0,750}", "*")

    @classmethod
    def of(cls, text: str) -> str:
        """What the database makes of a text, such as one that a column is compared with."""
        return _replace(cls.pattern, _key(), text) if cls.sign in text else text

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        """The SQL for MySQL and MariaDB."""
        digest = f"SHA2(CONCAT('{_key()}', CONVERT({{0}} USING utf8mb4)), 256)"
        stand_in = f"CONCAT('{STAND_IN}', LEFT({digest}, {DIGEST_LENGTH}))"
        may_have = f"INSTR({{0}}, '{self.sign}') AND {{0}} REGEXP {{2}}"
        sql = f"IF({may_have}, REGEXP_REPLACE({{0}}, {{1}}, {stand_in}), {{0}})"
        # Without a length the result is a LONGTEXT, which is grouped and sorted on disk.
        field = getattr(self.source_expressions[0], "target", None)
        if isinstance(field, CharField) and field.max_length and field.model._meta.managed:
            sql = f"LEFT({sql}, {2 * field.max_length + 4 * DIGEST_LENGTH})"
        return self._filled(compiler, sql)

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        """Some collations allow no search. With no parameter, it can be a key of GROUP BY."""
        text = '{0}::text COLLATE "C"'
        digest = f"ENCODE(SHA256(CONVERT_TO('{_key()}' || {{0}}::text, 'UTF8')), 'hex')"
        stand_in = f"'{STAND_IN}' || LEFT({digest}, {DIGEST_LENGTH})"
        masked = f"REGEXP_REPLACE({text}, {{1}}, {stand_in}, 'g')"
        may_have = f"STRPOS({text}, '{self.sign}') > 0 AND {text} ~ {{2}}"
        sql = f"(CASE WHEN {may_have} THEN {masked} ELSE {text} END)"
        return self._filled(compiler, f'({sql} COLLATE "default")', inline=True)

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        """SQLite hands the few texts that have the sign to Python."""
        connection.ensure_connection()
        if getattr(connection, "_chat_masks_on", None) is not connection.connection:
            connection.connection.create_function("chat_mask", 3, _replace, deterministic=True)
            connection._chat_masks_on = connection.connection
        masked = f"chat_mask({{1}}, '{_key()}', {{0}})"
        sql = f"(CASE WHEN INSTR({{0}}, '{self.sign}') THEN {masked} ELSE {{0}} END)"
        return self._filled(compiler, sql)

    def _filled(self, compiler: Any, sql: str, inline: bool = False) -> tuple[str, tuple[Any, ...]]:
        """`sql` with the text for each {0}, `pattern` for {1} and `clue` for {2}."""
        text, own = compiler.compile(self.source_expressions[0])
        given = {"{0}": own} | ({} if inline else {"{1}": [self.pattern], "{2}": [self.clue]})
        marks = re.findall(r"\{[012]}", sql)
        patterns = (f"$mask${p}$mask$" if inline else "%s" for p in (self.pattern, self.clue))
        parameters = (value for mark in marks for value in given.get(mark, ()))
        return sql.format(f"({text})", *patterns), tuple(parameters)


class _WhollyMasked(MaskedText):
    sign, clue, pattern = "", "^", "(?s).+"


def _key() -> str:
    """Without it, a weak password could be found from its digest."""
    return salted_hmac(__name__, "", algorithm="sha256").hexdigest()[:20]


def _replace(pattern: str, key: str, text: object) -> str:
    if pattern == MaskedText.pattern and not has_clue(str(text)):
        return str(text)
    digest = hashlib.sha256(f"{key}{text}".encode(errors="replace")).hexdigest()
    return re.sub(pattern, STAND_IN + digest[:DIGEST_LENGTH], str(text))
