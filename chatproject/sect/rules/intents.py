"""What a message asks for."""

import re
import unicodedata
from dataclasses import dataclass, field

from chatproject.sect.rules import vocabulary as words

MAX_LENGTH = 200
_TRAITS = words.compiled("|".join(f"(?P<{name}>{one})" for name, one in words.TRAITS.items()))


@dataclass(frozen=True)
class Intent:
    """One request. `who` is a name, a pronoun or a card's position; `slots` has its other parts."""

    kind: str
    who: str = ""
    traits: dict[str, str] = field(default_factory=dict)
    slots: dict[str, str] = field(default_factory=dict)


def understand(message: str) -> list[Intent]:
    """The requests in a message, or none if there is a word in it that the rules cannot place."""
    text = unicodedata.normalize("NFKC", message).replace("’", "'")
    if len(text) > MAX_LENGTH:
        return []
    if whole := _sentence(text):
        is_question = re.fullmatch(words.QUESTION, text, re.I)
        return [_as_look_up(intent) for intent in whole] if is_question else whole
    clauses = [
        part.strip() for part in re.split(words.CLAUSE_BREAK, text, flags=re.I) if part.strip()
    ]
    found = list(map(_sentence, clauses))
    intents = [intent for clause in found for intent in clause]
    for intent in intents:  # "在剑峰", "不是" or "明天再办" would bear on the clause next to it
        if intent.kind in ("narrow", "pick", "all", "agree", "dismiss") or intent.who in clauses:
            return []
    return (
        intents if all(found) and not any(i.traits and "peak" in i.slots for i in intents) else []
    )


def number(word: str) -> int | None:
    """What "第二个", "2" or "last" counts, from 1. The last is 0."""
    if not (found := words.compiled(words.POSITION).fullmatch(word)):
        return None
    numbers = words.NUMBER.split("|")
    return numbers.index(found[1].lower()) % 8 + 1 if found[1].lower() in numbers else 0


def _as_look_up(intent: Intent) -> Intent:
    """“王五调到剑峰？” asks whether it is so, and must not bring up a card."""
    if intent.kind not in ("transfer", "change"):
        return intent
    field = intent.slots.get("field", "peak")
    return Intent("find", intent.who, slots={} if field == "amount" else {"attribute": field})


def _sentence(text: str) -> list[Intent]:
    text = " ".join(re.sub(words.COURTESY, " ", text).split()).strip(" .。!?,")
    text = re.sub("(?<=[一-鿿,]) | (?=[一-鿿,])", "", text)
    for kind, sentence in words.SENTENCES:
        if found := sentence.fullmatch(text):
            slots = {name: value for name, value in found.groupdict().items() if value}
            named = list(_TRAITS.finditer(f"{slots.pop('traits', '')} {slots.pop('more', '')}"))
            traits = {str(t.lastgroup): _meaning("realm", t[0]) for t in named}
            people = re.split(words.NAME_BREAK, slots.pop("who", ""))
            if len(traits) < len(named) or (traits and people[1:]):
                return []  # two peaks, or a peak that may be meant for only one of them
            slots = {name: _meaning(name, word) for name, word in slots.items()}
            return [Intent(kind, who, traits, slots) for who in people]
    return []


def _meaning(slot: str, word: str) -> str:
    slots = ("realm", "status") if slot == "value" else (slot,)
    known = ((value, one) for (name, value), one in words.MEANINGS.items() if name in slots)
    return next((value for value, one in known if words.compiled(one).fullmatch(word)), word)
