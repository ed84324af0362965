"""Writes: asked first, made once, and recorded in the same transaction."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from asgiref.sync import async_to_sync
from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, router, transaction
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.admin_history import logged_in_admin
from agent.arguments import Arguments
from agent.context import XiuxianAgentContext
from agent.db import tool_threads
from agent.events import Write
from agent.output import as_output, as_plain, clipped
from agent.questions import Detail, NeedsAnswer, Question, RowStamp
from agent.rows.stamps import changed_rows, stamp

logger = logging.getLogger(__name__)

REJECTED = "The user rejected this change. Nothing was changed."


def approval_question(tool: str, template: str | None, shown: dict[str, str]) -> Question:
    text = template.format(**shown) if template else _("Run %(tool)s?") % {"tool": tool}
    details = [Detail(name=name, value=value) for name, value in shown.items()]
    return Question.approval(tool, text, details)


async def write_once_approved(
    ctx: XiuxianAgentContext,
    function: Callable[..., Any],
    arguments: Arguments,
    template: str | None,
) -> str:
    def question_for(values: dict[str, Any]) -> Question:
        shown = {name: arguments.display(value) for name, value in values.items()}
        return approval_question(ctx.tool, template, shown)

    def ask() -> str:
        question = question_for(arguments.resolve(ctx))
        ctx.state.stamps = [stamp(type(row), row.pk) for row in arguments.rows]
        raise NeedsAnswer("approval", question)

    def write() -> Write:
        committed: list[Write] = []
        try:
            with _one_transaction(ctx.state.stamps):
                # First in line, so it runs even if one of the tool's own callbacks then raises.
                transaction.on_commit(lambda: committed.append(made))
                made = make()
        except Exception:
            if not committed:
                raise
            logger.exception("turn=%s %s raised after its commit", ctx.run.request.id, ctx.tool)
        return made

    def make() -> Write:
        if changed_rows(ctx.state.stamps, lock=True):
            raise ToolFailed(_("The record has changed since, so nothing was done."))
        values = arguments.resolve(ctx)
        description = question_for(values).question
        run = async_to_sync(function) if inspect.iscoroutinefunction(function) else function
        with logged_in_admin(ctx.user, description, arguments.rows):
            result = run(**values)
        return record(ctx, description, result)

    if ctx.state.approved is None:
        return await tool_threads.run(ask)
    if not ctx.state.approved:
        return REJECTED
    return await see_through(ctx, tool_threads.run(write))


@contextmanager
def _one_transaction(stamps: list[RowStamp]) -> Iterator[None]:
    others = {router.db_for_write(apps.get_model(s.model)) for s in stamps} - {DEFAULT_DB_ALIAS}
    with ExitStack() as stack:
        for database in [DEFAULT_DB_ALIAS, *others]:
            stack.enter_context(transaction.atomic(database))
        yield


def as_approved(
    ctx: XiuxianAgentContext, values: dict[str, Any], validate: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    """The arguments that the card showed. Validating anew may generate other defaults."""
    state = ctx.state
    if not state.approved:
        state.arguments = as_plain(values)
    elif as_plain(values) != state.arguments:
        values = validate(state.arguments)
        if as_plain(values) != state.arguments:
            raise ToolFailed("The arguments are no longer those approved. Nothing was changed.")
    return values


def record(ctx: XiuxianAgentContext, description: str, result: Any) -> Write:
    output = clipped(as_output(result), ctx.run.request.limits.tool_output_length)
    write = Write(tool=ctx.tool, call_id=ctx.call_id, description=description, output=output)
    ctx.run.record_write(write)
    return write


async def see_through(ctx: XiuxianAgentContext, writing: Coroutine[Any, Any, Write]) -> str:
    """Await a write that stopping the turn must not abandon."""
    ctx.run.writing = asyncio.create_task(writing)
    write = await asyncio.shield(ctx.run.writing)
    ctx.notify(_("The approved change was made."))
    return write.output
