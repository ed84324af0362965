"""The library's tool loop, which assistants and sub-agents both run on."""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic_ai import (
    AbstractToolset,
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest
from pydantic_ai.models import ModelRequestParameters

from agent import errors
from agent.relay import Relay
from agent.toolbox import UNLIMITED_RETRIES, Toolbox

_agent = Agent[Any, str | DeferredToolRequests](
    name="assistant",
    output_type=[str, DeferredToolRequests],
    retries=UNLIMITED_RETRIES,
    end_strategy="exhaustive",
)


async def run_loop(
    relay: Relay,
    toolsets: Sequence[AbstractToolset[Any]],
    *,
    instructions: str,
    prompts: list[str],
    thinking: bool | None,
    max_rounds: int,
    history: Sequence[ModelMessage] = (),
    resume: Collection[str] = (),
) -> list[str]:
    """Run until the model has answered. Returns the ids of the calls that wait for the user."""
    prompt, settings = "\n\n".join(prompts), relay.source.settings(thinking)
    match toolsets:
        case [Toolbox() as own] if not resume:
            # Setting the loop up costs more than a request does, so it waits for a tool call.
            history = [*history, ModelRequest.user_text_prompt(prompt, instructions=instructions)]
            parameters = ModelRequestParameters(function_tools=own.definitions)
            response = await model_request(
                relay, history, model_settings=settings, model_request_parameters=parameters
            )
            if not response.tool_calls:
                return []
            history, prompt, max_rounds = [*history, response], "", max_rounds - 1
    # To the library every paused call is "approved": that only lets it enter the tool again.
    resumed = DeferredToolResults(approvals=dict.fromkeys(resume, True)) if resume else None
    try:
        result = await _agent.run(
            prompt or None,
            model=relay,
            model_settings=settings,
            instructions=instructions,
            toolsets=toolsets,
            message_history=history,
            deferred_tool_results=resumed,
            usage_limits=UsageLimits(request_limit=max_rounds),
        )
    except UsageLimitExceeded:
        raise errors.TurnFailed(errors.too_many_steps()) from None
    waiting = result.output.approvals if isinstance(result.output, DeferredToolRequests) else []
    return [call.tool_call_id for call in waiting]
