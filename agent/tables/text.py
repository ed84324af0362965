"""Compares text without regard to case, width or accents, the same way on every database.

Collations disagree, so none is relied on. The typed text becomes a regular expression that lists,
for each of its characters, everything that folds to it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from anyascii import anyascii
from django.db import connections
from django.db.models import Q
from rapidfuzz import fuzz, process, utils

from agent.tables.text_lookups import FEW, Holds, MatchesPattern, one_of

# A longer text makes a regular expression that MariaDB refuses to compile.
MAX_LENGTH = 120
# Stands for a database's alias where the query engine does the work.
ENGINE = "duckdb"
MAX_QUICK_LENGTH = 10
# The most characters that one stands for, as Ⅷ does.
LONGEST_FOLDING = 4
MAX_NEAREST = 3
MIN_LIKENESS = 70

# Both are written for use between square brackets. The first is accents and invisible marks.
IGNORED = "\u00ad\u0300-\u036f\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff"
SPACES = " \t-\r\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
QUOTES = dict.fromkeys("‘’ʼʻ", "'") | dict.fromkeys("“”", '"')
_MARKS = f"[{IGNORED}]*"
_BASIC_PLANE = 0x10000


class TextTooLong(ValueError):
    """The text to compare with has more than MAX_LENGTH characters."""


def fold(text: str) -> str:
    """The text in lower case, without accents, full-width forms or spare spaces."""
    return " ".join(_fold_characters(text).split())


def equals(expression: Any, text: str, database: str) -> Q:
    """The condition that `expression` folds to the same as `text`."""
    _check_length(text)
    edge = f"[{SPACES}{IGNORED}]*"
    words = f"[{SPACES}]{edge}".join(map(_pattern, fold(text).split()))
    end = f"([{SPACES}]{edge})?$" if words else "$"
    return _behind_quick_test(expression, text, f"^{edge}{words}{end}", database)


def like(expression: Any, pattern: str, database: str) -> Q:
    """SQL's LIKE on folded text. A backslash makes the next `%` or `_` an ordinary character."""
    _check_length(pattern)
    pieces = [""]
    for wildcard, literal in re.findall(r"(%+|_)|((?:\\[%_\\]|[^%_])+)", pattern):
        if wildcard.startswith("%"):
            pieces.append("")
        elif wildcard:
            pieces[-1] += f"[^{IGNORED}]{_MARKS}"
        else:
            pieces[-1] += _pattern(_fold_characters(re.sub(r"\\([%_\\])", r"\1", literal)))
    vendor = _vendor(database)
    # SQLite and MySQL backtrack, so they must keep the first place where a piece fits.
    skip = ".*{}" if vendor in ("postgresql", ENGINE) else "(?>.*?{})"
    middle = "".join(map(skip.format, pieces[1:-1]))
    last = f".*{pieces[-1]}" if len(pieces) > 1 else ""
    end = r"\z" if vendor in ("mysql", ENGINE) else r"\Z"
    regex = f"(?s)^{_MARKS}{pieces[0]}{middle}{last}{end}"
    return _behind_quick_test(expression, pattern, regex, database)


def nearest(text: str, values: Iterable[str]) -> list[str]:
    """The few `values` that most resemble `text`, best first. There may be none."""
    found = process.extract(
        text,
        list(dict.fromkeys(values)),
        scorer=fuzz.WRatio,
        processor=lambda value: utils.default_process(fold(value)),
        score_cutoff=MIN_LIKENESS,
        limit=MAX_NEAREST,
    )
    return [value for value, _score, _index in found]


def simple_foldings() -> dict[str, str]:
    """What each accented Latin letter and each full-width sign folds to, if one character."""
    codes = (*range(0xA0, 0x250), *range(0x1E00, 0x1F00), *range(0xFF01, 0xFF5F))
    return {chr(code): to for code in codes if len(to := _foldings().get(code, "")) == 1}


def may_contain(expression: Any, pieces: Sequence[str], *, unbroken: bool = False) -> Q:
    """A quick test that every value passes whose folded text has a piece's characters in order.

    With `unbroken`, a value in which something else stands between them may fail it.
    """
    units = [_units().findall(piece)[:MAX_QUICK_LENGTH] for piece in pieces]
    runs = [tuple(stored_as(unit[0]) for unit in run) for run in units]
    starts = list(map("".join, units))
    is_plain = all(start.isascii() and start.isalnum() for start in starts)
    plain = [f"%{start if unbroken else '%'.join(start)}%" for start in starts]
    return Q(Holds(expression, runs, plain if is_plain else ()))


