"""Finds the closest texts by the cosine of their TF-IDF vectors.

The terms are runs of characters, which need no dictionary, stemmer or list of stop words: four
letters within a word or, in scripts without spaces, single characters and their pairs.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Sequence

from agent.tables.names.spellings import UNSPACED
from agent.tables.text import fold

LETTERS = 4
# Below this, texts have little more in common than any two questions do.
MIN_COSINE = 0.15
_WORDS = re.compile(rf"((?:(?=\w){UNSPACED.pattern})+)|((?:(?!{UNSPACED.pattern})\w)+)")


def terms_of(text: str) -> set[str]:
    """The runs of characters in a text, whatever its case, width or accents."""
    terms: set[str] = set()
    for unspaced, word in _WORDS.findall(fold(text)):
        terms.update(unspaced, _runs(unspaced, 2) if unspaced else _runs(f" {word} ", LETTERS))
    return terms


def _runs(text: str, length: int) -> list[str]:
    return [text[at : at + length] for at in range(max(len(text) - length, 0) + 1)]


class Index:
    """Some texts, ready to be ranked."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        terms = list(map(terms_of, texts))
        self._places: dict[str, list[int]] = {}
        for place, own in enumerate(terms):
            for term in own:
                self._places.setdefault(term, []).append(place)
        self._lengths = list(map(self._length, terms))

    def closest(self, text: str, count: int) -> list[int]:
        """The places of up to `count` texts that resemble this one, the closest first."""
        terms = terms_of(text)
        products: dict[int, float] = defaultdict(float)
        for term in sorted(terms & self._places.keys()):
            weight = self._squared_weight(term)
            for place in self._places[term]:
                products[place] += weight
        least = MIN_COSINE * self._length(terms)
        scores = ((product / self._lengths[place], place) for place, product in products.items())
        return [place for score, place in heapq.nlargest(count, scores) if score >= least]

    def _squared_weight(self, term: str) -> float:
        return (1 + math.log((1 + self._size) / (1 + len(self._places.get(term, ()))))) ** 2

    def _length(self, terms: set[str]) -> float:
        return math.sqrt(math.fsum(map(self._squared_weight, terms)))
