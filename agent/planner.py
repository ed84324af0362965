"""One model call, before the loop, that lays out which tools to use."""

import logging
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    UserPromptPart,
)

from agent.errors import TurnFailed
from agent.events import Event, Plan, PlanStep, PlanThinking, Thinking
from agent.record import storable
from agent.relay import Relay

if TYPE_CHECKING:
    from agent.run import Run

logger = logging.getLogger(__name__)

PLANNING = """Do not answer the user yet. Plan which tools to call for their last message.
Reply with JSON alone: {"steps": [{"action": "<tool name>", "reason": "<a few words>"}]}
Write the reasons in the user's language. If no tool is needed, reply {"steps": []}.
The tools:"""


class _DraftStep(BaseModel):
    action: str
    reason: str = ""


class _Draft(BaseModel):
    steps: list[_DraftStep]


async def make_plan(run: "Run", tools: dict[str, str]) -> Plan | None:
    """`tools` maps names to descriptions. A plan that cannot be used is dropped."""

    def report(event: Event) -> None:
        if isinstance(event, Thinking):
            run.emit(PlanThinking(content=event.content))

    request = run.request
    # Words only: some providers refuse past tool calls in a request that declares no tools.
    messages: list[ModelMessage] = []
    for turn in request.history:
        messages += [
            ModelRequest([UserPromptPart(turn.prompt)]),
            ModelResponse([TextPart(turn.answer or "…")]),
        ]
    offer = [request.paused.question.as_text()] if request.paused else []
    catalogue = [f"- {name}: {description}" for name, description in tools.items()]
    instructions = "\n".join(
        [run.instructions(run.assistant.instructions), *offer, PLANNING, *catalogue]
    )
    messages.append(ModelRequest.user_text_prompt(request.prompt, instructions=instructions))
    relay = Relay(run.provider, run.usage, report, request.limits.answer_length)
    try:
        await model_request(relay, messages, model_settings=run.provider.settings(request.thinking))
    except TurnFailed as error:
        logger.warning("turn=%s planning failed: %s", request.id, error)
        return None
    return parse_plan(relay.text, set(tools), request.limits.steps)


def parse_plan(reply: str, tools: set[str], max_steps: int) -> Plan | None:
    try:
        draft = _Draft.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError:
        return None
    if not 0 < len(draft.steps) <= max_steps or any(s.action not in tools for s in draft.steps):
        return None
    steps = [
        PlanStep(step=number, action=step.action, reason=storable(step.reason))
        for number, step in enumerate(draft.steps, 1)
    ]
    titles = (_("Step %(step)d: %(action)s") % step.model_dump() for step in steps)
    return Plan(steps=steps, summary=" → ".join(titles))


def guidance(plan: Plan) -> str:
    lines = [f"{step.step}. {step.action}: {step.reason}" for step in plan.steps]
    return "\n".join(["Follow your plan, unless a result calls for a change:", *lines])
