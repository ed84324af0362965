"""What a message asks for."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

from chatproject.sect.rules import vocabulary as words

MAX_LENGTH = 300
TOOLS = {
    "find": "find_cultivator",
    "list": "list_cultivator",
    "narrow": "list_cultivator",  # a bare "剑峰那个", unless it answers cards
    "count": "count_cultivator",
    "transfer": "transfer_cultivator",
    "library": "search_library",
    "research": "dispatch_sub_agent",
}


@dataclass(frozen=True)
class Intent:
    """`kind` is a key of TOOLS, or pick, continue, dismiss or agree. No `subject` means "him"."""

    kind: str
    subject: str = ""
    filters: dict[str, str] = field(default_factory=dict)
    attribute: str | None = None
    group_by: str | None = None
    peak: str = ""
    position: int | None = None


def understand(message: str) -> list[Intent]:
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", message)).strip(" \n.。!?")
    if len(text) > MAX_LENGTH:
        return []
    for kind, pattern in {
        "continue": words.CONTINUE,
        "dismiss": words.DISMISS,
        "agree": words.AGREE,
    }.items():
        if pattern.fullmatch(text):
            return [Intent(kind)]
    if position := words.POSITION.fullmatch(_core(text)):
        return [Intent("pick", position=_position(position["at"].lower()))]
    if words.TOO_SUBTLE.search(words.YES_NO.sub("", text)):
        return []
    # In "剑峰，有多少人" the comma parts nothing.
    clauses = words.CLAUSE_BREAK.split(re.sub(r"(?<=[峰堂期]),(?=[一总共都]*有)", "", text))
    return [intent for clause in clauses for intent in _clause(clause.strip())]


def _position(word: str) -> int:
    for series in ("12345678", words.ORDINALS, words.ENGLISH_ORDINALS):
        if word in list(series):
            return series.index(word)
    return -1


def _clause(text: str) -> list[Intent]:
    for pattern in words.TRANSFER:
        if (move := pattern.search(text)) and (people := _people(move["who"], "transfer")):
            return [replace(person, peak=_core(move["peak"])) for person in people]
    if words.RESEARCH.search(text):
        subject = _core(words.RESEARCH.sub(" ", text))
        return [Intent("research", subject)] if subject else []
    if words.LIBRARY.search(text):
        return [Intent("library", _core(words.LIST.sub(" ", words.LIBRARY.sub(" ", text))))]
    if title := words.LIBRARY_TITLES.search(text):
        return [Intent("library", title[0])]
    group_by = next((name for name, word in words.GROUPS.items() if word.search(text)), None)
    if group_by:
        text = words.GROUPS[group_by].sub(" ", text)
    for kind, word in (("count", words.COUNT), ("list", words.LIST)):
        if word.search(text) or group_by:
            rest = re.sub("(?<= )[个位名]", "", words.COUNT.sub(" ", words.LIST.sub(" ", text)))
            filters, name = _qualifiers(rest)
            if name and not (words.NAMED.search(text) and _is_name(name)):
                return []  # a count that ignored those words would be wrong
            filters |= {"name": name} if name else {}
            return [Intent(kind, filters=filters, group_by=group_by)]
    return _lookup(text)


def _is_name(text: str) -> bool:
    return bool(words.NAME.fullmatch(text)) and len(text) > 1 and not re.search("[峰堂姓]", text)


def _lookup(text: str) -> list[Intent]:
    if words.YES_NO.search(text):  # the whole record answers it, either way
        people = _people(words.YES_NO.sub(" ", text), "find")
        return [replace(p, filters={}) for p in people if not p.subject or _is_name(p.subject)]
    attribute = next((name for name, word in words.ATTRIBUTES.items() if word.search(text)), None)
    rest = words.ATTRIBUTES[attribute].sub(" ", text) if attribute else text
    people = [replace(person, attribute=attribute) for person in _people(rest, "find")]
    filters, name = _qualifiers(rest)
    if filters and not name:
        return [Intent("list" if words.LOOKUP.search(text) else "narrow", filters=filters)]
    if attribute and not name:
        return [Intent("find", attribute=attribute)]
    if attribute or words.LOOKUP.search(text):
        is_sentence = any(len(re.findall("[a-z]+", p.subject, re.I)) > 3 for p in people)
        return [] if is_sentence or words.SMALL_TALK.search(name) else people
    is_bare_name = all(not p.subject or words.NAME.fullmatch(p.subject) for p in people)
    return people if is_bare_name and not words.SMALL_TALK.search(text) else []


def _people(text: str, kind: str) -> list[Intent]:
    people = []
    for part in words.NAME_BREAK.split(words.FILLER_BEFORE.sub("", text)):
        filters, name = _qualifiers(part)
        if position := words.POSITION.fullmatch(name):
            people.append(Intent(kind, position=_position(position["at"].lower())))
        elif name:
            people.append(Intent(kind, "" if words.PRONOUN.fullmatch(name) else name, filters))
    return people


def _qualifiers(text: str) -> tuple[dict[str, str], str]:
    """The peak and realm that `text` mentions, and what is left of it."""
    filters = {}
    for field_name, word in words.TRAITS.items():
        if found := word.search(text):
            filters[field_name], text = found[0], text.replace(found[0], " ", 1)
    for realm, word in words.REALMS.items():
        if "realm" not in filters and word.search(text):
            filters["realm"], text = realm, word.sub(" ", text)
    if peak := words.ENGLISH_PEAK.search(text):
        filters["peak__english_name"], text = peak[0], text.replace(peak[0], " ", 1)
    text = _core(text)
    if peak := words.CHINESE_PEAK.search(text):
        filters["peak"], text = _core(peak[0]), text.replace(peak[0], " ", 1)
    return filters, _core(text)


def _core(text: str) -> str:
    """`text` without the polite and grammatical words around it."""
    text = words.FILLER_BEFORE.sub("", " ".join(words.ENGLISH_FILLER.sub(" ", text).split()))
    while (shorter := words.FILLER_AFTER.sub("", text)) != text:
        text = shorter
    return text
