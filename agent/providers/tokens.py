"""Reads token counts. A wrong count must never cost the user a good answer."""

from typing import Any

from pydantic_ai import ToolDefinition
from pydantic_ai.messages import ModelMessage
from pydantic_ai.usage import RequestUsage

# More than any window holds, and little enough for a turn's sum to fit an integer column.
MOST_TOKENS = 20_000_000
BYTES_PER_TOKEN = 4


def token_count(value: object) -> int:
    """The value as a whole number, or 0 if it cannot be a count."""
    return int(value) if isinstance(value, int | float) and 0 <= value <= MOST_TOKENS else 0


def read_usage(usage: dict[str, Any]) -> RequestUsage:
    """The counts in any server's Chat Completions `usage`."""
    prompt = token_count(usage.get("prompt_tokens"))
    details = usage.get("prompt_tokens_details")
    cached = (
        (details.get("cached_tokens") if isinstance(details, dict) else None)
        or usage.get("prompt_cache_hit_tokens")  # DeepSeek
        or usage.get("cached_tokens")  # Moonshot
    )
    return RequestUsage(
        input_tokens=prompt,
        output_tokens=token_count(usage.get("completion_tokens")),
        cache_read_tokens=min(token_count(cached), prompt),
    )


def estimate(messages: list[ModelMessage], tools: list[ToolDefinition]) -> int:
    """Roughly the tokens of a request and its response, by their length."""
    parts = [part for message in messages for part in message.parts]
    texts = [getattr(part, "content", None) or getattr(part, "args", "") for part in parts]
    texts += [getattr(message, "instructions", None) or "" for message in messages]
    texts += [(tool.description, tool.parameters_json_schema) for tool in tools]
    return sum(len(str(text).encode(errors="replace")) for text in texts) // BYTES_PER_TOKEN
