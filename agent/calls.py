"""Every tool call passes through here: it is timed, bounded, reported, and may pause."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _
from pydantic_ai import (
    ApprovalRequired,
    ModelRetry,
    ToolFailed,
)

from agent import errors
from agent.context import XiuxianAgentContext
from agent.events import Emit, Progress, Step, Stepped
from agent.history import Transcript
from agent.output import clipped
from agent.questions import CallState, NeedsAnswer, Paused
from agent.record import storable

if TYPE_CHECKING:
    from agent.run import Run

logger = logging.getLogger(__name__)


class Calls:
    """The tool calls of one loop. An `unattended` loop can neither write nor ask the user."""

    def __init__(
        self,
        run: "Run",
        emit: Emit,
        transcript: Transcript,
        *,
        max_steps: int,
        resumed: dict[str, CallState] | None = None,
        unattended: bool = False,
    ) -> None:
        self.unattended = unattended
        self._run = run
        self._emit = emit
        self._transcript = transcript
        self._max_steps = max_steps
        self._resumed = resumed or {}
        self._waiting: dict[str, tuple[CallState, NeedsAnswer]] = {}
        self._started = self._finished = 0
        self._one_at_a_time = asyncio.Lock()

    def paused(self, call_ids: list[str]) -> Paused:
        """The first of the waiting calls gets to ask; the others ask again after it."""
        asked = self._waiting[call_ids[0]][1]
        states = {call_id: self._waiting[call_id][0] for call_id in call_ids}
        return Paused(question=asked.question, call_id=call_ids[0], key=asked.key, calls=states)

    async def perform(
        self, name: str, call_id: str, invoke: Callable[[XiuxianAgentContext], Awaitable[str]]
    ) -> str:
        self._started += 1
        if self._started > self._max_steps:
            raise errors.TurnFailed(errors.too_many_steps())
        # Answers serve the paused calls alone, even if the provider uses one of their ids again.
        resumed = None if self._transcript.has_response else self._resumed.get(call_id)
        state = resumed or CallState()
        ctx = XiuxianAgentContext(self._run, name, call_id, state, self._reporter())
        start = time.monotonic()
        try:
            # In order, so that the next card shows its rows as the approved write left them.
            async with self._one_at_a_time if resumed else nullcontext():
                output, failed = await self._outcome(ctx, invoke)
        except NeedsAnswer as asked:
            if not self.unattended:
                self._waiting[call_id] = (state, asked)
                raise ApprovalRequired from None
            output = (
                f"Not resolved: only the user can choose. Report this.\n{asked.question.as_text()}"
            )
            failed = True
        output = clipped(storable(output), self._run.request.limits.tool_output_length)
        self._transcript.add_result(name, call_id, output, failed=failed)
        self._finished += 1
        step = Step(
            step_number=self._finished,
            tool_name=name,
            tool_input=self._transcript.arguments(call_id),
            tool_output=output,
            duration_ms=round((time.monotonic() - start) * 1000),
            status="error" if failed else "done",
            sub_steps=ctx.sub_steps,
        )
        self._emit(Stepped(step=step))
        if failed:
            raise ToolFailed(output)
        return output

    def _reporter(self) -> Callable[[Progress], None]:
        loop = asyncio.get_running_loop()

        def report(progress: Progress) -> None:
            loop.call_soon_threadsafe(self._emit, progress)

        return report

    async def _outcome(
        self, ctx: XiuxianAgentContext, invoke: Callable[[XiuxianAgentContext], Awaitable[str]]
    ) -> tuple[str, bool]:
        try:
            return await invoke(ctx), False
        except (ToolFailed, ModelRetry) as error:
            return str(error.message), True
        except ValidationError as error:
            return " ".join(error.messages), True
        except PermissionDenied:
            return _("You do not have permission to do that."), True
        except Exception:
            logger.exception("turn=%s tool %s raised", self._run.request.id, ctx.tool)
            return _("The tool failed with an internal error."), True
        finally:
            await asyncio.sleep(0)  # lets the tool's last notice go out before its step
