"""Masks the secrets in addresses inside the database, before a query can test or cut the text."""

import re
from functools import partial
from typing import Any

from django.db.models import CharField, Func, TextField

from agent.admin.addresses import ACCESS

# It still looks like a login, so a result shows *** for it, and a change refuses to copy it.
STAND_IN = "*:*"
# PostgreSQL counts repeats only up to 255.
PATTERN = "(?i)" + re.sub(r",500\}", ",}", ACCESS.pattern)


class MaskedText(Func):
    """A text column with STAND_IN for whatever `without_access` would mask."""

    output_field = TextField()

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        """The SQL for MySQL and MariaDB."""
        sql = "IF(INSTR({0}, '://'), REGEXP_REPLACE({0}, {pattern}, '{stand_in}'), {0})"
        # Without a length the result is a LONGTEXT, which is grouped and sorted on disk.
        field = getattr(self.source_expressions[0], "target", None)
        if isinstance(field, CharField) and field.max_length and field.model._meta.managed:
            sql = f"LEFT({sql}, {2 * field.max_length})"  # masking never doubles a text
        return self._filled(compiler, sql)

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        """Some collations allow no search."""
        text = '{0}::text COLLATE "C"'
        masked = f"REGEXP_REPLACE({text}, {{pattern}}, '{{stand_in}}', 'g')"
        sql = f"(CASE WHEN STRPOS({text}, '://') > 0 THEN {masked} ELSE {text} END)"
        return self._filled(compiler, f'({sql} COLLATE "default")')

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        """SQLite hands the few texts that have an address to Python."""
        connection.ensure_connection()
        if getattr(connection, "_chat_masks_on", None) is not connection.connection:
            replace = partial(ACCESS.sub, STAND_IN)
            connection.connection.create_function("chat_mask", 1, replace, deterministic=True)
            connection._chat_masks_on = connection.connection
        return self._filled(
            compiler, "(CASE WHEN INSTR({0}, '://') THEN chat_mask({0}) ELSE {0} END)"
        )

    def _filled(self, compiler: Any, sql: str) -> tuple[str, tuple[Any, ...]]:
        column, own = compiler.compile(self.source_expressions[0])
        marks = re.findall(r"\{0}|\{pattern}", sql)
        parameters = (value for mark in marks for value in (own if mark == "{0}" else [PATTERN]))
        return sql.format(f"({column})", pattern="%s", stand_in=STAND_IN), tuple(parameters)
