"""The choices and the rows' names that stand in a question, and the columns that can hold them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import Q
from pydantic_ai import ToolFailed

from agent.tables.field_kinds import kind_of
from agent.tables.hints.wording import CHINESE, SYNONYMS, term
from agent.tables.query.time_limit import time_limit
from agent.tables.views import Member, View

MAX_TABLES_SEARCHED = 5
SECONDS = 0.5
MAX_CHOICES = 50
MAX_NAMES = 20
MAX_NAME_CHARACTERS = 6
MAX_NAME_WORDS = 4
_WORD = re.compile(r"[^\W一-鿿]+(?:[-'’](?!s\b)[^\W一-鿿]+)*")
Span = tuple[int, int]
# The names that a question has of each table so far searched, each with its column.
Names = dict[View, list[tuple[str, str]]]


@dataclass
class Mention:
    """Some words of the question. `values` has what they stand for, by each column's path."""

    words: str
    values: dict[str, str]

    @property
    def path(self) -> str | None:
        """The nearest of those columns, unless two are as near."""
        own = [path for path in self.values if "." not in path] or list(self.values)
        return own[0] if len(own) == 1 else None


def mentions_in(question: str, view: View, names: Names) -> list[Mention]:
    """In the question's order. Of two that overlap, the longer counts.

    A table's or a column's title is a mention with no values.
    """
    found: dict[Span, dict[str, str]] = defaultdict(dict)
    for path, value, pattern in _sought(question, view, names):
        for match in pattern.finditer(question):
            found[match.span()] |= {path: value} if path else {}
    kept: list[Span] = []
    for start, end in sorted(found, key=lambda span: span[0] - span[1]):
        if all(end <= other_start or other_end <= start for other_start, other_end in kept):
            kept.append((start, end))
    return [Mention(question[start:end], found[start, end]) for start, end in sorted(kept)]


def pointers(view: View) -> Iterator[tuple[Member, View]]:
    """The relations that lead to one row of a table, each with where it leads."""
    for member in view.members.values():
        if member.is_relation and not member.many and (target := view.follow(member)).table:
            yield member, target


def _sought(question: str, view: View, names: Names) -> Iterator[tuple[str, str, re.Pattern[str]]]:
    """Each path with a value that it can hold, and what matches the words for that value."""
    views = [("", view), *((f"{member.name}.", target) for member, target in pointers(view))]
    ways: dict[View, list[str]] = defaultdict(list, {view: [""]})
    for prefix, near in views:
        yield "", "", term(near.title)
        for member in near.members.values():
            yield "", "", term(member.title)
            for label, pattern in _choices(member):
                yield prefix + member.name, label, pattern
        for member, target in pointers(near):
            ways[target].append(prefix + member.name)
    for target, paths in list(ways.items())[:MAX_TABLES_SEARCHED]:
        if target not in names:
            names[target] = _names_in(question, target)
        for column, name in names[target]:
            yield from ((path or column, name, term(name)) for path in paths)


def _choices(member: Member) -> Iterator[tuple[str, re.Pattern[str]]]:
    choices = [] if member.is_relation else member.field.flatchoices[:MAX_CHOICES]
    labels = [str(label) for _key, label in choices]
    for label in labels:
        if CHINESE.fullmatch(label) and len(label) > 1:
            # Chinese shortens a word to its first two characters.
            is_alone = sum(other.startswith(label[:2]) for other in labels) == 1
            yield label, re.compile(f"{label}|{label[:2]}" if is_alone else label)
        elif len(label) > 2 and not label.isdigit():
            yield label, term(label)
        yield from ((label, words) for words in SYNONYMS if words.fullmatch(label))


def _names_in(question: str, view: View) -> list[tuple[str, str]]:
    """It takes one query, which an index on the names can serve."""
    columns = [
        name
        for name, member in view.members.items()
        if view.is_name(name) and not member.is_relation and kind_of(member.field) == "text"
    ]
    if not columns or not (pieces := _pieces(question)):
        return []
    either = reduce(or_, (Q(**{f"{column}__in": pieces}) for column in columns))
    rows = view.rows.filter(either).order_by().values(*columns).distinct()
    with suppress(ToolFailed), time_limit(view.rows.db, SECONDS):
        return [pair for row in rows[:MAX_NAMES] for pair in row.items() if pair[1] in pieces]
    return []


def _pieces(question: str) -> set[str]:
    """Every stretch of the question that could be a name."""
    pieces = {
        run[start : start + length]
        for run in CHINESE.findall(question)
        for length in range(2, MAX_NAME_CHARACTERS + 1)
        for start in range(len(run) - length + 1)
    }
    words = _WORD.findall(question)
    pieces |= {word for word in words if len(word) > 1 and not word.isdigit()}
    for length in range(2, MAX_NAME_WORDS + 1):
        phrases = [" ".join(words[at : at + length]) for at in range(len(words) - length + 1)]
        pieces |= {*phrases, *map(str.title, phrases)}
    return pieces
