"""Test an assistant with a scripted model: no server, no key, no chat tables."""

import json
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

from asgiref.sync import async_to_sync
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import Model
from pydantic_ai.models.function import AgentInfo, DeltaThinkingPart, DeltaToolCall, FunctionModel

from agent.assistant import Assistant
from agent.db import stay_on_calling_thread
from agent.errors import TurnFailed
from agent.events import Event, Failure, Progress, Step, Stepped, Text, Thinking, Write
from agent.history import PastTurn, selection_prompt
from agent.providers import Provider
from agent.questions import Paused, Question
from agent.run import Limits, Request, Run

__all__ = ["Chat", "Reply", "ScriptedModel", "call", "think"]

logger = logging.getLogger(__name__)


def call(tool: str, /, **arguments: Any) -> DeltaToolCall:
    """In a script: the model calls a tool."""
    return DeltaToolCall(tool, json.dumps(arguments))


def think(reasoning: str) -> DeltaThinkingPart:
    """In a script: the model reasons."""
    return DeltaThinkingPart(content=reasoning)


Part = str | DeltaToolCall | DeltaThinkingPart


class ScriptedModel(FunctionModel):
    """Gives `responses` in order. Each is text, a `call()`, or a list of parts sent together."""

    def __init__(self, *responses: Part | list[Part]) -> None:
        super().__init__(stream_function=self._respond, model_name="scripted")
        self.responses = list(responses)
        self.requests: list[list[ModelMessage]] = []
        self.offered_tools: list[str] = []
        self.ran_out = False

    async def _respond(self, messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[Any]:
        self.requests.append(list(messages))
        self.offered_tools = [tool.name for tool in info.function_tools]
        self.ran_out = not self.responses
        response = self.responses.pop(0)
        for index, part in enumerate(response if isinstance(response, list) else [response]):
            yield part if isinstance(part, str) else {index: part}


@dataclass
class Reply:
    events: list[Event] = field(default_factory=list)
    question: Question | None = None
    failure: Failure | None = None
    write: Write | None = None

    @property
    def text(self) -> str:
        return "".join(event.content for event in self.events if isinstance(event, Text))

    @property
    def thinking(self) -> str:
        return "".join(event.content for event in self.events if isinstance(event, Thinking))

    @property
    def progress(self) -> list[str]:
        return [event.content for event in self.events if isinstance(event, Progress)]

    @property
    def steps(self) -> list[Step]:
        return [event.step for event in self.events if isinstance(event, Stepped)]


class Chat:
    """A conversation between `user` and an assistant. Tools run in the test's own transaction."""

    def __init__(
        self,
        assistant: Assistant,
        user: Any,
        model: Model | Provider,
        *,
        topic_id: str | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.assistant = assistant
        self.user = user
        self.model = model
        self._options: dict[str, Any] = {"topic_id": topic_id, "limits": limits or Limits()}
        self._history: list[PastTurn] = []
        self._paused: Paused | None = None

    def send(self, message: str, *, thinking: bool | None = False, plan: bool = False) -> Reply:
        return self._turn(prompt=message, thinking=thinking, plan=plan)

    def choose(self, candidate_id: object) -> Reply:
        labels = {c.id: c.label for c in self._question().candidates}
        selected = str(candidate_id)
        if selected not in labels:
            raise AssertionError(f"{selected!r} was not offered; the candidates are {labels}.")
        return self._turn(prompt=selection_prompt(selected, labels[selected]), selected_id=selected)

    def approve(self) -> Reply:
        return self.choose(self._question("approval").candidates[0].id)

    def reject(self) -> Reply:
        return self.choose(self._question("approval").candidates[1].id)

    def _question(self, kind: str | None = None) -> Question:
        if not self._paused or kind not in (None, self._paused.question.kind):
            raise AssertionError(f"No {kind or 'question'} is open.")
        return self._paused.question

    def _turn(self, **fields: Any) -> Reply:
        # Like a new request, a turn starts from a user whose permissions are not cached.
        user = type(self.user)._default_manager.get(pk=self.user.pk)
        history, paused, self._paused = list(self._history), self._paused, None
        request = Request("test", user, history=history, paused=paused, **fields, **self._options)
        reply = Reply()

        def record(write: Write) -> None:
            reply.write = write

        provider = self.model if isinstance(self.model, Provider) else Provider(self.model)
        runs: list[Run] = []

        async def execute() -> Paused | None:
            runs.append(Run(self.assistant, provider, request, reply.events.append, record))
            try:
                return await runs[0].execute()
            finally:
                await provider.close()  # each turn has an event loop of its own

        token = stay_on_calling_thread.set(True)
        try:
            self._paused = async_to_sync(execute)()
        except TurnFailed as error:
            logger.warning("The turn failed: %s", error)
            reply.failure = error.failure
        finally:
            stay_on_calling_thread.reset(token)
        if isinstance(self.model, ScriptedModel) and self.model.ran_out:
            raise AssertionError("The model was asked for more responses than its script has.")
        self._history.append(
            PastTurn(request.prompt, reply.text, runs[0].transcript.as_json(), reply.write)
        )
        reply.question = self._paused.question if self._paused else None
        return reply
