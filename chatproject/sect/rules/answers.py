"""From tool results to Markdown."""

import json
import re
from collections.abc import Sequence
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from agent.approvals.approval import REJECTED
from chatproject.sect.rules.memory import Result


def answer(result: Result, attribute: str | None = None) -> str:
    """What came of a call. Of a cultivator, it tells only the `attribute` if there is one."""
    (tool, arguments), output, failed = result
    if output == REJECTED:
        return _("Nothing was changed.")
    if failed:
        return _failure(tool, output)
    match tool:
        case "find_cultivator":
            return _cultivator(json.loads(output), attribute)
        case "query":
            return _figures(json.loads(output), arguments["sql"])
        case "change":
            return _counts(json.loads(output))
        case "search_library":
            return _scrolls(json.loads(output))
        case "dispatch_sub_agent":
            return output
    return plain(output)


def plain(value: Any) -> str:
    """A value as Markdown that shows it literally."""
    return re.sub(r"([\\`*_\[\]<>|~#&])", r"\\\1", " ".join(str(value).split()))


def _failure(tool: str, output: str) -> str:
    """A name that fits nobody is reported in the user's words. Other errors are for a model."""
    if tool == "search_library":
        return _scrolls([])
    if output.startswith("There is no table history"):
        return _("Only staff can read the history. Log in to the admin, and ask there.")
    if tool in ("query", "change") and "“" not in output.partition("\n")[0]:
        return _("That did not work, and nothing was changed.")
    return plain(output)


def _counts(result: dict[str, Any]) -> str:
    if "added" in result:
        return _("Records added: **%(total)s**.") % {"total": result["added"]}
    return _("Records changed: **%(total)d**.") % {"total": result.get("changed", 0)}


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *([plain(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cultivator(row: dict[str, Any], attribute: str | None) -> str:
    row["realm"] = row["realm"].removesuffix("期") + row["stage"]
    values = {name: plain(value) for name, value in row.items()}
    sentences = {
        "root": _("**%(name)s** has a %(root_type)s, of the element %(root_element)s."),
        "realm": _("**%(name)s** has reached %(realm)s."),
        "aptitude": _("The aptitude of **%(name)s** is %(aptitude)s."),
        "status": _("The status of **%(name)s** is %(status)s."),
        "peak": _("**%(name)s** is on %(peak)s."),
    }
    if attribute:
        return sentences[attribute] % values
    facts = [
        (_("Realm"), row["realm"]),
        (_("Spirit root"), row["root_type"]),
        (_("Element"), row["root_element"]),
        (_("Aptitude"), row["aptitude"]),
        (_("Status"), row["status"]),
    ]
    title = _("**Cultivator %(name)s**") % values
    table = _table([_("Attribute"), _("Value")], facts)
    return "\n\n".join([title, table, _("Peak: %(peak)s") % values])


def _figures(result: dict[str, Any], sql: str) -> str:
    rows = result["rows"]
    if not rows or rows == [[None]]:
        return _("There is no such record: %(what)s.") % {"what": plain(result["caption"])}
    if " FROM file" in sql:
        return _("With the sample file, try “How much does each get?” and “Import it”.")
    if sql.startswith("SELECT count(*) FROM these"):
        return _("Matching records: **%(total)d**.") % {"total": rows[0][0]}
    if sql.startswith("SELECT count(*)"):
        return _("Matching cultivators: **%(total)d**.") % {"total": rows[0][0]}
    if not result["shown"]:  # a sub-agent's is not
        header = [_("Count") if "(" in name else capfirst(_(name)) for name in result["columns"]]
        return f"{plain(result['caption'])}\n\n{_table(header, rows)}"
    if "sum(" in sql:
        return _("The amounts are in spirit stones.")
    total = sum(row[1] for row in rows) if "count(*)" in sql else result["total"]
    return _("That makes **%(total)d**.") % {"total": total}


def _scrolls(scrolls: list[dict[str, str]]) -> str:
    quotes = [f"**《{plain(s['title'])}》**\n\n> {plain(s['text'])}" for s in scrolls]
    return "\n\n".join(quotes) or _("The library has nothing on that.")
