"""Pydantic AI's own model is the reference.

The same wire data must give the same parts through ours, and then the same next request.
"""

import asyncio
import dataclasses
import json

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import AsyncOpenAI
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import ModelRequestParameters, infer_model, override_allow_model_requests
from pydantic_ai.providers import infer_provider_class

from agent.providers.services import SERVICES, Service
from tests.support.provider import KEY, chunk, finish, fragment, frame, reasoning, says, text
from tests.support.wire import (
    CLAUDE_CALLS,
    CLAUDE_SAYS,
    CLAUDE_THINKS,
    FIND,
    GPT_CALLS,
    GPT_SAYS,
    GPT_THINKS,
    anthropic_reply,
    ask,
    following,
    gemini_reply,
    openai_reply,
    user,
)

# Our name for a model, and the library's.
CHAT_FAMILIES = {
    "deepseek:deepseek-flash": "deepseek:deepseek-flash",
    "dashscope:qwen-plus": "alibaba:qwen-plus",
    "vllm:m": "vllm:m",
    "llamacpp:m": "vllm:m",
    "compatible:m": "openai-chat:m",
    "openrouter:google/gemini-3-pro": "openrouter:google/gemini-3-pro",
    "moonshotai:kimi-k2": "moonshotai:kimi-k2",
    "zai:glm-5": "zai:glm-5",
}
ENVELOPE = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}


def call(index, id=None, name=None, arguments="", **extra):
    sent = fragment(index, id, name, arguments)
    sent["choices"][0]["delta"]["tool_calls"][0] |= {"type": "function" if id else None} | extra
    return sent


def whole(steps):
    return [ENVELOPE | step if isinstance(step, dict) else step for step in steps]


def played_by_the_library(service, spec):
    """Its first response. It is then asked for a second."""
    # There is no TLS here, and certificates load slowly.
    http = httpx2.AsyncClient(verify=False, timeout=60)

    def provider(kind):
        if kind in ("anthropic", "google"):
            url = service.url.removesuffix("/v1") if kind == "anthropic" else service.url
            return infer_provider_class(kind)(base_url=url, api_key=KEY, http_client=http)
        client = AsyncOpenAI(base_url=service.url, api_key=KEY, http_client=http)
        return infer_provider_class(kind)(openai_client=client)

    async def respond(model, *messages):
        tools = ModelRequestParameters(function_tools=[FIND])
        options = SERVICES.get(spec.partition(":")[0], Service()).settings
        async with model_request_stream(
            model, messages, model_request_parameters=tools, model_settings=options
        ) as stream:
            async for _ in stream:
                pass
        return stream.get()

    async def play():
        async with http, infer_model(spec, provider) as model:
            first = await respond(model, user())
            await respond(model, user(), first, following(first))
        return first

    with override_allow_model_requests(True):
        return asyncio.run(play())


def parts(response):
    return [dataclasses.asdict(part) | {"provider_name": None} for part in response.parts]


def conversation(body):
    return body.get("messages") or body.get("input") or body["contents"]


def assert_same(remote, service, ours, theirs, reply):
    service.reset()
    service.default = reply
    expected = played_by_the_library(service, theirs)
    model = remote(ours)
    first = ask(model).response
    ask(model, user(), first, following(first))
    assert parts(first) == parts(expected)
    assert conversation(service.requests[3]) == conversation(service.requests[1])


@pytest.mark.parametrize("ours", CHAT_FAMILIES)
def test_reasoning_text_and_parallel_calls(remote, service, ours):
    thought = [chunk(reasoning=p) if ours == "vllm:m" else reasoning(p) for p in ("先", "想")]
    reply = [
        chunk(role="assistant", content=""),
        *thought,
        *map(text, ["I'll", " look", "。"]),
        call(0, "a", "find"),
        call(0, arguments='{"q"'),
        call(1, "b", "find", '{"q":'),
        call(0, arguments=':"一'),
        call(0, arguments='"}'),
        call(1, arguments='"二"}'),
        finish("tool_calls"),
    ]
    reply[-1]["usage"]["total_tokens"] = 18
    assert_same(remote, service, ours, CHAT_FAMILIES[ours], whole(reply))


SIGNATURE = {"google": {"thought_signature": "SIGNED"}}
TWO_LINES = frame(ENVELOPE | text("a")).replace(b', "choices"', b',\ndata: "choices"')
ODDITIES = {
    "Gemini's signature": [call(0, "a", "find", "{}", extra_content=SIGNATURE), finish()],
    "a late signature": [call(0, "a", "find", "{}"), call(0, extra_content=SIGNATURE), finish()],
    "content as parts": says("a", text([{"type": "text", "text": "b"}]), "c"),
    "finish reason eos": [text("a"), finish("eos")],
    "text with the finish": [text("a"), chunk("stop", content="b")],
    "data over two lines": says(TWO_LINES, "b"),
    "comments and no choices": says(b": ping\n\n", {"choices": []}, "a"),
    "tags": says("<think>", "h", "m", "</think>", "a"),
    "text after a call": [text("a"), call(0, "a", "find", "{}"), text("b"), finish()],
    "a call without arguments": [call(0, "a", "find"), finish("tool_calls")],
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_what_compatible_servers_send(remote, service, oddity):
    assert_same(remote, service, "compatible:m", "openai-chat:m", whole(ODDITIES[oddity]))


def test_openrouters_reasoning_details(remote, service):
    block = {"type": "reasoning.text", "format": "google-gemini-v1", "index": 0}
    sealed = block | {"type": "reasoning.encrypted", "index": 1, "id": "a", "data": "SEALED"}
    thought = [chunk(reasoning=p, reasoning_details=[block | {"text": p}]) for p in "hm"]
    reply = [*thought, chunk(reasoning_details=[sealed]), call(0, "a", "find", "{}"), chunk("stop")]
    spec = "openrouter:google/gemini-3-pro"
    assert_same(remote, service, spec, spec, whole(reply))
    assert "SEALED" in json.dumps(service.requests[3])


@pytest.mark.parametrize(
    ("spec", "reply"),
    [
        ("anthropic:claude-sonnet-5-5", anthropic_reply(CLAUDE_THINKS, CLAUDE_SAYS, CLAUDE_CALLS)),
        ("openai:gpt-5.4", openai_reply(GPT_THINKS, GPT_SAYS, GPT_CALLS)),
        (
            "google:gemini-3-pro",
            gemini_reply(
                {"text": "hm", "thought": True},
                {
                    "functionCall": {"id": "a", "name": "find", "args": {"q": "一"}},
                    "thoughtSignature": "U0lHTkVE",
                },
            ),
        ),
    ],
    ids=["anthropic", "openai", "google"],
)
def test_the_apis_that_are_not_chat_completions(remote, service, spec, reply):
    assert_same(remote, service, spec, spec, reply)


deltas = st.dictionaries(
    st.sampled_from(["content", "reasoning_content"]), st.text("a 字\n", max_size=3), max_size=2
)


@settings(max_examples=15)
@given(st.lists(deltas, max_size=12))
def test_any_order_of_text_and_reasoning(remote, service, deltas):
    at_once = b"".join(map(frame, whole(says(*(chunk(**delta) for delta in deltas), "end"))))
    assert_same(remote, service, "compatible:m", "openai-chat:m", [at_once])
