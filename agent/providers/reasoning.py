"""Providers' rules for the reasoning of earlier responses."""

from dataclasses import replace
from hashlib import sha256

from pydantic_ai import ToolDefinition
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ThinkingPart

_SENT_FIELDS = ("part_kind", "content", "signature", "tool_name", "tool_call_id", "args", "outcome")


def without_thinking(message: ModelMessage, part_id: str | None = None) -> ModelMessage:
    """The message without its reasoning, or only without the reasoning that has this id."""
    if isinstance(message, ModelRequest):
        return message
    parts = [
        part
        for part in message.parts
        if not (isinstance(part, ThinkingPart) and part_id in (None, part.id))
    ]
    return message if len(parts) == len(message.parts) else replace(message, parts=parts)


def with_thinking(message: ModelMessage) -> ModelMessage:
    """The message with reasoning, if only an empty one: DeepSeek and Kimi insist on it."""
    if isinstance(message, ModelRequest) or any(isinstance(p, ThinkingPart) for p in message.parts):
        return message
    return replace(message, parts=[ThinkingPart(""), *message.parts])


class BoundThinking:
    """Newer Claude models refuse a thinking block once anything before it has changed.

    So each response is stamped with a digest of the request that led to it, and `messages` keeps
    a response's thinking only while the same still comes before it.
    """

    def __init__(self, messages: list[ModelMessage], tools: list[ToolDefinition]) -> None:
        instructions = getattr(messages[-1], "instructions", None)
        declared = [(tool.name, tool.description, tool.parameters_json_schema) for tool in tools]
        self._digest = sha256(ascii((instructions, declared)).encode())
        self.messages = [self._add(message) for message in messages]

    def stamp(self, response: ModelResponse) -> None:
        """Note on the response to `messages` what its thinking is bound to."""
        response.metadata = {**(response.metadata or {}), "prefix": self._digest.hexdigest()}

    def _add(self, message: ModelMessage) -> ModelMessage:
        if (message.metadata or {}).get("prefix") != self._digest.hexdigest():
            message = without_thinking(message)
        for part in message.parts:
            self._digest.update(ascii([getattr(part, f, None) for f in _SENT_FIELDS]).encode())
        return message
