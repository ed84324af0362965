"""From intents to tool calls."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from agent.questions import ALL_OF_THEM
from agent.runtime.sub_agents import DISPATCH
from chatproject.sect.rules.intents import Intent, number
from chatproject.sect.rules.memory import CHOOSE, Call, Memory, with_row
from chatproject.sect.rules.page import COLUMNS, condition, is_many
from chatproject.sect.rules.vocabulary import PRONOUN, THESE, THIS
from chatproject.sect.sample import PEAKS

ROSTER = f"SELECT {COLUMNS['cultivator']} FROM cultivator"
# The requests that can be about the page's row or rows, by the page's table and by what was said.
ON_PAGE = {
    ("cultivator", THIS): {"find", "change", "transfer", "total", "monthly"},
    ("cultivator", THESE): {"these", "count", "change", "total", "monthly"},
    ("ledger_entry", THIS): {"find", "change"},
    ("ledger_entry", THESE): {"these", "count", "change", "sum"},
}
MONTH = "date_trunc('month', date), "


class CannotDecide(Exception):
    """Its message is the reply."""


def decide(intents: list[Intent], memory: Memory, tools: set[str]) -> list[Call]:
    """The calls that the intents ask for. Raises CannotDecide."""
    if len(intents) == 1 and (calls := _reply_to_cards(intents[0], memory, tools)):
        return calls
    if not intents or any(intent.kind not in CALLS for intent in intents):
        is_dismissal = intents == [Intent("dismiss")]
        raise CannotDecide(
            _("All right. I will leave it there.") if is_dismissal else abilities(memory)
        )
    intents = [_on_page(intent, memory) for intent in intents]
    calls = [CALLS[intent.kind](intent, _who(intent, memory)) for intent in intents]
    if any(tool not in tools for tool, _arguments in calls):
        raise CannotDecide(_("You do not have permission to do that."))
    return calls


def abilities(memory: Memory | None = None) -> str:
    """The reply to anything that the rules do not understand."""
    if memory and memory.page and memory.page.rows:
        return _(
            "I am a small rule-based model. About the page, I only understand requests like "
            "these:\n\n- Look up this one\n- Change this one's status to 闭关\n- List these\n"
            "- How many of these?\n- How much did these spend? (on the roster)\n"
            "- Add up these (on the ledger)"
        )
    return _(
        "I am a small rule-based model, and only understand requests like these:\n\n"
        "- Look up 张三\n- What is his spirit root?\n- Who is on Sword Peak?\n"
        "- How many cultivators are on each peak?\n- How much did 张三 spend last month?\n"
        "- Top five spenders\n- Chart spending by month\n- Transfer 王五 to Sword Peak\n"
        "- Search the library for 御剑\n- Research Sword Peak"
    )


def _reply_to_cards(intent: Intent, memory: Memory, tools: set[str]) -> list[Call]:
    """The waiting calls again, if the message answers their cards."""
    waiting, cards = list(map(memory.as_chosen, memory.not_run())), memory.offered()
    replies = ("agree", "pick", "all", "narrow") if cards else ("agree",)
    if not waiting or intent.kind not in replies:
        return []
    (tool, arguments), ids = waiting[0], list(cards)
    if intent.kind == "narrow" and tool == "find_cultivator":  # it may be none of those shown
        where = [arguments.get("where"), *_conditions(intent)]
        return [(tool, arguments | {"where": " AND ".join(filter(None, where))}), *waiting[1:]]
    if intent.kind == "all" and CHOOSE in tools:
        return [(CHOOSE, {"option_id": ALL_OF_THEM})]
    if intent.kind == "all" and tool == "find_cultivator":
        return [*(with_row(waiting[0], id) for id in ids), *waiting[1:]]
    if intent.kind == "pick":
        ids = ids[(number(intent.who) or 0) - 1 :][:1]
    for value in intent.traits.values():
        names = next((p for p in PEAKS.items() if value.title() in p), [value])
        ids = [id for id in ids if any(name in cards[id] for name in names)]
    return [with_row(waiting[0], ids[0]), *waiting[1:]] if len(ids) == 1 else waiting


def _on_page(intent: Intent, memory: Memory) -> Intent:
    """With the page's rows in place of "this one" or "these". Raises CannotDecide."""
    said = next((w for w in (THIS, THESE) if re.fullmatch(w, intent.who, re.I)), None)
    page = memory.page
    if page and said and page.is_unreadable:
        raise CannotDecide(_("I cannot read the records on this page."))
    if not said or (said == THIS and not page):
        return intent
    if not page or not page.rows or (said == THIS and is_many(page.rows)):
        raise CannotDecide(_("Who do you mean? Please give a name."))
    is_for_people = intent.traits or "attribute" in intent.slots or "人" in intent.who
    if intent.kind not in ON_PAGE.get((page.table, said), ()) or (
        is_for_people and page.table != "cultivator"
    ):
        raise CannotDecide(abilities(memory))
    kind = "these" if (intent.kind, page.table) == ("find", "ledger_entry") else intent.kind
    return replace(intent, kind=kind, who=page.rows, slots=intent.slots | {"table": page.table})


