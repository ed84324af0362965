"""A Chat Completions model that reads the stream in batches. The library builds the requests."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar

from pydantic_ai.messages import FinishReason, ModelResponseStreamEvent
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import RequestUsage

from agent.providers.chunks import ChunkReader
from agent.providers.transport import Body

QUIET_WINDOW = 0.035
BUSY_WINDOW = 0.1
BUSY_STREAMS = 16
# A read this large means that more is already waiting.
BACKLOG_BYTES = 8192
FINISH_REASONS: dict[str, FinishReason] = {
    "stop": "stop",
    "tool_calls": "tool_call",
    "length": "length",
    "content_filter": "content_filter",
}


class MergingChatModel(OpenAIChatModel):
    async def _process_streamed_response(
        self, response: Any, model_request_parameters: ModelRequestParameters, *_: Any
    ) -> Any:
        return MergedResponse(model_request_parameters, self, response.response.extensions["body"])


@dataclass
class MergedResponse(StreamedResponse):
    _model: OpenAIChatModel
    _body: Body
    _timestamp: datetime = field(default_factory=lambda: datetime.now(UTC))
    open_streams: ClassVar[int] = 0

    async def _get_event_iterator(self) -> AsyncIterator[ModelResponseStreamEvent]:
        reader = ChunkReader()
        MergedResponse.open_streams += 1
        try:
            async for data in self._body:
                reader.feed(data)
                sent = False
                for event in self._text_events(reader):
                    sent = True
                    yield event
                if reader.error:
                    raise ValueError(f"The provider sent an error: {reader.error}")
                if sent and not reader.finish_reason and len(data) < BACKLOG_BYTES:
                    await self._let_pieces_gather()
        finally:
            MergedResponse.open_streams -= 1
        for event in self._parts_manager.release_held_text():
            yield event
        for call in reader.calls:
            yield self._parts_manager.handle_tool_call_part(
                vendor_part_id=None, tool_name=call.name, args=call.json(), tool_call_id=call.id
            )
        self._usage = RequestUsage(
            input_tokens=reader.usage.get("prompt_tokens") or 0,
            output_tokens=reader.usage.get("completion_tokens") or 0,
        )
        if reader.finish_reason:
            self.finish_reason = FINISH_REASONS.get(reader.finish_reason, "error")
            self.provider_details = {"finish_reason": reader.finish_reason}

    async def _let_pieces_gather(self) -> None:
        window = BUSY_WINDOW if MergedResponse.open_streams > BUSY_STREAMS else QUIET_WINDOW
        await self._body.rest(window)

    def _text_events(self, reader: ChunkReader) -> Iterator[ModelResponseStreamEvent]:
        for name, text in reader.take():
            if name == "content":
                yield from self._parts_manager.handle_text_delta(
                    vendor_part_id=name, content=text, thinking_tags=("<think>", "</think>")
                )
            else:
                yield from self._parts_manager.handle_thinking_delta(
                    vendor_part_id=name, id=name, content=text, provider_name=self.provider_name
                )

    async def close_stream(self) -> None:
        await self._body.aclose()

    @property
    def model_name(self) -> str:
        return self._model.model_name

    @property
    def provider_name(self) -> str:
        return self._model.system

    @property
    def provider_url(self) -> None:
        return None  # it would be stored with the history, and may hold a password

    @property
    def timestamp(self) -> datetime:
        return self._timestamp
