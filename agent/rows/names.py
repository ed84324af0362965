"""Conditions that match a name as people type it, on any table, with no extra column.

Each is a regular expression behind a cheap test of single characters, because SQLite evaluates
regular expressions in Python, row by row.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache, reduce
from operator import or_

from django.db.models import Q
from django.db.models.functions import Left, Right
from django.db.models.lookups import In
from opencc import OpenCC

SPACES = " \t\r\n\u00a0\u3000"
GAP = f"[{SPACES}]*"
FULL_WIDTH_OFFSET = 0xFEE0
MAX_SYLLABLES = 6
MAX_READINGS = 4

# For each position in a name, the characters that may stand there.
Spelling = list[frozenset[str]]


def fold(text: str) -> str:
    """Text without the differences that never matter: width, case, spaces and invisible marks."""
    letters = unicodedata.normalize("NFKC", text).lower()
    return "".join(c for c in letters if not c.isspace() and unicodedata.category(c) != "Cf")


def exactly(path: str, query: str) -> Q:
    # Some characters, such as Ⅲ, fold to several; the plain comparison finds those.
    return Q(**{path: query.strip()}) | _whole(path, [_forms(c) for c in fold(query)])


def containing(path: str, query: str) -> Q:
    return _part(path, [_forms(c) for c in fold(query)])


def loosely(path: str, query: str) -> Q:
    """Part of a name in either Chinese script, or a whole name in pinyin."""
    folded = fold(query)
    scripts = [folded, *(converter.convert(folded) for converter in _converters())]
    same_length = (script for script in scripts if len(script) == len(folded))
    spelling = [
        frozenset[str]().union(*map(_forms, column)) for column in zip(*same_length, strict=True)
    ]
    readings = _readings(folded.replace("'", "").replace("ü", "v")) if _is_latin(folded) else []
    return reduce(or_, (_whole(path, reading) for reading in readings), _part(path, spelling))


def _whole(path: str, spelling: Spelling) -> Q:
    first, last = (sorted(spelling[end].union(SPACES)) for end in (0, -1))
    pattern = f"^{GAP}{_pattern(spelling)}{GAP}$"
    return Q(In(Right(path, 1), last), In(Left(path, 1), first), (f"{path}__regex", pattern))


def _part(path: str, spelling: Spelling) -> Q:
    has_character = [
        reduce(or_, (Q(**{f"{path}__contains": form}) for form in sorted(forms)))
        for forms in dict.fromkeys([spelling[-1], *spelling[:2]])
    ]
    return Q(*has_character, (f"{path}__regex", _pattern(spelling)))


def _pattern(spelling: Spelling) -> str:
    return GAP.join(f"[{''.join(map(re.escape, sorted(forms)))}]" for forms in spelling)


def _forms(character: str) -> frozenset[str]:
    cases = {form for form in (character, character.upper()) if len(form) == 1}
    return frozenset(cases | {chr(ord(c) + FULL_WIDTH_OFFSET) for c in cases if "!" <= c <= "~"})


def _is_latin(folded: str) -> bool:
    return re.fullmatch("[a-zü']+", folded) is not None


def _readings(letters: str, syllables_left: int = MAX_SYLLABLES) -> list[Spelling]:
    """The ways to split `letters` into pinyin, longest syllables first: xian, or xi an."""
    if not letters or not syllables_left:
        return []
    found: list[Spelling] = []
    for length in range(min(len(letters), len("zhuang")), 0, -1):
        if characters := _characters_by_syllable().get(letters[:length]):
            rest = letters[length:]
            tails = _readings(rest, syllables_left - 1) if rest else [[]]
            found += ([characters, *tail] for tail in tails)
    return sorted(found, key=len)[:MAX_READINGS]


@cache
def _converters() -> list[OpenCC]:
    return [OpenCC("t2s"), OpenCC("s2t")]


@cache
def _characters_by_syllable() -> dict[str, frozenset[str]]:
    from pypinyin.contrib.tone_convert import to_normal  # 50 MB, so only once pinyin is typed
    from pypinyin.pinyin_dict import pinyin_dict

    toneless = cache(to_normal)
    table = defaultdict(set)
    for code in range(ord("一"), ord("龥") + 1):
        for reading in pinyin_dict.get(code, "").split(","):
            table[toneless(reading)].add(chr(code))
    return {syllable: frozenset(characters) for syllable, characters in table.items()}
