"""A turn that runs in this process, detached from any request."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial

from django.db import InterfaceError, OperationalError

from agent import errors
from agent.events import Event, Failure, Write
from agent.questions import Pause
from agent.runtime.direct import DirectRun
from agent.runtime.turn import Run, TurnInput
from agent.runtime.undo import UndoRun
from conversations import conf
from conversations.models import Status
from conversations.teaching.lessons import Teacher
from conversations.turns import events, storage
from conversations.turns.admission import Admitted, Ask
from conversations.turns.detached import detach
from conversations.turns.draft import Draft
from conversations.turns.log import TurnLog
from conversations.turns.metadata import Metadata
from conversations.turns.threads import storage_threads

logger = logging.getLogger(__name__)

# How long the response may take, on a loaded server, to get through the middleware.
FIRST_READER_SECONDS = 30
# How often a reader on another worker says that it is there.
REMOTE_READER_SECONDS = 1.0
# How long a finished answer waits for a database that is away.
KEEP_TRYING_SECONDS = 3600


class LiveTurn:
    """Made in its request's context, which all of its work then has."""

    def __init__(self, ask: Ask, admitted: Admitted, log: TurnLog) -> None:
        self.turn = admitted.turn
        self.id = str(self.turn.pk)
        self.is_ending = False
        self._ask = ask
        self._admitted = admitted
        self._log = log
        self._draft = Draft(Metadata.from_json(self.turn.answer.metadata))
        self._selected_id: str | None = self.turn.prompt.metadata.get("selectedId")
        self.context = copy_context()
        # Turns for which this is equal have their rows in the same tables.
        self.storage = ask.access.tenant, ask.access.scope
        self._run: Run | None = None
        self._write: Write | None = None
        self._saved = (0, 0, 0)
        self._stopped_as = Status.STOPPED
        self._readers = 0
        self._unread: asyncio.TimerHandle | asyncio.Task[None]
        self._unread = asyncio.get_running_loop().call_later(FIRST_READER_SECONDS, self.left_unread)
        log.append(events.Started())
        self._work = detach(self._answer(), self.context)
        self.task = detach(self._end_after_work(), self.context)

    def stop(self, status: Status = Status.STOPPED) -> None:
        """Cancel the work. The text so far is stored with `status`."""
        if not self.is_ending:
            self.is_ending = True
            self._stopped_as = status
            self._work.cancel()

    @contextmanager
    def being_read(self) -> Iterator[None]:
        """Count a reader, whose leaving may stop the turn."""
        self._readers += 1
        self._unread.cancel()
        try:
            yield
        finally:
            self._readers -= 1
            self.left_unread()

    def left_unread(self) -> None:
        """If nobody reads, stop: at once, or after the grace period if it is resumable."""
        if self._readers or self.is_ending:
            return
        self._unread.cancel()
        if self._ask.resumable:
            self._unread = detach(self._stop_after_grace(), self.context)
        else:
            self.stop()

    async def _stop_after_grace(self) -> None:
        grace = conf.config().resume_grace_seconds
        await asyncio.sleep(grace)
        while True:
            with suppress(OperationalError, InterfaceError):
                within = grace + 2 * REMOTE_READER_SECONDS
                if not await storage_threads.run(storage.is_read_elsewhere, self.turn, within):
                    return self.stop()
            await asyncio.sleep(REMOTE_READER_SECONDS)

    def snapshot(self) -> storage.Snapshot | None:
        """What has changed since the last snapshot."""
        if self.is_ending or not self._run:
            return None
        draft, memory = self._draft, self._run.memory
        before = self._saved
        now = self._saved = (draft.text_changes, draft.metadata_changes, len(memory.messages))
        if now == before:
            return None
        return storage.Snapshot(
            self.turn,
            draft.content(),
            draft.metadata().as_json() if now[1] != before[1] else None,
            memory.as_json() if now[2] != before[2] else None,
        )

    def snapshot_was_lost(self) -> None:
        """Make the next snapshot a whole one."""
        self._saved = (-1, -1, -1)

    def _emit(self, event: Event) -> None:
        # A sync tool ends only at its next statement, and may still report after its turn is over.
        if not self._work.done():
            self._draft.add(event)
            self._log.append(event)

    async def _answer(self) -> Pause | None:
        ask, question, lessons = self._ask, self._admitted.question, self._admitted.lessons
        given = TurnInput(
            id=self.id,
            text=self.turn.prompt.content,
            past=self._admitted.past,
            pause=Pause.model_validate(question.paused) if question else None,
            selected_id=self._selected_id,
            topic_id=self.turn.conversation.topic_id or None,
            thinking=ask.thinking,
            plan=ask.plan,
            limits=conf.config().limits,
            teacher=Teacher(lessons, ask.access) if lessons else None,
        )
        record_write = partial(storage.record_write, self.turn)
        if undoing := self._admitted.undoing:
            undone_id, record = undoing.turn_id, undoing.record
            self._run = UndoRun(ask.access, undone_id, record, given, self._emit, record_write)
        elif ask.client:
            self._run = DirectRun(ask.access, ask.call, given, self._emit, record_write)
        else:
            self._run = Run(ask.access, conf.provider(), given, self._emit, record_write)
        async with asyncio.timeout(ask.timeout):
            return await self._run.execute()

    async def _end_after_work(self) -> None:
        await asyncio.wait([self._work])
        self.is_ending = True
        self._unread.cancel()
        if writing := self._run and self._run.writing:
            # A commit cannot be stopped, and the ending must say whether it was made.
            await asyncio.wait([writing])
            if not (writing.cancelled() or writing.exception()):
                self._write = writing.result()
        storing = detach(self._store(), self.context)
        await asyncio.wait([storing], timeout=conf.config().lease_seconds)
        if not (closing := storing.done() and storing.result()):
            metadata = self._draft.metadata().model_copy(update={"error": errors.interrupted()})
            text = self._draft.content()
            closing = events.ending(
                self.turn.answer_id, "failed", text, metadata.with_write(self._write)
            )
        for event in closing:
            self._log.append(event)

    def _outcome(self) -> storage.Outcome:
        pause, run, question = None, self._run, self._admitted.question
        metadata = self._draft.metadata()
        if self._work.cancelled():
            status = self._stopped_as
            metadata.error = errors.interrupted() if status == Status.INTERRUPTED else None
        elif error := self._work.exception():
            status, metadata.error = Status.FAILED, self._explain(error)
        else:
            pause = self._work.result()
            status = Status.AWAITING_INPUT if pause else Status.COMPLETED
        metadata.duration_ms = self._draft.elapsed_ms()
        metadata.usage = run.usage if run else None
        metadata.write = self._write
        metadata.cards = pause.cards if pause else None
        typed = run.typed_choice if run and status in storage.FINISHED else None
        continued = question if self._selected_id else None
        return storage.Outcome(
            status=status,
            content=self._draft.content(),
            metadata=metadata,
            memory=run.memory.as_json() if run else self.turn.memory,
            next_seq=len(self._log.entries),
            pause=pause,
            first_message_id=continued.first_message_id if continued else self.turn.answer_id,
            typed_choice=(question, typed) if question and typed else None,
        )

    def _bare_outcome(self) -> storage.Outcome:
        """The text alone, for when something else in the turn cannot be stored."""
        metadata = Metadata.from_json(self.turn.answer.metadata)
        metadata.error = errors.internal_error()
        metadata.usage = self._run.usage if self._run else None
        text, next_seq = self._draft.content(), len(self._log.entries)
        return storage.Outcome(Status.FAILED, text, metadata, self.turn.memory, next_seq)

    def _explain(self, error: BaseException) -> Failure:
        if isinstance(error, TimeoutError):
            return errors.timed_out()
        if isinstance(error, errors.TurnFailed):
            logger.warning("turn=%s %s", self.id, error)
            return error.failure
        if isinstance(error, errors.ModelNotConfigured):
            logger.error("turn=%s %s", self.id, error)
            return errors.not_configured()
        logger.error("turn=%s crashed", self.id, exc_info=error)
        return errors.internal_error()

    async def _store(self) -> list[events.Event]:
        """Commit the ending and return its events; none if that proves impossible."""
        for outcome in (self._outcome, self._bare_outcome):
            try:
                return await self._store_patiently(outcome())
            except Exception:
                logger.exception("turn=%s could not be stored", self.id)
        return []

    async def _store_patiently(self, outcome: storage.Outcome) -> list[events.Event]:
        deadline = time.monotonic() + KEEP_TRYING_SECONDS
        while True:
            try:
                closing = await storage_threads.run(storage.end, self.turn, outcome)
                logger.info(
                    "turn=%s %s after %d ms", self.id, outcome.status, self._draft.elapsed_ms()
                )
                return closing or await storage_threads.run(storage.end_late, self.turn, outcome)
            except (OperationalError, InterfaceError):
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.5)
