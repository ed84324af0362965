"""The rules as a Pydantic AI model, so that they go through the same loop as any other."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from django.utils import translation
from django.utils.translation import gettext as _
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.function import AgentInfo, DeltaThinkingPart, DeltaToolCall, FunctionModel
from pydantic_ai.profiles import ModelProfile

from agent.runtime.planner import PLANNING
from chatproject.sect.rules.answers import answer, plain
from chatproject.sect.rules.calls import CALLS, Declined, abilities, decide
from chatproject.sect.rules.memory import Call, Memory
from chatproject.sect.rules.sentences import understand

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
    if PLANNING in instructions:
        return _plan(memory)
    request = understand(memory.said[-1] if memory.said else "")
    if memory.waiting and not memory.has_new_message:
        return Response(_("The choice is noted, so I ask again."), calls=[memory.waiting])
    goes_on = request.kind == "continue" and memory.results and not memory.waiting
    if goes_on or not memory.has_new_message:
        return Response(_("The tools have answered, so I set out their results."), _report(memory))
    try:
        tool, arguments = call = decide(request, memory)
        _check_is_allowed(call, info)
    except Declined as reply:
        return Response(_("No rule leads to a tool that I can call here."), str(reply))
    listed = f"{tool} {json.dumps(arguments, ensure_ascii=False)}"
    is_in_words = request.kind == "agree" and not memory.offered()
    text = _("Words approve nothing. Please use the buttons below.") if is_in_words else ""
    return Response(_("By my rules, this calls for: %(calls)s") % {"calls": listed}, text, [call])


def _check_is_allowed(call: Call, info: AgentInfo) -> None:
    """Raises Declined unless the user has the tool, and for a change its verb."""
    tool, arguments = call
    described = next((t.description or "" for t in info.function_tools if t.name == tool), None)
    verb = rf"\n\w+: [A-Z, ]*{arguments['sql'].split()[0]}" if tool == "change" else ""
    if described is None or not re.search(verb, described):
        raise Declined(_("You do not have permission to do that."))


def _plan(memory: Memory) -> Response:
    steps = []
    with suppress(Declined):
        steps.append({"action": decide(understand(memory.said[-1]), memory)[0]})
    reasoning = _("Requests that my rules find in the message: %(count)d.") % {"count": len(steps)}
    return Response(reasoning, json.dumps({"steps": steps}))


def _report(memory: Memory) -> str:
    # The question may lie behind a reply such as "第二个".
    requests = map(understand, reversed(memory.said))
    slots = next((slots for kind, slots in requests if kind == "find"), {})
    parts = [answer(result, slots.get("attribute")) for result in memory.results]
    if "name" in slots and [(r.call[0], r.failed) for r in memory.results] == [
        ("find_cultivator", True)
    ]:
        parts.append(abilities())  # perhaps it was no name
    return "\n\n".join(parts)


def _research(memory: Memory) -> Response:
    peak = memory.said[0]
    if memory.results:
        title = _("**Report on %(subject)s**") % {"subject": plain(peak)}
        return Response("", "\n\n".join([title, *map(answer, memory.results)]))
    slots = {"peak": peak, "group": "realm", "subject": peak}
    return Response("", calls=[CALLS[kind](slots) for kind in ("groups", "list", "library")])


rule_model = FunctionModel(
    stream_function=_stream, model_name="rules", profile=ModelProfile(supports_thinking=True)
)
