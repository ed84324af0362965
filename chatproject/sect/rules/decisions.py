"""From intents to tool calls."""

from typing import Any

from django.utils.translation import gettext as _

from chatproject.sect.rules.intents import TOOLS, Intent
from chatproject.sect.rules.memory import Memory
from chatproject.sect.sample import PEAKS

Call = tuple[str, dict[str, Any]]


class CannotDecide(Exception):
    """Its message is the reply."""


def decide(intents: list[Intent], memory: Memory, tools: set[str]) -> list[Call]:
    if len(intents) == 1 and (calls := _reply_to_cards(intents[0], memory)):
        return calls
    if not intents or any(intent.kind not in TOOLS for intent in intents):
        raise CannotDecide(_("All right.") if intents == [Intent("dismiss")] else abilities())
    if any(TOOLS[intent.kind] not in tools for intent in intents):
        raise CannotDecide(_("You do not have permission to do that."))
    return [(TOOLS[intent.kind], _arguments(intent, memory)) for intent in intents]


def abilities() -> str:
    return _(
        "I am a small rule-based model, and understand requests like these:\n\n"
        "- Look up 张三\n- What is his spirit root?\n- Who is on Sword Peak?\n"
        "- How many cultivators are on each peak?\n- Transfer 王五 to Sword Peak\n"
        "- Search the library for 御剑\n- Research Sword Peak"
    )


def filters(values: dict[str, str]) -> dict[str, Any]:
    conditions = [{"field": field, "value": value} for field, value in values.items()]
    return {"filters": conditions} if conditions else {}


def _arguments(intent: Intent, memory: Memory) -> dict[str, Any]:
    match intent.kind:
        case "find":
            return {"query": _who(intent, memory)} | filters(intent.filters)
        case "transfer":
            return {"cultivator": _who(intent, memory), "peak": intent.peak}
        case "library":
            return {"query": intent.subject}
        case "research":
            return {"agent_type": "research", "task": intent.subject}
    return filters(intent.filters) | ({"group_by": intent.group_by} if intent.group_by else {})


def _who(intent: Intent, memory: Memory) -> str:
    if intent.subject:
        return intent.subject
    if intent.position is not None:
        for card in list(memory.offered()[0])[intent.position :]:
            return card
    elif memory.last_cultivator:
        return memory.last_cultivator
    raise CannotDecide(_("Who do you mean? Please give a name."))


def _reply_to_cards(intent: Intent, memory: Memory) -> list[Call]:
    """The waiting calls again, if the message answers their cards."""
    waiting = [(call.tool_name, call.args_as_dict()) for call in memory.not_run()]
    cards, is_complete = memory.offered()
    if waiting and intent.kind == "agree" and len(cards) != 1:
        return waiting  # words approve nothing, so the card comes again
    if not cards:
        return []
    (tool, arguments), others = waiting[0], waiting[1:]
    ids = list(cards)
    if intent.kind == "pick" and intent.position is not None:
        ids = ids[intent.position :][:1]
    elif intent.kind == "narrow":
        chinese = {english.lower(): name for name, english in PEAKS.items()}
        marks = [chinese.get(value.lower(), value) for value in intent.filters.values()]
        ids = [id for id in ids if all(mark in cards[id] for mark in marks)]
        if tool == TOOLS["find"] and (len(ids) != 1 or not is_complete):
            narrowed = arguments.get("filters", []) + filters(intent.filters)["filters"]
            return [(tool, arguments | {"filters": narrowed}), *others]
    elif intent.kind != "agree":
        return []
    if len(ids) != 1:
        return waiting
    # Cards for a peak have its number as their id.
    name = "query" if "query" in arguments else "peak" if ids[0].isdigit() else "cultivator"
    return [(tool, arguments | {name: ids[0]}), *others]
