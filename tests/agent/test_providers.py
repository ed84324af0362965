"""Each provider against a scripted HTTP server."""

import json

import pytest
from pydantic_ai.models import override_allow_model_requests

from agent import Assistant
from agent.errors import ModelNotConfigured
from agent.providers import RemoteProvider
from agent.testing import Chat
from chatproject.sect.assistant import cultivators
from tests.support.provider import KEY, calls, chunk, reasoning, says, text


@pytest.fixture
def talk(provider, master):
    def start(spec, url=provider.url, key=KEY, tools=(cultivators,)):
        return Chat(
            Assistant(instructions="Be brief.", tools=tools), master, RemoteProvider(spec, url, key)
        )

    with override_allow_model_requests(True):
        yield start


@pytest.mark.parametrize(
    ("kind", "on", "off"),
    [
        ("deepseek", {"thinking": {"type": "enabled"}}, {"thinking": {"type": "disabled"}}),
        ("dashscope", {"enable_thinking": True}, {"enable_thinking": False}),
        ("ollama", {"reasoning_effort": "medium"}, {"reasoning_effort": "none"}),
        *(
            (kind, *({"chat_template_kwargs": {"enable_thinking": on}} for on in (True, False)))
            for kind in ("vllm", "llamacpp")
        ),
        ("compatible", {}, {}),
    ],
)
def test_each_provider_gets_its_own_thinking_switch_and_no_other(talk, provider, kind, on, off):
    for thinking, switch in ((True, on), (False, off), (None, {})):
        assert talk(f"{kind}:some:model").send("hi", thinking=thinking).text == "ok"
        body, (path, headers) = provider.requests[-1], provider.heads[-1]
        usual = {"model", "messages", "tools", "tool_choice", "stream", "stream_options"}
        assert {name: value for name, value in body.items() if name not in usual} == switch
        assert (path, headers["Authorization"], body["model"]) == (
            "/v1/chat/completions",
            f"Bearer {KEY}",
            "some:model",
        )
        assert [message["role"] for message in body["messages"]] == ["system", "user"]
        assert "$ref" not in json.dumps(body["tools"])


def anthropic_reply(*blocks, stop="end_turn"):
    usage = {"input_tokens": 3, "output_tokens": 2}
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "claude",
        "content": [],
        "usage": usage,
    }
    events = [{"type": "message_start", "message": message}]
    for index, (block, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [
            {"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas
        ]
        events.append({"type": "content_block_stop", "index": index})
    ending = [
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    return events + (ending if stop else [])


def test_anthropic_thinks_pauses_and_gets_its_signature_back(talk, provider):
    thought = (
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "hm"},
        {"type": "signature_delta", "signature": "SIGNED"},
    )
    use = (
        {"type": "tool_use", "id": "t1", "name": "find_cultivator", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"query": "张三"}'},
    )
    answer = ({"type": "text", "text": ""}, {"type": "text_delta", "text": "ok"})
    provider.script(
        anthropic_reply(thought, use, stop="tool_use"),
        anthropic_reply(answer),
        anthropic_reply(answer, stop=None),
    )
    chat = talk("anthropic:claude-sonnet-5-5")
    assert chat.send("hi", thinking=True).thinking == "hm"
    assert chat.choose("U022").text == "ok"
    on, off = provider.requests
    assert (provider.heads[0][0], provider.heads[0][1]["Authorization"]) == (
        "/v1/messages",
        f"Bearer {KEY}",
    )
    assert on["thinking"]["type"] == "adaptive"
    assert off["thinking"] == {"type": "between_tools"}  # this model's lowest setting
    assert "SIGNED" in json.dumps(off["messages"])
    assert chat.send("cut off").failure.code == "LLM_PROVIDER_ERROR"


def openai_reply(*events, status="completed"):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "gpt", "output": []}
    ending = (
        [{"type": f"response.{status}", "response": response | {"status": status}}]
        if status
        else []
    )
    start = {"type": "response.created", "response": response | {"status": "in_progress"}}
    return [event | {"sequence_number": n} for n, event in enumerate([start, *events, *ending])]


def test_openai_uses_the_responses_api_with_tools_and_reasoning(talk, provider):
    thought = {
        "type": "response.reasoning_summary_text.delta",
        "item_id": "rs",
        "output_index": 0,
        "summary_index": 0,
        "delta": "hm",
    }
    item = {
        "type": "function_call",
        "id": "fc",
        "call_id": "c1",
        "name": "find_cultivator",
        "arguments": '{"query": "张三"}',
    }
    use = {"type": "response.output_item.added", "output_index": 1, "item": item}
    answer = {
        "type": "response.output_text.delta",
        "item_id": "m",
        "output_index": 0,
        "content_index": 0,
        "delta": "ok",
        "logprobs": [],
    }
    provider.script(
        openai_reply(thought, use), openai_reply(answer), openai_reply(answer, status=None)
    )
    chat = talk("openai:gpt-5.4")
    assert chat.send("hi", thinking=True).thinking == "hm"
    assert chat.choose("U022").text == "ok"
    on, off = provider.requests
    assert (provider.heads[0][0], on["store"]) == ("/v1/responses", False)
    assert (on["reasoning"]["effort"], off["reasoning"]["effort"]) == ("medium", "none")
    assert on["reasoning"]["summary"]
    assert "天灵根" in next(
        item["output"] for item in off["input"] if item.get("type") == "function_call_output"
    )
    assert chat.send("cut off").failure.code == "LLM_PROVIDER_ERROR"


@pytest.mark.parametrize(
    "thought",
    [
        [reasoning("hm")],
        [chunk(reasoning="hm")],
        [chunk(reasoning="hm", reasoning_content="hm")],
        [text("<thi"), 0.06, text("nk>hm</th"), 0.06, text("ink>\n\n")],
        [text("\n<think>hm</think>")],
    ],
)
@pytest.mark.parametrize("thinking", [True, False])
def test_reasoning_in_any_form_is_shown_only_when_asked_for(talk, provider, thought, thinking):
    provider.script(says(*thought, "a <b> <"))
    reply = talk("compatible:m").send("hi", thinking=thinking)
    assert (reply.thinking, reply.text) == ("hm" if thinking else "", "a <b> <")


def test_deepseek_gets_reasoning_back_even_for_a_call_made_without_it(talk, provider):
    provider.script(calls(("count_cultivator", {})))
    chat = talk("deepseek:m")
    chat.send("count", thinking=False)
    assert chat.send("now think", thinking=True).text == "ok"


def test_a_local_server_is_not_sent_another_providers_key(talk, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    talk("ollama:m", key="").send("hi")
    assert "sk-private" not in repr(provider.heads)


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ("deepseek:m", "DEEPSEEK_API_KEY"),
        ("gemini:m", "gemini"),
        ("deepseek", "provider:name"),
        ("compatible:m", "CHAT_BASE_URL"),
    ],
)
def test_what_is_missing_is_named(spec, named):
    with pytest.raises(ModelNotConfigured, match=named):
        RemoteProvider(spec)


def test_the_usual_key_variable_is_read_and_spaces_and_case_do_not_matter(monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", "sk-1\n")
    chosen = RemoteProvider(" DashScope： qwen-plus ")
    assert (chosen.name, chosen.redact("key sk-1")) == ("dashscope:qwen-plus", "key [key]")
