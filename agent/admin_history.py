"""Puts an approved change into the admin history of the rows that it touched."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.apps import apps
from django.db.models import Model
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agent.questions import RowStamp
from agent.rows.stamps import changed_rows, stamp

_saved: ContextVar[list[tuple[Model, bool]] | None] = ContextVar("saved_rows", default=None)


@receiver(post_save)
def _note_save(instance: Model, created: bool, **kwargs: Any) -> None:
    if (saved := _saved.get()) is not None:
        saved.append((instance, created))


@contextmanager
def logged_in_admin(user: Any, description: str, arguments: list[Model]) -> Iterator[None]:
    """Logs each row saved inside and each argument that changed; failing those, the first one."""
    if not apps.is_installed("django.contrib.admin"):
        yield
        return
    from django.contrib.admin.models import ADDITION, CHANGE, DELETION, LogEntry
    from django.contrib.contenttypes.models import ContentType

    before: list[RowStamp] = [stamp(type(row), row.pk) for row in arguments]
    names = {(type(row), str(row.pk)): str(row) for row in arguments}
    saved: list[tuple[Model, bool]] = []
    token = _saved.set(saved)
    try:
        yield
    finally:
        _saved.reset(token)

    actions: dict[tuple[type[Model], str], int] = {}
    for row, created in saved:
        if row.pk is not None:
            key = (type(row), str(row.pk))
            names[key] = str(row)
            actions.setdefault(key, ADDITION if created else CHANGE)
    for changed in changed_rows(before):
        key = (apps.get_model(changed.model), changed.pk)
        actions[key] = CHANGE if stamp(*key).digest else DELETION
    for (model, pk), action in (actions or dict.fromkeys(list(names)[:1], CHANGE)).items():
        LogEntry.objects.create(
            user=user,
            content_type=ContentType.objects.get_for_model(model, for_concrete_model=False),
            object_id=pk,
            object_repr=names[model, pk][:200],
            action_flag=action,
            change_message=_("Approved in chat: %(change)s") % {"change": description},
        )
