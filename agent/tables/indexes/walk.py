"""Finds every stored spelling of a text in an ordinary index, without reading the rest.

It asks for the first value that could be one. From the value that it gets, it works out the next
that could be, and so skips all between. For "ann" it may ask from "A" and get "Abel", then from
"AN" … "An" and get "Andy", and then from "AnN". A million rows take a few dozen such steps.
"""

import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from agent.tables.indexes.text_index import TextIndex
from agent.tables.text import LONGEST_FOLDING, blanks, forms_of

# Past so many steps, reading the table is likely to be as quick.
MAX_STEPS = 500


def stored_spellings(
    index: TextIndex, texts: Collection[str], skipped: str = ""
) -> dict[str, set[str]] | None:
    """For each folded text, the stored values that may fold to it. None if it cannot tell.

    Spaces and the characters in `skipped` count for nothing, on either side. Under a collation
    that takes several values as equal, one of them stands for all.
    """
    nothing = blanks(skipped)
    letters = {
        text: unicodedata.normalize("NFD", "".join(c for c in text if c not in nothing))
        for text in texts
    }
    if not (all(letters.values()) and index.sorts_by_character(letters.values())):
        return None
    walk = _Walk(index, set(letters.values()), nothing)
    found: dict[str, set[str]] = defaultdict(set)
    value, start = None, walk.beyond(b"")[1]
    for _step in range(MAX_STEPS):
        if start is None or not (row := index.first_from(start, value)):
            return {text: found[own] for text, own in letters.items()}
        value, weight = row
        spelt, start = walk.beyond(weight)
        for own in spelt:
            found[own].add(value)
    return None


class _Choice(NamedTuple):
    """Characters that may come next, by their weights, and the letters that they stand for."""

    weights: list[bytes]
    characters: dict[bytes, str]
    lengths: set[int]
    letters: str


class _Walk:
    def __init__(self, index: TextIndex, wanted: set[str], nothing: frozenset[str]) -> None:
        self._index, self._wanted = index, wanted
        self._nothing = self._choice(nothing, "")
        self._choices = lru_cache(maxsize=None)(lambda read: list(self._choices_after(read)))

    def beyond(self, weight: bytes) -> tuple[set[str], str | None]:
        """What a value with this weight spells, and how the next that may spell anything starts."""
        spelt, starts = set(), []
        # For so many bytes of the weight and the letters that they spell: a text that weighs so.
        reached = {(0, ""): ""}
        waiting = list(reached)
        while waiting:
            at, read = place = waiting.pop()
            rest, text = weight[at:], reached[place]
            if not rest and read in self._wanted:
                spelt.add(read)
            for weights, characters, lengths, letters in self._choices(read):
                if (above := bisect_right(weights, rest)) < len(weights):
                    starts.append((weight[:at] + weights[above], text + characters[weights[above]]))
                for own in {rest[:length] for length in lengths} & characters.keys():
                    if (further := (at + len(own), read + letters)) not in reached:
                        reached[further] = text + characters[own]
                        waiting.append(further)
        return spelt, min(starts)[1] if starts else None

    def _choices_after(self, read: str) -> Iterator[_Choice]:
        yield self._nothing
        rests = (text[len(read) :] for text in self._wanted if text.startswith(read))
        # One character may stand for several letters, as ß and 한 do.
        runs = {rest[:size] for rest in rests if rest for size in range(1, LONGEST_FOLDING + 1)}
        for run in runs:
            if forms := forms_of(unicodedata.normalize("NFC", run)):
                yield self._choice(forms, run)

    def _choice(self, characters: frozenset[str], letters: str) -> _Choice:
        by_weight = {weight: own for own, weight in self._index.weights(characters).items()}
        return _Choice(sorted(by_weight), by_weight, set(map(len, by_weight)), letters)