def _who(intent: Intent, memory: Memory) -> str:
    if (place := number(intent.who)) is not None:
        who = next((f"id:{id}" for id in list(memory.offered())[place - 1 :]), None)
    elif re.fullmatch(PRONOUN, intent.who, re.I) or (intent.kind == "find" and not intent.who):
        who = None if intent.traits else memory.last_cultivator
    else:
        return intent.who
    if not who:
        raise CannotDecide(_("Who do you mean? Please give a name."))
    return who


def _conditions(intent: Intent, path: str = "", **equal: str) -> list[str]:
    values = {path + name: value for name, value in intent.traits.items()} | equal
    return [
        f"{name} LIKE '%{value}%'" if "element" in name else condition(name, value)
        for name, value in values.items()
        if value
    ]


def _query(select: str, conditions: list[str], rest: str = "", show: str = "table") -> Call:
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    return "query", {"sql": f"{select}{where} {rest}".strip(), "show": show}


def _find(intent: Intent, who: str) -> Call:
    where = {"where": " AND ".join(_conditions(intent))} if intent.traits else {}
    return "find_cultivator", {"query": who} | where


def _count(intent: Intent, who: str) -> Call:
    if group := intent.slots.get("group"):
        select = f"SELECT {group}, count(*) FROM cultivator"
        return _query(select, _conditions(intent), "GROUP BY 1 ORDER BY 1", "bar")
    return _from(intent, who, "count(*)", show="none")


def _from(intent: Intent, who: str, columns: str = "", rest: str = "", show: str = "table") -> Call:
    """A query of the rows on the page, or else of the roster."""
    table = intent.slots.get("table", "cultivator")
    select = f"SELECT {columns or COLUMNS[table]} FROM {who if is_many(who) else table}"
    return _query(select, _conditions(intent, id="" if is_many(who) else who), rest, show)


def _change(intent: Intent, who: str) -> Call:
    table, field, value = (intent.slots.get(s, "cultivator") for s in ("table", "field", "value"))
    rows = condition("id" if "table" in intent.slots else "cultivator", who)
    return "change", {"sql": f"UPDATE {table} SET {field} = '{value}' WHERE {rows}"}


def _ledger(intent: Intent, who: str, group: str = "", rest: str = "", show: str = "table") -> Call:
    conditions = _conditions(intent, "cultivator.", cultivator=who, kind=intent.slots["money"])
    if period := intent.slots.get("period"):
        start = timezone.localdate().replace(day=1)
        if period == "last month":
            conditions.append(f"date < '{start}'")
            start = (start - timedelta(days=1)).replace(day=1)
        conditions.append(f"date >= '{start.replace(month=1) if 'year' in period else start}'")
    return _query(f"SELECT {group}sum(amount) FROM ledger_entry", conditions, rest, show)


def _top(intent: Intent, who: str) -> Call:
    limit = number(intent.slots.get("top", "5"))
    return _ledger(intent, who, "cultivator, ", f"GROUP BY 1 ORDER BY 2 DESC LIMIT {limit}", "bar")


def _transfer(intent: Intent, who: str) -> Call:
    if intent.traits:  # the one who fits them must be found first
        return _find(intent, who)
    return "transfer_cultivator", {"cultivator": who, "peak": intent.slots["peak"]}


# For each kind of request, its call, given the cultivator whom it is about.
CALLS: dict[str, Callable[[Intent, str], Call]] = {
    "find": _find,
    "list": lambda intent, who: _query(ROSTER, _conditions(intent, name=who)),
    "narrow": lambda intent, who: _query(ROSTER, _conditions(intent)),
    "count": _count,
    "these": _from,
    "sum": lambda intent, who: _from(intent, who, "kind, sum(amount)", "GROUP BY 1"),
    "change": _change,
    "peaks": lambda intent, who: _query("SELECT name, english_name FROM peak", []),
    "total": _ledger,
    "top": _top,
    "monthly": lambda intent, who: _ledger(intent, who, MONTH, "GROUP BY 1 ORDER BY 1", "line"),
    "transfer": _transfer,
    "library": lambda intent, who: ("search_library", {"query": intent.slots["subject"]}),
    "research": lambda i, who: (DISPATCH, {"agent_type": "research", "task": i.slots["subject"]}),
}
