"""The rules as a Pydantic AI model, so that they go through the same loop as any other."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.utils import translation
from django.utils.translation import gettext as _
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.function import AgentInfo, DeltaThinkingPart, DeltaToolCall, FunctionModel
from pydantic_ai.profiles import ModelProfile

from agent.runtime.planner import PLANNING
from chatproject.sect.rules import files
from chatproject.sect.rules.answers import answer, plain
from chatproject.sect.rules.decisions import CALLS, CannotDecide, abilities, decide
from chatproject.sect.rules.intents import Intent, understand
from chatproject.sect.rules.memory import Call, Memory

RESEARCH_INSTRUCTIONS = "Study the subject in the roster and the library, then report briefly."


class Response(NamedTuple):
    """One response of the model."""

    reasoning: str
    text: str = ""
    calls: Sequence[Call] = ()


async def _stream(messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[Any]:
    memory = Memory(messages)
    with translation.override(_language(memory.said)):
        response = _respond(memory, info)
    if info.model_request_parameters.thinking is not False:
        yield {0: DeltaThinkingPart(content=response.reasoning)}
    for line in response.text.splitlines(keepends=True):
        yield line
    for index, (tool, arguments) in enumerate(response.calls, 1):
        yield {index: DeltaToolCall(tool, json.dumps(arguments, ensure_ascii=False))}


def _language(said: list[str]) -> str | None:
    """That of the latest message with words in it. A bare name or id is in neither."""
    for text in reversed(said):
        if re.match(r"(?i)\W*[a-z']{2,} ", text):
            return "en"
        if re.search("[一-鿿]{3}", text):
            return "zh-hans"
    return translation.get_language()


def _respond(memory: Memory, info: AgentInfo) -> Response:
    instructions = info.instructions or ""
    if RESEARCH_INSTRUCTIONS in instructions:
        return _research(memory)
    intents = understand(memory.said[-1]) if memory.said else []
    if PLANNING in instructions:
        return _plan(intents)
    if memory.chosen_for and not memory.has_new_message:
        return Response(_("The choice is noted, so I ask again."), calls=memory.chosen_for)
    waiting, done = memory.not_run(), [(r.tool_name, r.outcome) for r in memory.results.values()]
    is_found = not memory.has_new_message and done == [("find_cultivator", "success")]
    if is_found and [intent.kind for intent in intents] == ["transfer"]:
        intents = [replace(intents[0], who="him", traits={})]
    elif not memory.has_new_message or (intents == [Intent("continue")] and done and not waiting):
        return Response(_("The tools have answered, so I set out their results."), _report(memory))
    # Calls that finished beside the waiting ones have not been reported yet.
    told = [_report(memory)] if waiting else []
    if waiting and not memory.offered() and intents == [Intent("agree")]:
        told.append(_("Words approve nothing. Please use the buttons below."))
    tools = {tool.name: tool.description or "" for tool in info.function_tools}
    # The sect master's `change` only adds to the ledger.
    only_adds = "INSERT (" in tools.get("change", "") and "UPDATE (" not in tools["change"]
    try:
        about_file = files.call_for(memory, set(tools))
        others = set(tools) - {"change"} if only_adds else set(tools)
        calls = [about_file] if about_file else decide(intents, memory, others)
    except CannotDecide as reply:
        text = "\n\n".join([*told, str(reply)])
        return Response(_("No rule leads to a tool that I can call here."), text)
    listed = "; ".join(f"{tool} {json.dumps(args, ensure_ascii=False)}" for tool, args in calls)
    reasoning = _("By my rules, this calls for: %(calls)s") % {"calls": listed}
    return Response(reasoning, "\n\n".join(told).strip(), calls)


def _plan(intents: list[Intent]) -> Response:
    calls = [CALLS[intent.kind](intent, intent.who) for intent in intents if intent.kind in CALLS]
    steps = [{"action": tool} for tool, _arguments in calls]
    reasoning = _("Requests that my rules find in the message: %(count)d.") % {"count": len(steps)}
    return Response(reasoning, json.dumps({"steps": steps}))


def _report(memory: Memory) -> str:
    if text := files.report(memory):
        return text
    # The question may lie behind a reply such as "第二个".
    finds = ([i for i in understand(text) if i.kind == "find"] for text in reversed(memory.said))
    attributes = {intent.slots.get("attribute") for intent in next(filter(None, finds), [])}
    attribute = attributes.pop() if len(attributes) == 1 else None  # else the whole records
    calls = [call for call in memory.calls if call not in memory.not_run()]
    said = memory.said[-1] if memory.said else ""
    is_guess = "叫" not in said and any(i.kind == "list" and i.who for i in understand(said))
    if is_guess and all('"total":0' in memory.output(c).replace(" ", "") for c in calls):
        return abilities()  # in "有几个长老", 长老 was no name
    parts = [answer(call, memory, attribute) for call in calls]
    failed = [call for call in calls if memory.results[call.tool_call_id].outcome == "failed"]
    unfound = (re.search("“(.+)”", memory.output(call)) for call in failed)
    if any(name and (len(name[1]) > 3 or name[1] == memory.said[-1]) for name in unfound):
        parts.append(abilities())  # perhaps it was no name, or more than a name
    return "\n\n".join(parts)


def _research(memory: Memory) -> Response:
    subject = memory.said[0]
    if memory.calls:
        title = _("**Report on %(subject)s**") % {"subject": plain(subject)}
        return Response("", "\n\n".join([title, *(answer(c, memory) for c in memory.calls)]))
    asked = [intent for intent in understand(subject) if intent.kind == "narrow"]
    counts = (replace(intent, slots={"group": "realm"}) for intent in asked)
    calls = [*(CALLS["count"](i, "") for i in counts), *(CALLS["list"](i, "") for i in asked)]
    return Response("", calls=[*calls, ("search_library", {"query": subject})])


rule_model = FunctionModel(
    stream_function=_stream, model_name="rules", profile=ModelProfile(supports_thinking=True)
)
