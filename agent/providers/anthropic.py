"""Anthropic's Messages API."""

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider


def anthropic_model(name: str, base_url: str, key: str) -> AnthropicModel:
    # This SDK adds /v1 by itself.
    client = AsyncAnthropic(base_url=base_url.removesuffix("/v1"), api_key=key, max_retries=0)
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))
