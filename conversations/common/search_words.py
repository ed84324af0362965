"""Search that ignores letter case, character width and Chinese script, on every database alike."""

import re
import unicodedata
from functools import cache

from django.db.models import Q
from django.utils.text import smart_split
from opencc import OpenCC

# Each word costs a pass over the messages.
MAX_WORDS = 6
MAX_WORD_LENGTH = 200
FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}


class Word:
    """One word or quoted phrase of a search, in all the ways in which it may be written."""

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.plain = unicodedata.normalize("NFKC", typed)
        # As typed, too: a character such as … or Ⅲ normalizes to several.
        self._pattern = "|".join(dict.fromkeys(map(_pattern, [self.plain, typed])))
        self._has_one_spelling = self._pattern == re.escape(typed)

    def within(self, *paths: str) -> Q:
        """The condition that any of these text fields contains the word."""
        lookup, value = (
            ("contains", self.typed) if self._has_one_spelling else ("regex", self._pattern)
        )
        return Q(*((f"{path}__{lookup}", value) for path in paths), _connector=Q.OR)


@cache
def _script_converters() -> list[OpenCC]:
    return [OpenCC("t2s"), OpenCC("s2t")]


def _pattern(text: str) -> str:
    # Whole words too, because the other script's character can depend on its neighbours.
    scripts = [text, *(converter.convert(text) for converter in _script_converters())]
    aligned = zip(*(script for script in scripts if len(script) == len(text)), strict=True)
    return "".join(map(_any_form, aligned))


def _any_form(characters: tuple[str, ...]) -> str:
    cases = {case for c in characters for case in (c, c.lower(), c.upper()) if len(case) == 1}
    forms = sorted(cases | {case.translate(FULL_WIDTH) for case in cases})
    # Not a character class: MariaDB matches byte by byte.
    return f"(?:{'|'.join(map(re.escape, forms))})" if len(forms) > 1 else re.escape(forms[0])


def words(query: str) -> list[Word]:
    """Spaces separate words, except between quotation marks."""
    parts = smart_split(query.replace("“", '"').replace("”", '"'))
    unquoted = (part[1:-1] if re.fullmatch('".+"', part) else part for part in parts)
    return [Word(part[:MAX_WORD_LENGTH]) for part in dict.fromkeys(unquoted)][:MAX_WORDS]
