"""SQL for matching text character by character, whatever the column's collation."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from string import ascii_letters
from typing import Any

from django.db.models import Func, Lookup, TextField

FEW = 3
IDEOGRAPHS = ("\u3400", "\ud7ff")
Run = tuple[frozenset[str], ...]
# Whether a value is all ASCII, and LIKE in any case for such a value.
_PLAIN = {
    "sqlite": ("LENGTH({0}) = LENGTH(CAST({0} AS BLOB))", "{0} LIKE %s"),
    "postgresql": ("CHAR_LENGTH({0}) = OCTET_LENGTH({0})", "LOWER({0}) LIKE %s"),
    "mysql": ("CHAR_LENGTH({0}) = OCTET_LENGTH({0})", "LOWER({0}) LIKE %s"),
}


def one_of(characters: Iterable[str]) -> str:
    """A regular expression for any one of `characters`."""
    escaped = (f"\\{c}" if c.isascii() and not c.isalnum() else c for c in sorted(characters))
    return f"[{''.join(escaped)}]"


class Uncollated(Func):
    """A value as text in which only identical characters are equal."""

    output_field = TextField()
    template = "(%(expressions)s) COLLATE BINARY"

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        """The cast also takes the special rules from citext."""
        return self.as_sql(compiler, connection, template='(%(expressions)s)::text COLLATE "C"')

    def as_mysql(self, compiler: Any, connection: Any) -> Any:
        """The column may have any character set."""
        template = "CONVERT(%(expressions)s USING utf8mb4) COLLATE utf8mb4_bin"
        return self.as_sql(compiler, connection, template=template)


class MatchesPattern(Lookup):
    """A regular expression. Django's own lookup reads bytes on MariaDB."""

    prepare_rhs = False

    def __init__(self, value: Any, pattern: str) -> None:
        super().__init__(Uncollated(value), pattern)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """The condition in the database's own syntax."""
        value, parameters = compiler.compile(self.lhs)
        operator = "~" if connection.vendor == "postgresql" else "REGEXP"
        return f"{value} {operator} %s", (*parameters, self.rhs)

    def as_duckdb(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """The query engine has no collations."""
        value, parameters = compiler.compile(self.lhs.source_expressions[0])
        return f"regexp_matches({value}, %s)", (*parameters, self.rhs)


class Holds(Lookup):
    """A quick test that the value has one of `runs`. It may also pass a value that has none.

    A run is a list of choices: the value has a character of each, in that order. Where the value
    is all ASCII, the lower-case LIKE patterns in `plain` stand in for the runs, if there are any.
    """

    prepare_rhs = False

    def __init__(self, value: Any, runs: Sequence[Run], plain: Sequence[str] = ()) -> None:
        super().__init__(Uncollated(value), (tuple(runs), tuple(plain)))

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """The condition in the database's own syntax."""
        runs, plain = self.rhs
        vendor = connection.vendor
        if len(runs) == len(runs[0]) == 1 and len(runs[0][0]) <= FEW and not plain:
            sql, values = _any("{0} LIKE %s", [f"%{_literal(c)}%" for c in sorted(runs[0][0])])
        elif vendor == "sqlite":  # which hands a regular expression to Python, row by row
            globs = ("*" + "".join(f"{_glob(c, bool(plain))}*" for c in run) for run in runs)
            sql, values = _any("{0} GLOB %s", list(globs))
        else:
            skips = ("".join(f"[^{one_of(c)[1:]}*{one_of(c)}" for c in run) for run in runs)
            sql = "{0} ~ %s" if vendor == "postgresql" else "{0} REGEXP %s"
            values = [f"^({'|'.join(skips)})"]
        if plain:
            is_ascii, like = _PLAIN[vendor]
            likes, patterns = _any(like, plain)
            sql, values = f"CASE WHEN {is_ascii} THEN {likes} ELSE {sql} END", patterns + values
        return _filled(sql, compiler.compile(self.lhs), values)


class MayBegin(Lookup):
    """A quick test that the value begins with no ideograph, and no ASCII letter but `initials`."""

    prepare_rhs = False

    def __init__(self, value: Any, initials: str) -> None:
        super().__init__(Uncollated(value), initials)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """The condition in the database's own syntax."""
        others = [letter for letter in ascii_letters if letter.lower() not in self.rhs]
        if connection.vendor == "sqlite":
            # One bit a letter: twice as quick there as IN. Other characters shift out of range.
            mask = sum(1 << (ord(letter) - 64) for letter in others)
            sql, values = f"(1 << (UNICODE({{0}}) - 64)) & {mask} = 0", []
        else:
            sql, values = f"LEFT({{0}}, 1) NOT IN ({', '.join(['%s'] * len(others))})", others
        sql = f"({sql} AND {{0}} NOT BETWEEN %s AND %s)"
        return _filled(sql, compiler.compile(self.lhs), [*values, *IDEOGRAPHS])


def _any(test: str, values: Sequence[str]) -> tuple[str, list[str]]:
    return f"({' OR '.join([test] * len(values))})", list(values)


def _filled(sql: str, value: tuple[str, Any], values: Sequence[Any]) -> tuple[str, Any]:
    """`sql` with the compiled value for each {0}, and all parameters in their order."""
    own = iter(values)
    marks = re.findall(r"\{0}|%s", sql)
    parameters = (value[1] if mark == "{0}" else [next(own)] for mark in marks)
    return sql.format(value[0]), tuple(chain.from_iterable(parameters))


def _literal(character: str) -> str:
    """For a LIKE without ESCAPE. The databases disagree about backslashes, so any will do."""
    return "_" if character == "\\" else character


@lru_cache(maxsize=1024)
def _glob(characters: frozenset[str], roughly: bool) -> str:
    """One of the characters, of which none may be ] or -. A rough list is shorter to read."""
    spans: list[list[str]] = []
    for character in sorted(characters):
        last = spans[-1][1] if spans else ""
        is_near = last > "\x7f" and (character < IDEOGRAPHS[0] or last > IDEOGRAPHS[1])
        if last and (ord(character) == ord(last) + 1 or (roughly and is_near)):
            spans[-1][1] = character
        else:
            spans.append([character, character])
    # In falling order, so that it does not start with the ^ that would negate it.
    return f"[{''.join(a if a == b else f'{a}-{b}' for a, b in reversed(spans))}]"
