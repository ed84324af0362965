"""OpenAI's Responses API, and the servers that speak Chat Completions."""

from httpx2 import AsyncClient
from openai import AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from agent.providers.compatible import MergingChatModel
from agent.providers.transport import PacedTransport

PORTABLE = OpenAIModelProfile(
    json_schema_transformer=None,  # it would redo every schema for every request
    openai_supports_strict_tool_definition=False,
    openai_chat_supports_multiple_system_messages=False,
    openai_system_prompt_role="system",
)
# With tools, DeepSeek wants reasoning_content on every earlier call, even if it is empty.
DEEPSEEK = OpenAIModelProfile(
    openai_chat_thinking_field="reasoning_content",
    openai_chat_send_back_thinking_parts="field",
    openai_chat_thinking_requires_field_on_tool_calls=True,
    thinking_enabled_by_default=True,
)


def openai_model(kind: str, name: str, base_url: str, key: str) -> Model:
    client = AsyncOpenAI(
        base_url=base_url,
        api_key=key or "none",  # never empty, or the SDK would send OPENAI_API_KEY to this server
        max_retries=0,  # the user sees the failure at once and decides
        http_client=AsyncClient(transport=PacedTransport(base_url)),
    )
    if kind == "openai":
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(
            name, provider=OpenAIProvider(openai_client=client), settings=settings
        )
    profile = PORTABLE | DEEPSEEK if kind == "deepseek" else PORTABLE
    provider = OpenAICompatibleProvider(kind, openai_client=client, profile=profile)
    return MergingChatModel(name, provider=provider)
