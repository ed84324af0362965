"""This process's running turns: starts them, saves them on a beat, and stops them."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import InterfaceError, OperationalError, router

from agent.threads import UsersThreads, request_context, run_on, thread_context
from conversations import conf
from conversations.models import Status, Turn
from conversations.turns import broadcast, storage
from conversations.turns.admission import Admitted, Ask, TurnInProgress, admit
from conversations.turns.detached import detach
from conversations.turns.live import LiveTurn
from conversations.turns.log import MemoryEventLog
from conversations.turns.redis_log import RedisEventLog
from conversations.turns.shutdown import before_shutdown
from conversations.turns.threads import admission_threads, request_threads, storage_threads

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 1.5
STOP_WAIT_SECONDS = 5
# What reviewers see, and filter by, in the place of an outside client's unknown model.
CLIENTS_MODEL = "MCP"


class Worker:
    """The turns of one event loop, and their event log."""

    def __init__(self) -> None:
        config = conf.config()
        self.loop = asyncio.get_running_loop()
        self.turns: dict[str, LiveTurn] = {}
        self.log = (
            RedisEventLog(config.event_log_seconds, config.redis_url)
            if config.redis_url
            else MemoryEventLog(config.event_log_seconds)
        )
        self._admitting = 0
        self._closing = False
        detach(self._checkpoint_forever())
        detach(broadcast.listen(self._stop_here))

    async def submit(self, ask: Ask) -> Turn:
        """Start a turn, or join the one that has the same idempotency key. Raises Refusal."""
        # Shielded: a disconnect must not fall between storing the turn and starting it.
        starting = detach(self._start(ask), request_context())
        try:
            return (await asyncio.shield(starting)).turn
        except asyncio.CancelledError:
            starting.add_done_callback(self._started_unread)
            raise

    def _started_unread(self, starting: asyncio.Task[Admitted]) -> None:
        if starting.cancelled() or starting.exception() or not starting.result().is_new:
            return
        if live := self.turns.get(str(starting.result().turn.pk)):
            live.left_unread()

    async def _start(self, ask: Ask) -> Admitted:
        try:
            admitted = await self._admit(ask)
        except TurnInProgress as refusal:
            live = self.turns.get(refusal.turn_id)
            if live and not live.is_ending:
                raise
            if live:  # the user pressed Stop and typed on at once
                await asyncio.wait([live.task], timeout=STOP_WAIT_SECONDS)
            admitted = await self._admit(ask)
        if admitted.is_new:
            turn_id = str(admitted.turn.pk)
            live = self.turns[turn_id] = LiveTurn(ask, admitted, self.log.open(turn_id))
            live.task.add_done_callback(lambda _: self._forget(live))
            broadcast.conversation_changed(admitted.turn.conversation, ask.user)
            if self._closing:
                live.stop(Status.INTERRUPTED)
        return admitted

    async def _admit(self, ask: Ask) -> Admitted:
        has_room = len(self.turns) + self._admitting < conf.config().max_turns
        model = ""
        with suppress(ImproperlyConfigured):  # the turn itself reports this
            model = CLIENTS_MODEL if ask.client else conf.provider().name
        self._admitting += 1
        try:
            claim = partial(admit, ask, model, has_capacity=has_room and not self._closing)
            return await run_on(UsersThreads(admission_threads, ask.user.pk), claim)
        finally:
            self._admitting -= 1

    def _forget(self, live: LiveTurn) -> None:
        del self.turns[live.id]
        broadcast.conversation_changed(live.turn.conversation, live.turn.user)

    async def stop(self, turn_id: Any) -> str:
        """Stop a turn on whichever worker runs it, and return its status once it has ended."""
        turns = Turn.objects.filter(pk=turn_id)
        self._stop_here(str(turn_id))
        if live := self.turns.get(str(turn_id)):
            await asyncio.wait([live.task], timeout=STOP_WAIT_SECONDS)
        # The flag reaches the other worker at its next checkpoint, should the message be lost.
        elif await request_threads.run(
            turns.filter(status=Status.RUNNING).update, stop_requested=True
        ):
            broadcast.stop_turn(str(turn_id))

        def current_status() -> str:
            storage.end_abandoned(turns)
            return turns.values_list("status", flat=True).first() or Status.STOPPED

        deadline = self.loop.time() + STOP_WAIT_SECONDS
        while (status := await request_threads.run(current_status)) == Status.RUNNING:
            if self.loop.time() > deadline:
                break
            await asyncio.sleep(0.05)
        return status

    def _stop_here(self, turn_id: str) -> None:
        if live := self.turns.get(turn_id):
            live.stop()

    async def _checkpoint_forever(self) -> None:
        with before_shutdown(self._interrupt_all):
            while True:
                await asyncio.gather(self._checkpoint(), asyncio.sleep(CHECKPOINT_SECONDS))

    async def _checkpoint(self) -> None:
        """Save all turns in one go; but where the chat's tables may differ by tenant, by tenant."""
        groups: dict[object, list[LiveTurn]] = defaultdict(list)
        for live in self.turns.values():
            is_routed = bool(router.routers) or live.context.run(thread_context.get) is not None
            groups[live.storage if is_routed else None].append(live)
        await asyncio.gather(*(detach(self._save(t), t[0].context) for t in groups.values()))

    async def _save(self, turns: list[LiveTurn]) -> None:
        try:
            snapshots = [snapshot for live in turns if (snapshot := live.snapshot())]
            wanted = await storage_threads.run(storage.checkpoint, [t.id for t in turns], snapshots)
        except Exception as error:
            logger.warning("%d running turns could not be saved: %r", len(turns), error)
            for live in turns:
                live.snapshot_was_lost()
            if len(turns) > 1 and not isinstance(error, OperationalError | InterfaceError):
                for live in turns:  # one of them may be to blame, and must not cost the others
                    await self._save([live])
            return
        for live in turns:
            if live.id not in wanted:
                live.stop()

    async def _interrupt_all(self) -> None:
        self._closing = True
        for live in self.turns.values():
            live.stop(Status.INTERRUPTED)
        while self.turns or self._admitting:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        await self.log.flush()
        await asyncio.sleep(0.1)  # lets the readers send their endings


_worker: Worker | None = None


def worker() -> Worker:
    """The worker of the running event loop. A server has one loop; tests may have many."""
    global _worker
    if _worker is None or _worker.loop is not asyncio.get_running_loop():
        _worker = Worker()
    return _worker
