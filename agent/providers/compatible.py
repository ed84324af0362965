"""The library's Chat Completions model, as we set it up for the servers that imitate OpenAI's."""

from collections.abc import AsyncIterator
from typing import Any

from httpx2 import AsyncClient
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.usage import RequestUsage

from agent.providers.completions import PlainCompletions
from agent.providers.ollama import OllamaCompletions

PORTABLE = OpenAIModelProfile(
    json_schema_transformer=None,  # it would redo every schema for every request
    openai_supports_strict_tool_definition=False,
    openai_chat_supports_multiple_system_messages=False,
    openai_chat_streaming_repeats_usage_totals=True,
    openai_system_prompt_role="system",
)
DEEPSEEK = OpenAIModelProfile(
    openai_chat_thinking_field="reasoning_content", openai_chat_send_back_thinking_parts="field"
)
DETAILS = "reasoning_details"


def compatible_model(
    kind: str, name: str, base_url: str, key: str, http: AsyncClient
) -> OpenAIChatModel:
    """The model `name` on the server at `base_url`."""
    # The key is never empty, or the SDK would send OPENAI_API_KEY to this server.
    client = AsyncOpenAI(base_url=base_url, api_key=key or "none", http_client=http)
    completions = OllamaCompletions if kind == "ollama" else PlainCompletions
    completions(client, http).install()
    profile = PORTABLE | DEEPSEEK if kind == "deepseek" else PORTABLE
    provider = OpenAICompatibleProvider(kind, openai_client=client, profile=profile)
    return CompatibleModel(name, provider=provider)


class CompatibleModel(OpenAIChatModel):
    """Also sends back `reasoning_details`, which OpenRouter and gateways like it insist on."""

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        """The response that keeps them."""
        return _Response

    def _map_model_response(self, message: ModelResponse) -> Any:
        mapped = super()._map_model_response(message)
        details = (message.provider_details or {}).get(DETAILS)
        if mapped and details and message.provider_name == self.system:
            return {**mapped, DETAILS: details}
        return mapped


class _Response(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        # Past the chunk that it has peeked at, the library's wrapper only adds a lock to each read.
        yield await anext(self._response)
        async for chunk in self._response.source:
            yield chunk

    def _map_usage(self, response: ChatCompletionChunk) -> RequestUsage:
        # Our reader has put it in one form, so the library need not search its price list.
        usage = response.usage
        assert usage
        assert usage.prompt_tokens_details
        return RequestUsage(
            input_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
            cache_read_tokens=usage.prompt_tokens_details.cached_tokens or 0,
        )

    def _map_provider_details(self, chunk: ChatCompletionChunk) -> dict[str, Any] | None:
        found = super()._map_provider_details(chunk)
        if pieces := (chunk.choices[0].delta.model_extra or {}).get(DETAILS):
            details = (self.provider_details or {}).get(DETAILS, [])
            for piece in pieces:
                _add_detail(details, piece)
            return {**(found or {}), DETAILS: details}
        return found


def _add_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """Readable reasoning streams in pieces, and goes back as the block that was signed."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    if field and details and all(details[-1].get(k) == piece.get(k) for k in ("type", "index")):
        text = (details[-1].get(field) or "") + (piece.get(field) or "")
        details[-1] |= {name: value for name, value in piece.items() if value} | {field: text}
    else:
        details.append(piece)
