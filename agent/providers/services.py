"""The providers that `CHAT_MODEL` can name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Service:
    """What we know of a provider. One that is not listed is set up by Pydantic AI alone."""

    base_url: str = ""
    key_variable: str = ""
    # The request fields that turn thinking on or off. A service that has them gets our Chat
    # Completions model; for the others, the library has a model and a switch.
    switch: Callable[[bool], dict[str, Any]] | None = None
    # The module of its SDK, and the extra that installs it.
    sdk: str = "openai"
    extra: str = ""
    # Pydantic AI's model settings, for every request.
    settings: Mapping[str, Any] = field(default_factory=dict)
    wants_all_reasoning: bool = False


def _template_switch(on: bool) -> dict[str, Any]:
    return {"chat_template_kwargs": {"enable_thinking": on}}


SERVICES = {
    "deepseek": Service(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        lambda on: {"thinking": {"type": "enabled" if on else "disabled"}},
        wants_all_reasoning=True,
    ),
    "dashscope": Service(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        lambda on: {"enable_thinking": on},
    ),
    "ollama": Service("http://127.0.0.1:11434", switch=lambda on: {"think": on}),
    "vllm": Service("http://127.0.0.1:8000/v1", switch=_template_switch),
    "llamacpp": Service("http://127.0.0.1:8080/v1", switch=_template_switch),
    # There is no common switch, and strict servers refuse fields that they do not know.
    "compatible": Service(switch=lambda on: {}),
    "openai": Service(
        "https://api.openai.com/v1", "OPENAI_API_KEY", settings={"openai_store": False}
    ),
    "anthropic": Service(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        sdk="anthropic",
        extra="xiuxian-chat[anthropic]",
        settings={"cache": True},
    ),
    "azure": Service(key_variable="AZURE_OPENAI_API_KEY"),
    "openrouter": Service(key_variable="OPENROUTER_API_KEY", settings={"cache": True}),
    "moonshotai": Service(key_variable="MOONSHOTAI_API_KEY"),
    "zai": Service(key_variable="ZAI_API_KEY"),
    "google": Service(sdk="google.genai", extra="xiuxian-chat[google]"),
    "google-cloud": Service(sdk="google.genai", extra="xiuxian-chat[google]"),
    "bedrock": Service(sdk="boto3", extra="xiuxian-chat[bedrock]", settings={"cache": True}),
    "groq": Service(sdk="groq", extra="xiuxian-chat[groq]"),
    "mistral": Service(sdk="mistralai", extra="xiuxian-chat[mistral]"),
    "xai": Service(sdk="xai_sdk", extra="xiuxian-chat[xai]"),
}
