"""Asks the model and makes its calls, until it has answered or a call needs the user."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _
from pydantic_ai.messages import ModelRequest, ModelResponse

from agent import errors
from agent.calls.access import Toolkit
from agent.events import Usage
from agent.providers import Provider
from agent.questions import Pause
from agent.runtime.answer import Answer
from agent.runtime.calls import Calls
from agent.runtime.history import History
from agent.runtime.memory import Memory
from agent.tools.base import BaseTool

logger = logging.getLogger(__name__)


@asynccontextmanager
async def connected(toolkit: Toolkit, provider: Provider) -> AsyncIterator[Toolkit]:
    """The toolkit, with its toolsets' tools and instructions added. Earlier names win."""
    tools, instructions = {tool.name: tool for tool in toolkit.tools}, [toolkit.instructions]
    async with AsyncExitStack() as stack:
        for toolset in toolkit.toolsets:
            offered = await stack.enter_async_context(toolset.connect(provider.model()))
            tools |= {tool.name: tool for tool in offered.tools if tool.name not in tools}
            instructions.append(offered.instructions)
        yield Toolkit("\n\n".join(filter(None, instructions)), list(tools.values()), [])


@dataclass(kw_only=True)
class Loop:
    """The loop that assistants and sub-agents both run on."""

    provider: Provider
    instructions: str
    tools: Mapping[str, BaseTool]
    thinking: bool | None
    history: History
    memory: Memory
    answer: Answer
    calls: Calls
    usage: Usage
    may_retry: bool = True

    async def run(self) -> Pause | None:
        """Returns the calls that wait for the user, if any do. Raises TurnFailed."""
        while (response := await self._respond()).tool_calls:
            if pause := await self.calls.run(response.tool_calls):
                return pause
        return None

    async def _respond(self) -> ModelResponse:
        """One response. If the provider will not take the history, it gets less of it."""
        reach = None
        while True:
            try:
                response = await self._request()
                break
            except errors.RequestRefused as refusal:
                if self.answer.has_new_text:
                    self.memory.refused = True
                    raise
                logger.info("Trying again with less history after: %s", refusal)
                if isinstance(refusal, errors.RequestTooLong) and self.history.shorten():
                    continue
                if reach is not None or (reach := self.history.forget_past()) is None:
                    self.memory.refused = True
                    raise
        if reach is not None:
            self.memory.reach = reach
            self.answer.remark(
                _("The model provider refused earlier messages, so they are left out.")
            )
        # A table is a whole answer, so the model need not add to it.
        if not response.tool_calls and not self.answer.has_new_text and not self.answer.has_table:
            raise errors.TurnFailed(errors.provider_failed(), "The response was empty.")
        if response.tool_calls or self.answer.has_new_text:
            self.memory.messages.append(response)
        self.memory.text_length = self.answer.length
        return response

    async def _request(self) -> ModelResponse:
        *earlier, last = self.history.messages()
        assert isinstance(last, ModelRequest)
        self.answer.begin_response()
        return await self.provider.respond(
            [*earlier, replace(last, instructions=self.instructions)],
            [tool.definition for tool in self.tools.values()],
            thinking=self.thinking,
            listener=self.answer,
            usage=self.usage,
            may_retry=self.may_retry and not self.answer.length,
        )
