"""Passes a model's stream on to the user as it arrives, and gives the loop whole responses.

The library's own event pipeline costs more per piece of text than everything else together, so
the pieces go around it.
"""

from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from agent import errors
from agent.events import Emit, Text, Thinking, Usage
from agent.history import Transcript
from agent.providers import Provider
from agent.record import storable


class Relay(WrapperModel):
    def __init__(self, provider: Provider, usage: Usage, emit: Emit, max_length: int) -> None:
        super().__init__(provider.model())
        self.source = provider
        self.transcript = Transcript()
        self._usage = usage
        self._emit = emit
        self._max_length = max_length
        self._pieces: list[str] = []
        self._lengths = {Text: 0, Thinking: 0}
        self._started: set[type[Text | Thinking]] = set()

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self.transcript.add_refusals(messages[-1])
        self._started.clear()
        self._usage.requests += 1
        try:
            async with self.request_stream(
                messages, model_settings, model_request_parameters
            ) as stream:
                async for event in stream:
                    self._pass_on(event)
        except errors.TurnFailed:
            raise
        except Exception as error:
            status = getattr(error, "status_code", None)
            detail = self.source.redact(f"{type(error).__name__}: {error}")
            raise errors.TurnFailed(errors.provider_failed(status), detail) from None
        response = stream.get()
        self._usage.input_tokens += response.usage.input_tokens
        self._usage.output_tokens += response.usage.output_tokens
        self._check_ending(response)
        self.transcript.add_response(response, self._lengths[Text])
        return response

    def _check_ending(self, response: ModelResponse) -> None:
        reason = response.finish_reason
        if reason == "length":
            raise errors.TurnFailed(errors.too_long())
        if reason == "content_filter":
            raise errors.TurnFailed(errors.filtered())
        if reason == "error" or (reason is None and self.source.states_finish_reason):
            detail = f"The stream ended with finish reason {reason}: {response.provider_details}"
            raise errors.TurnFailed(errors.provider_failed(), self.source.redact(detail))
        if not response.tool_calls and Text not in self._started:
            raise errors.TurnFailed(errors.provider_failed(), "The response was empty.")

    def _pass_on(self, event: Any) -> None:
        match event:
            case (
                PartDeltaEvent(delta=TextPartDelta(content_delta=content))
                | PartStartEvent(part=TextPart(content=content))
            ):
                self._send(Text, content)
            case (
                PartDeltaEvent(delta=ThinkingPartDelta(content_delta=str(content)))
                | PartStartEvent(part=ThinkingPart(content=content))
            ):
                self._send(Thinking, content)

    def _send(self, kind: type[Text | Thinking], content: str) -> None:
        content = storable(content)
        if kind not in self._started:
            if not (content := content.lstrip()):
                return
            self._started.add(kind)
            if self._lengths[kind]:
                content = f"\n\n{content}"  # a new round starts a new paragraph
        room = self._max_length - self._lengths[kind]
        if piece := content[:room]:
            self._lengths[kind] += len(piece)
            if kind is Text:
                self._pieces.append(piece)
            self._emit(kind(content=piece))
        if len(content) > room:
            raise errors.TurnFailed(errors.too_long())
