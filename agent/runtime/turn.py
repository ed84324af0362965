"""One turn of an assistant, from the user's message to an answer or a question."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from agent.calls.access import Access
from agent.calls.runner import Caller
from agent.events import Emit, Event, Planned, PlanThinking, Step, Thinking, Usage, Write
from agent.limits import Limits
from agent.providers import Provider
from agent.questions import Pause
from agent.runtime.answer import Answer
from agent.runtime.calls import Calls
from agent.runtime.history import History
from agent.runtime.loop import Loop, connected
from agent.runtime.memory import Memory, PastTurn
from agent.runtime.planner import guidance, make_plan
from agent.runtime.prompt import system_prompt, time_note
from agent.runtime.sub_agents import DispatchTool
from agent.runtime.teacher import Teacher, mark_verified
from agent.runtime.typed_choice import TypedChoice
from agent.tools.base import BaseTool


@dataclass(frozen=True, kw_only=True)
class TurnInput:
    """`pause` ended the previous turn: `selected_id` answers it, or else it is dropped."""

    id: str
    text: str
    past: Sequence[PastTurn] = ()
    pause: Pause | None = None
    selected_id: str | None = None
    topic_id: str | None = None
    thinking: bool | None = False
    plan: bool = False
    limits: Limits = field(default_factory=Limits)
    teacher: Teacher | None = None


class Run:
    """Runs one turn. `record_write` is called inside an approved change's transaction."""

    def __init__(
        self,
        access: Access,
        provider: Provider,
        given: TurnInput,
        emit: Emit,
        record_write: Callable[[Write], None],
    ) -> None:
        self.usage = Usage()
        self.memory = Memory([])
        self._access, self._provider, self._given, self._report = access, provider, given, emit
        self._history = History(
            given.past, given.text, given.selected_id, self.memory, given.limits.history_length
        )
        self._superseded = None if given.selected_id else given.pause
        if self._superseded:
            self.memory.close_waiting_calls(self._superseded)
        self._typed_choice = TypedChoice(self._superseded)
        self._sub_steps: dict[str, list[Step]] = {}
        memories = [*(turn.memory for turn in self._history.past), self.memory]
        self._caller = Caller(
            turn_id=given.id,
            access=access,
            limits=given.limits,
            record_write=record_write,
            topic_id=given.topic_id,
            known_rows={row for memory in memories for row in memory.rows},
            message=self._history.last_typed,
        )

    @property
    def writing(self) -> asyncio.Task[Write] | None:
        """The approved change. Cancelling `execute` leaves it running, so wait for it."""
        return self._caller.writing

    @property
    def typed_choice(self) -> str | None:
        """The id of the card that the user's words picked, if they clearly picked one."""
        return self._typed_choice.selected_id

    async def execute(self) -> Pause | None:
        """Returns the calls that wait for the user, if any do. Raises TurnFailed."""
        given, access = self._given, self._access
        async with connected(access.toolkit, self._provider) as toolkit:
            tools = {tool.name: tool for tool in (*toolkit.tools, *self._own_tools())}
            instructions = system_prompt(toolkit, access.user_line, given.topic_id)
            answer = Answer(self._emit, given.limits.answer_length)
            calls = self._calls(tools, answer)
            if given.teacher:
                self._history.advice = await given.teacher.advice(self._history.last_typed)
            if given.pause and given.selected_id:
                if pause := await self._resume(calls, given.pause, given.selected_id):
                    return pause
            else:
                self.memory.note = await self._note(instructions, tools)
            loop = Loop(
                provider=self._provider,
                instructions=instructions,
                tools=tools,
                thinking=given.thinking,
                history=self._history,
                memory=self.memory,
                answer=answer,
                calls=calls,
                usage=self.usage,
                may_retry=self.writing is None,
            )
            return await loop.run()

    def _calls(self, tools: Mapping[str, BaseTool], answer: Answer) -> Calls:
        return Calls(
            self._caller,
            tools,
            self.memory,
            self._emit,
            max_steps=self._given.limits.steps,
            answer=answer,
            typed_choice=self._typed_choice,
            sub_steps=self._sub_steps,
        )

    def _emit(self, event: Event) -> None:
        if self._given.teacher:
            mark_verified(self._given.teacher, event, self._report)
        # Some models reason even when told not to.
        if self._given.thinking is not False or not isinstance(event, Thinking | PlanThinking):
            self._report(event)

    def _own_tools(self) -> list[BaseTool]:
        tools = self._typed_choice.tools()
        if self._access.delegates:
            dispatch = DispatchTool(
                self._caller,
                self._provider,
                self.usage,
                self._emit,
                self._typed_choice,
                self._sub_steps,
            )
            tools.insert(0, dispatch)
        return tools

    async def _resume(self, calls: Calls, earlier: Pause, selected_id: str) -> Pause | None:
        states = earlier.answered(selected_id)
        pause = await calls.resume(self._history.waiting_calls(states), states)
        if pause and pause.asking_call.approved:  # a question cannot prolong an approval
            pause.cards.expires_at = earlier.cards.expires_at
        return pause

    async def _note(self, instructions: str, tools: Mapping[str, BaseTool]) -> str:
        """The time, what the user is looking at and, if one is wanted, the plan."""
        given, lines = self._given, [time_note(), *self._access.notes]
        if given.plan or self._access.plan:
            offer = [self._superseded.cards.as_text()] if self._superseded else []
            plan = await make_plan(
                self._provider,
                "\n".join(filter(None, [instructions, *lines, self._history.advice, *offer])),
                tools,
                self._history.past,
                given.text,
                thinking=given.thinking,
                emit=self._emit,
                usage=self.usage,
                limits=given.limits,
            )
            if plan:
                self._emit(Planned(plan=plan))
                lines.append(guidance(plan))
        return "\n".join(lines)