def may_have_letters(expression: Any, text: str) -> Q:
    """As `may_contain`, for a text's letters. Empty if that would take a regular expression."""
    letters = "".join(filter(str.isalnum, fold(text)))
    if letters.isascii():
        return may_contain(expression, [letters]) if letters else Q()
    rarest = min(letters, key=lambda letter: len(stored_as(letter)))
    return may_contain(expression, [rarest]) if len(stored_as(rarest)) <= FEW else Q()


@lru_cache(maxsize=4096)
def stored_as(character: str) -> frozenset[str]:
    """The stored characters in which a folded character can hide, or with which it can begin."""
    runs = (run for run in _runs() if character in run)
    base = unicodedata.normalize("NFD", character)[0]
    return forms_of(base).union(*map(forms_of, (character, *runs)))


def forms_of(folded: str) -> frozenset[str]:
    """The characters that fold to this one, or to this run of them."""
    return frozenset(_forms().get(folded, "") + (folded if len(folded) == 1 else ""))


@cache
def blanks(signs: str = "") -> frozenset[str]:
    """The characters that fold to nothing, to a space, or to one of `signs`."""
    spaces = filter(str.isspace, map(chr, range(_BASIC_PLANE)))
    return forms_of("").union(*map(forms_of, (*spaces, *signs)))


def _behind_quick_test(expression: Any, literal: str, pattern: str, database: str) -> Q:
    """On SQLite a regular expression is so slow that few rows should reach it."""
    letters = "".join(filter(str.isalnum, fold(literal)))
    is_worth_it = letters and _vendor(database) == "sqlite"
    quick = may_contain(expression, [letters]) if is_worth_it else Q()
    return quick & Q(MatchesPattern(expression, pattern))


def _vendor(database: str) -> str:
    return ENGINE if database == ENGINE else connections[database].vendor


def _check_length(text: str) -> None:
    if max(len(text), len(fold(text))) > MAX_LENGTH:
        raise TextTooLong(f"Text can be compared with at most {MAX_LENGTH} characters.")


def _fold_characters(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_foldings()))


def _pattern(folded: str) -> str:
    """Matches whatever folds to `folded`."""
    return "".join(f"(?:{'|'.join(_ways(unit))})" for unit in _units().findall(folded))


def _ways(unit: str) -> Iterator[str]:
    """How a unit may be stored: "ss" as two letters or as ß, and 한 whole or in its parts."""
    if unit.isspace():
        yield f"[{SPACES}]{_MARKS}"
        return
    if len(unit) == 1 and (parts := unicodedata.normalize("NFD", unit)) != unit:
        yield "".join(one_of(forms_of(part)) for part in parts) + _MARKS
    if len(unit) > 1:
        yield _pattern(unit[0]) + _pattern(unit[1:])
    yield one_of(forms_of(unit)) + _MARKS


@cache
def _units() -> re.Pattern[str]:
    """Splits folded text into characters, and the runs that one character can stand for."""
    return re.compile("|".join([*map(re.escape, _runs()), "."]), re.DOTALL)


@cache
def _runs() -> list[str]:
    return sorted((run for run in _forms() if len(run) > 1), key=len, reverse=True)


@cache
def _forms() -> dict[str, str]:
    found: dict[str, str] = defaultdict(str)
    for code, folded in _foldings().items():
        found[folded] += chr(code)
    return dict(found)


@cache
def _foldings() -> dict[int, str]:
    """What each character folds to, if that is not itself."""
    ignored = re.compile(f"[{IGNORED}]")
    table = {}
    for character in map(chr, range(_BASIC_PLANE)):
        if ignored.match(character):
            table[ord(character)] = ""
        elif (folded := _fold_character(character, ignored)) != character:
            table[ord(character)] = folded
    return table


def _fold_character(character: str, ignored: re.Pattern[str]) -> str:
    plain = unicodedata.normalize("NFKD", character)
    if plain == character and not (character.islower() or character.isupper()):
        return QUOTES.get(character, character)
    plain = ignored.sub("", unicodedata.normalize("NFKD", plain.casefold()))
    # Letters such as ø, ł and æ have no accent to take off.
    plain = "".join(
        anyascii(c).lower() if c < "\u0250" and c.isalpha() else QUOTES.get(c, c) for c in plain
    )
    plain = unicodedata.normalize("NFC", plain)
    is_ligature = plain.isalpha() and unicodedata.category(character) in ("Ll", "Lu", "Lt", "Nl")
    return plain if len(plain) == 1 or is_ligature else character
