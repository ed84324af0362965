"""The library's Chat Completions model, as we set it up for the servers that imitate OpenAI's."""

from httpx2 import AsyncClient
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider

from agent.providers.completions import PlainCompletions
from agent.providers.ollama import OllamaCompletions

PORTABLE = OpenAIModelProfile(
    json_schema_transformer=None,  # it would redo every schema for every request
    openai_supports_strict_tool_definition=False,
    openai_chat_supports_multiple_system_messages=False,
    openai_system_prompt_role="system",
)
DEEPSEEK = OpenAIModelProfile(
    openai_chat_thinking_field="reasoning_content", openai_chat_send_back_thinking_parts="field"
)


def compatible_model(
    kind: str, name: str, base_url: str, key: str, http: AsyncClient
) -> OpenAIChatModel:
    """The model `name` on the server at `base_url`."""
    # The key is never empty, or the SDK would send OPENAI_API_KEY to this server.
    client = AsyncOpenAI(base_url=base_url, api_key=key or "none", http_client=http)
    completions = OllamaCompletions if kind == "ollama" else PlainCompletions
    completions(client, http).install()
    profile = PORTABLE | DEEPSEEK if kind == "deepseek" else PORTABLE
    return OpenAIChatModel(name, provider=NamedProvider(kind, client), profile=profile)


class NamedProvider(Provider[AsyncOpenAI]):
    """Its name decides which stored reasoning is sent back to it."""

    def __init__(self, name: str, client: AsyncOpenAI) -> None:
        self._name, self._client = name, client

    @property
    def name(self) -> str:
        """The part of CHAT_MODEL before the colon."""
        return self._name

    @property
    def base_url(self) -> str:
        """The server's address."""
        return str(self._client.base_url)

    @property
    def client(self) -> AsyncOpenAI:
        """The SDK's client."""
        return self._client
