"""What the rules can do with an attached file: show it, and add up or import the sample one."""

import json
import re

from django.utils.translation import gettext as _

from chatproject.sect.rules.decisions import CannotDecide
from chatproject.sect.rules.memory import Call, Memory

SAMPLE_COLUMNS = {"日期", "修士", "灵石"}
SHOW = r".+\.(csv|tsv|txt|xls[xm]?|ods)|(看看|显示)(这个)?文件|show (the|this) file"
ADD_UP = r"(文件里)?每[个位]?人(得了?|有)?多少(灵石)?|how much (does|did) each( one)? get"
IMPORT = r"(把(它|文件|这些))?导入(到?账[本簿])?|import (it|this|the file)( into the ledger)?"


def call_for(memory: Memory, tools: set[str]) -> Call | None:
    """The call, if the message is about the latest file. Raises CannotDecide."""
    sheets = re.findall(r"^(file\d+): (\{.*\})", memory.note, re.M)
    said = memory.said[-1].strip(" ?？.。!！")
    if not sheets or not re.fullmatch(f"{SHOW}|{ADD_UP}|{IMPORT}", said, re.I):
        return None
    table, about = sheets[-1]
    if re.fullmatch(SHOW, said, re.I):
        return "query", {"sql": f"SELECT * FROM {table}"}
    if not SAMPLE_COLUMNS.issubset(json.loads(about).get("columns", ())):
        raise CannotDecide(_("I can only add up or import a file with the sample's columns."))
    if re.fullmatch(ADD_UP, said, re.I):
        sql = f'SELECT "修士", sum("灵石") FROM {table} GROUP BY 1 ORDER BY 2 DESC'
        return "query", {"sql": sql, "show": "bar"}
    if "change" not in tools:
        raise CannotDecide(_("You do not have permission to do that."))
    return "change", {
        "sql": "INSERT INTO ledger_entry (date, cultivator, amount, kind, purpose) "
        f"""SELECT "日期", "修士", "灵石", 'income', 'mission' FROM {table}"""
    }


def report(memory: Memory) -> str | None:
    """What came of the latest call, if that was about a file."""
    call = memory.calls[0] if memory.calls else None
    if not call or " FROM file" not in call.args_as_dict().get("sql", ""):
        return None
    if call.tool_name == "query":
        return _("With the sample file, try “How much does each get?” and “Import it”.")
    if added := re.match(r'\{"added": ?(\d+)', memory.output(call)):
        return _("Records added: **%(total)s**.") % {"total": added[1]}
    return _("Nothing was changed.")
