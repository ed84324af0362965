"""A turn with no model of ours: an outside client names the one call to make."""

from collections.abc import Callable
from typing import Any, NoReturn

from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from agent.calls.access import Access
from agent.calls.runner import Call
from agent.errors import ModelNotConfigured
from agent.events import Emit, Write
from agent.providers import Provider
from agent.questions import Pause
from agent.runtime.answer import Answer
from agent.runtime.loop import connected
from agent.runtime.turn import Run, TurnInput


def _refuse(*request: Any) -> NoReturn:
    raise ModelNotConfigured("A call from an outside client has no model.")


# A toolset is always handed a model, though hardly any uses it.
NO_MODEL = Provider(FunctionModel(_refuse))


class DirectRun(Run):
    """Makes `call` or, without one, continues the call whose question `given` answers."""

    def __init__(
        self,
        access: Access,
        call: Call | None,
        given: TurnInput,
        emit: Emit,
        record_write: Callable[[Write], None],
    ) -> None:
        super().__init__(access, NO_MODEL, given, emit, record_write)
        self._call = call

    async def execute(self) -> Pause | None:
        """Returns the call, if it waits for the user."""
        given = self._given
        self._caller.message = ""  # the user's own words stay with the client
        self._caller.offers_undo = False
        async with connected(self._access.toolkit, NO_MODEL) as toolkit:
            tools = {tool.name: tool for tool in toolkit.tools}
            calls = self._calls(tools, Answer(self._emit, given.limits.answer_length))
            if self._call is None:
                assert given.pause
                assert given.selected_id
                return await self._resume(calls, given.pause, given.selected_id)
            part = ToolCallPart(self._call.tool, self._call.arguments)
            pause = await calls.run([part])
            # No model will read it, so the memory holds only a call that is to be continued.
            self.memory.messages[:] = [ModelResponse([part])] if pause else []
            return pause
