"""Writes: asked first, made once, and recorded in the same transaction."""

import asyncio
import hashlib
import inspect
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any

from asgiref.sync import async_to_sync
from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, router, transaction
from django.db.models import Model
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.arguments import Arguments
from agent.context import XiuxianAgentContext
from agent.db import tool_threads
from agent.events import Write
from agent.output import as_output, clipped
from agent.questions import Detail, NeedsAnswer, Question, RowStamp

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
        ctx.state.stamps = [_stamp(type(row), row.pk) for row in arguments.rows]
        raise NeedsAnswer("approval", question)

    def write() -> Write:
        stamps = ctx.state.stamps
        databases = {router.db_for_write(apps.get_model(stamp.model)) for stamp in stamps}
        with ExitStack() as stack:
            for database in {DEFAULT_DB_ALIAS} | databases:
                stack.enter_context(transaction.atomic(database))
            if changed_rows(stamps, lock=True):
                raise ToolFailed(_("The record has changed since, so nothing was done."))
            values = arguments.resolve(ctx)
            description = question_for(values).question
            names = [str(row) for row in arguments.rows]
            run = async_to_sync(function) if inspect.iscoroutinefunction(function) else function
            result = run(**values)
            _add_admin_history(
                ctx, dict(zip(_keys(stamps), names, strict=True)), result, description
            )
            return record(ctx, description, result)

    if ctx.state.approved is None:
        return await tool_threads.run(ask)
    if not ctx.state.approved:
        return REJECTED
    return await see_through(ctx, tool_threads.run(write))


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


def changed_rows(stamps: list[RowStamp], *, lock: bool = False) -> list[RowStamp]:
    """The stamped rows that have since been changed or deleted."""
    # A fixed order, so that two writes cannot wait for each other's locks.
    ordered = sorted(stamps, key=lambda stamp: (stamp.model, stamp.pk))
    return [s for s in ordered if s != _stamp(apps.get_model(s.model), s.pk, lock=lock)]


def _stamp(model: type[Model], pk: Any, *, lock: bool = False) -> RowStamp:
    rows = model._base_manager.using(router.db_for_write(model)).filter(pk=pk).order_by()
    values = list((rows.select_for_update() if lock else rows).values_list())
    digest = hashlib.sha256(repr(values).encode()).hexdigest() if values else ""
    return RowStamp(model=model._meta.label_lower, pk=str(pk), digest=digest)


def _keys(stamps: list[RowStamp]) -> list[tuple[str, str]]:
    return [(stamp.model, stamp.pk) for stamp in stamps]


def _add_admin_history(
    ctx: XiuxianAgentContext, names: dict[tuple[str, str], str], result: Any, description: str
) -> None:
    """Log on each row that changed and on a returned new row; failing those, on the first row."""
    if not apps.is_installed("django.contrib.admin"):
        return
    from django.contrib.admin.models import ADDITION, CHANGE, DELETION, LogEntry
    from django.contrib.contenttypes.models import ContentType

    actions = {
        (label, pk): CHANGE if _stamp(apps.get_model(label), pk).digest else DELETION
        for label, pk in _keys(changed_rows(ctx.state.stamps))
    }
    if isinstance(result, Model) and result.pk is not None:
        key = (result._meta.label_lower, str(result.pk))
        if key not in names:
            names[key], actions[key] = str(result), ADDITION
    for (label, pk), action in (actions or dict.fromkeys(list(names)[:1], CHANGE)).items():
        LogEntry.objects.create(
            user=ctx.user,
            content_type=ContentType.objects.get_for_model(
                apps.get_model(label), for_concrete_model=False
            ),
            object_id=pk,
            object_repr=names[label, pk][:200],
            action_flag=action,
            change_message=_("Approved in chat: %(change)s") % {"change": description},
        )
