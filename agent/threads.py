"""The one place where async code crosses to the ORM, and what it carries along."""

import asyncio
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import AsyncToSync, SyncToAsync, sync_to_async
from django.db import close_old_connections, connections
from django.db.backends.signals import connection_created

from agent.bounds.connection_limit import connection_limit
from agent.bounds.stopping import Stop

P = ParamSpec("P")
R = TypeVar("R")
THREAD_PREFIX = "xiuxian-chat-"
TOOL_THREADS = 64
TOOL_THREADS_PER_USER = 4

_Queued = tuple[Future[Any], Callable[[], Any]]
ThreadContext = Callable[[], AbstractContextManager[Any]]
Around = Callable[[Hashable], AbstractContextManager[Any]]
# Gives a thread the state that the request's own thread had. See `Assistant(context=…)`.
thread_context: ContextVar[ThreadContext | None] = ContextVar("thread_context", default=None)


def request_context() -> Context:
    """The current request's context variables, less those that tie code to its thread."""
    context = Context()
    for variable, value in copy_context().items():
        if variable is not SyncToAsync.thread_sensitive_context:
            context.run(variable.set, value)
    context.run(setattr, AsyncToSync.executors, "current", None)
    return context


@contextmanager
def entered(context: ThreadContext | None) -> Iterator[None]:
    """Enter a request's context on this thread, and on those that are started from inside."""
    token = thread_context.set(context)
    try:
        with (context or nullcontext)():
            yield
    finally:
        thread_context.reset(token)


@contextmanager
def thread_in_this_transaction() -> Iterator[Executor]:
    """A new thread that uses this one's database connections."""
    shared = connections.all()

    def use_them() -> None:
        for connection in shared:
            connections[connection.alias] = connection

    with ExitStack() as stack:
        for connection in shared:
            connection.inc_thread_sharing()
            stack.callback(connection.dec_thread_sharing)
        yield stack.enter_context(ThreadPoolExecutor(1, THREAD_PREFIX, use_them))


def run_apart(function: Callable[[], R]) -> R:
    """Call `function` in this transaction, but keep its thread-locals and variables from ours."""
    with (
        thread_in_this_transaction() as thread,
        asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
    ):
        # Only asgiref can carry its Locals, such as the language, to another thread.
        return runner.run(run_on(thread, function), context=request_context())


async def run_on(executor: Executor, function: Callable[[], R]) -> R:
    """Call `function` on one of the executor's threads, with the request's state."""

    def call() -> R:
        try:
            with (thread_context.get() or nullcontext)():
                return function()
        except (SystemExit, KeyboardInterrupt, StopIteration) as error:
            # As they are, these would end the event loop, or never reach the caller.
            raise RuntimeError(f"{type(error).__name__} was raised on a thread") from error

    task = asyncio.current_task()
    cancelled_before = task.cancelling() if task else 0
    try:
        result: R = await sync_to_async(call, thread_sensitive=False, executor=executor)()  # type: ignore[call-overload]
    finally:
        # asgiref hands a cancellation to async code inside, which may turn it into anything.
        if task and task.cancelling() > cancelled_before:
            raise asyncio.CancelledError
    return result


async def run_until_cancelled(executor: Executor, function: Callable[[], R]) -> R:
    """Like `run_on`, but cancelling it stops `function`, and its statement in the database."""
    stop = Stop()
    try:
        return await run_on(executor, partial(stop.run, function))
    except asyncio.CancelledError:
        stop.request()
        raise


class Threads(ThreadPoolExecutor):
    """A bounded pool of threads that hold a database connection only while they work."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(size, thread_name_prefix=THREAD_PREFIX + name)
        connection_created.connect(_wait_for_sqlite)

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        """Queue a call, between the clean-ups that Django makes around a request."""

        def work() -> R:
            close_old_connections()
            try:
                return function(*args, **kwargs)
            finally:
                close_old_connections()

        return super().submit(work)

    async def run(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Call `function` on one of these threads, with the request's state."""
        return await run_on(self, partial(function, *args, **kwargs))


def _wait_for_sqlite(connection: Any, **kwargs: Any) -> None:
    """A transaction that reads first would fail at once, rather than wait, if another writes."""
    if connection.vendor == "sqlite" and threading.current_thread().name.startswith(THREAD_PREFIX):
        connection.transaction_mode = connection.transaction_mode or "IMMEDIATE"


class FairThreads:
    """A pool of which one user gets only a share, so that their slow calls hold up nobody else.

    `around` is entered around each call, and is given its user.
    """

    def __init__(self, name: str, size: int, share: int, around: Around = nullcontext) -> None:
        self._threads, self._share, self._around = Threads(name, size), share, around
        self._lock = threading.Lock()
        self._running: dict[Hashable, int] = defaultdict(int)
        self._waiting: dict[Hashable, deque[_Queued]] = defaultdict(deque)

    def queue(self, user: Hashable, call: Callable[[], R]) -> Future[R]:
        """Run `call` behind this user's other calls. One that outlives its turn still counts."""
        future: Future[R] = Future()
        with self._lock:
            self._waiting[user].append((future, call))
            if self._running[user] < self._share:
                self._running[user] += 1
                self._threads.submit(self._work, user)
        return future

    def _work(self, user: Hashable) -> None:
        with self._lock:
            future, call = self._waiting[user].popleft() if self._waiting[user] else (None, None)
        if future and call and future.set_running_or_notify_cancel():
            try:
                with self._around(user):
                    result = call()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(result)
        with self._lock:
            if self._waiting[user]:
                with suppress(RuntimeError):  # the process is ending
                    self._threads.submit(self._work, user)  # behind the other users' calls
                return
            self._running[user] -= 1
            if not self._running[user]:
                del self._running[user], self._waiting[user]


class UsersThreads(Executor):
    """One user's share of a pool."""

    def __init__(self, pool: FairThreads, user: Hashable) -> None:
        self._pool, self._user = pool, user

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        """Queue a call behind this user's other calls."""
        return self._pool.queue(self._user, partial(function, *args, **kwargs))


def user_key(user: Any) -> Hashable:
    """Call it in the request. Tenants with a schema each may have users with the same key."""
    return user.pk, getattr(connections["default"], "schema_name", None)


tool_threads = FairThreads("tool", TOOL_THREADS, TOOL_THREADS_PER_USER, connection_limit.applied)
