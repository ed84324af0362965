"""What the rules read from the conversation so far, as any model would."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart, ToolReturnPart

from agent.runtime.prompt import NOTE_END, NOTE_START, user_prompt
from chatproject.sect.rules.page import Page, is_many

Call = tuple[str, dict[str, Any]]
CHOOSE = "choose_option"
NOTE = re.compile(f"{NOTE_START}.*?{NOTE_END}", re.DOTALL)
IN_SQL = r"(?<=\b{} = ')(?:[^']|'')+"


class Memory:
    """What was said, the latest calls with their results, and who was last spoken of."""

    def __init__(self, messages: list[ModelMessage]) -> None:
        self.said: list[str] = []
        self.has_new_message = False
        self.calls: list[ToolCallPart] = []
        self.chosen_for: list[Call] = []  # the calls that a choose_option is about to answer
        self.results: dict[str, ToolReturnPart] = {}
        self.last_cultivator: str | None = None
        self.page: Page | None = None
        self.note = ""
        self.names: dict[str, str] = {}  # by "id:U022"
        self._clicks: dict[str, str] = {}
        for message in messages:
            if isinstance(message, ModelResponse):
                is_choice = [call.tool_name for call in message.tool_calls] == [CHOOSE]
                self.chosen_for = list(map(self.as_chosen, self.not_run())) if is_choice else []
                self.calls, self.results, self._clicks = message.tool_calls, {}, {}
                self.has_new_message = False
                continue
            for part in message.parts:
                if isinstance(part, ToolReturnPart):
                    self.results[part.tool_call_id] = part
                elif part.part_kind == "user-prompt":
                    self._note_prompt(str(part.content))
            for call in self.calls:
                self._note_cultivator(call)
            self.names |= {f"id:{id}": text.split()[0] for id, text in self.offered().items()}

    def _note_prompt(self, prompt: str) -> None:
        if notes := NOTE.findall(prompt):  # a click has none
            self.note = notes[-1]
            before, self.page = self.page, Page.read(notes[-1])
            if self.page and self.page not in (before, Page()) and not is_many(self.page.rows):
                self.last_cultivator = self.page.rows if self.page.table == "cultivator" else None
        clicked = re.escape(user_prompt("", "KEY", "")).replace("KEY", "(.+?)") + "(.*)"
        # Clicks on several cards in a row arrive as one message.
        for paragraph in NOTE.sub("", prompt).strip().split("\n\n"):
            if click := re.fullmatch(clicked, paragraph):
                self._clicks[click[1]] = self.names[f"id:{click[1]}"] = click[2]
            elif self.has_new_message:
                self.said[-1] += f"\n{paragraph}"
            else:
                self.said.append(paragraph)
            self.has_new_message = not click

    def _note_cultivator(self, call: ToolCallPart) -> None:
        self.last_cultivator = named_in(self.as_chosen(call), "cultivator") or self.last_cultivator
        with suppress(ValueError, KeyError, TypeError):  # only a record that was found has these
            row = json.loads(self.output(call))
            self.names[f"id:{row['id']}"], self.last_cultivator = row["name"], f"id:{row['id']}"

    def as_chosen(self, call: ToolCallPart) -> Call:
        """The call, with the rows that the user has clicked on in place of their names."""
        chosen = (call.tool_name, call.args_as_dict())
        for id, label in self._clicks.items():
            name = named_in(chosen, _table_of(id))
            is_its_row = name and (len(self.calls) == 1 or label.startswith(name))
            if is_its_row and id.isalnum():  # not Approve, Reject or "all of them"
                chosen = with_row(chosen, id)
        return chosen

    def output(self, call: ToolCallPart) -> str:
        """What the call gave."""
        return str(self.results[call.tool_call_id].content)

    def not_run(self) -> list[ToolCallPart]:
        """The calls that waited on cards when the user typed instead; the asking one first."""
        return [call for call in self.calls if self.output(call).startswith("Not run")]

    def offered(self) -> dict[str, str]:
        """Those cards' texts by id."""
        note = "".join(map(self.output, self.not_run()))
        return {id: text for text, id in re.findall(r"^\d+\. (.*) \(ID: (\w+)\)", note, re.M)}


def named_in(call: Call, table: str) -> str | None:
    """The cultivator or the peak that a call names."""
    tool, arguments = call
    in_sql = re.search(IN_SQL.format(table), arguments.get("sql") or arguments.get("where", ""))
    return in_sql[0] if in_sql else arguments.get("query" if tool == f"find_{table}" else table)


def with_row(call: Call, id: str) -> Call:
    """The call, for the cultivator or the peak with this id."""
    (tool, arguments), table = call, _table_of(id)
    name = "query" if tool == f"find_{table}" else table
    changed = {k: re.sub(IN_SQL.format(table), f"id:{id}", v) for k, v in arguments.items()}
    return tool, changed | ({name: f"id:{id}"} if name in arguments else {})


def _table_of(id: str) -> str:
    return "peak" if id.isdigit() else "cultivator"
