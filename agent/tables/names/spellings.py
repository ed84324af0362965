"""The ways in which a typed name may be stored: as it is, in the other script, or by its sound."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, islice, product

from opencc import OpenCC

from agent.tables.text import fold

MAX_SYLLABLES = 6
MAX_READINGS = 4
# Punctuation that never tells two names apart. That of C++, C# or 100% does.
SEPARATORS = ' -‐‑‒–—−_.,;:!?/\\|"()[]<>·•‧・。、《》「」『』【】'
APOSTROPHES = "'`´"
# These count as separators in front of a number, as in #100123 or +86.
NUMBER_SIGNS = "#+№"
PUNCTUATION = SEPARATORS + APOSTROPHES + NUMBER_SIGNS
UNSPACED = re.compile("[\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]")

_BREAK = re.compile(f"[{re.escape(SEPARATORS)}]+|[{NUMBER_SIGNS}](?=[ (]?\\d)")
_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")
_UMLAUT = re.compile("(?<=[ln])u\u0308")


def words_of(text: str) -> list[str]:
    """The folded words of a name, without its punctuation."""
    return _BREAK.sub(" ", _APOSTROPHE.sub("", fold(text))).split()


@dataclass
class Spelling:
    """A name as words, each a list of letters, characters or syllables.

    `variants` has the stored characters that stand for each of those. Without it they stand
    for themselves.
    """

    words: list[list[str]]
    variants: dict[str, frozenset[str]] = field(default_factory=dict)

    @cached_property
    def text(self) -> list[str]:
        """Its words, as `read` gives those of a stored name that it spells."""
        joined = ["".join(word) for word in self.words]
        return self.read(joined)

    @cached_property
    def cuts(self) -> set[int]:
        """After how many letters one field may end and the next begin. Chinese needs no space."""
        units = [unit for word in self.words for unit in word]
        ends = zip(units, accumulate(map(len, units)), strict=True)
        unspaced = {end for unit, end in ends if unit in self.variants or UNSPACED.match(unit)}
        return unspaced.union(accumulate(map(len, self.text)))

    def read(self, stored: list[str]) -> list[str]:
        """The words of a stored name, with each variant replaced by what it stands for."""
        return [word.translate(self._table) for word in stored] if self.variants else stored

    @cached_property
    def _table(self) -> dict[int, str]:
        # The narrowest wins: in "lv lu", 吕 is the "lv".
        widest_first = sorted(self.variants.items(), key=lambda item: -len(item[1]))
        return {ord(c): unit for unit, found in widest_first for c in found}


def as_typed(text: str) -> Spelling:
    """The name itself."""
    return Spelling([list(word) for word in words_of(text)])


def in_either_script(text: str) -> Spelling:
    """The name with each Chinese character simplified or traditional."""
    words = words_of(text)
    variants = {c: {c} for c in UNSPACED.findall("".join(words))}
    for converter in _converters() if variants else []:
        # A character may convert differently alone and within its word.
        for piece in (*words, *variants):
            for typed, converted in zip(piece, converter.convert(piece), strict=False):
                variants.get(typed, set()).add(converted)
    return Spelling(list(map(list, words)), {c: frozenset(v) for c, v in variants.items()})


def by_sound(text: str) -> list[Spelling]:
    """The Chinese names that sound like `text`, which is pinyin or characters."""
    words = words_of(_UMLAUT.sub("v", unicodedata.normalize("NFD", text.lower())))
    letters = "".join(words)
    if re.fullmatch("[a-z][a-z1-4]*", letters):
        characters = _typed_characters()
        choices = [_syllables(re.sub("(?<=[a-z])[1-4]", "", w), MAX_SYLLABLES) for w in words]
    elif re.fullmatch(f"[一-龥]{{2,{MAX_SYLLABLES}}}", letters):
        characters = _characters()
        choices = [[list(sound) for sound in product(*map(_sounds, word))] for word in words]
    else:
        return []
    readings = islice(product(*choices), MAX_READINGS)
    return [
        Spelling(list(reading), {sound: characters[sound] for w in reading for sound in w})
        for reading in readings
        if sum(map(len, reading)) <= MAX_SYLLABLES
    ]


def _syllables(letters: str, at_most: int) -> list[list[str]]:
    """The ways to split `letters` into pinyin, the fewest syllables first: xian, or xi an."""

    def splits(rest: str, left: int) -> Iterator[list[str]]:
        if not rest:
            yield []
        for length in range(min(len(rest), len("zhuang")) if left else 0, 0, -1):
            if rest[:length] in _typed_characters():
                yield from ([rest[:length], *tail] for tail in splits(rest[length:], left - 1))

    return sorted(splits(letters, at_most), key=len)[:MAX_READINGS]


def _sounds(character: str) -> list[str]:
    return [sound for sound, found in _characters().items() if character in found]


@cache
def _converters() -> list[OpenCC]:
    return [OpenCC("t2s"), OpenCC("s2t")]


@cache
def _typed_characters() -> dict[str, frozenset[str]]:
    """As `_characters`, where ü may also be typed as u, or as yu, as in passports."""
    table = dict(_characters())
    for sound, found in _characters().items():
        for typed in (sound.replace("v", "u"), sound.replace("v", "yu")):
            table[typed] = table.get(typed, frozenset()) | found
    return table


@cache
def _characters() -> dict[str, frozenset[str]]:
    """The Chinese characters that each toneless syllable can be."""
    from pypinyin.contrib.tone_convert import to_normal  # 50 MB, so only once it is needed
    from pypinyin.pinyin_dict import pinyin_dict

    toneless = cache(to_normal)
    table = defaultdict(set)
    for code in range(ord("一"), ord("龥") + 1):
        for reading in pinyin_dict.get(code, "").split(","):
            table[toneless(reading)].add(chr(code))
    # Without the hums, such as "ng", which no name has.
    return {key: frozenset(found) for key, found in table.items() if re.search("[aeiouv]", key)}
