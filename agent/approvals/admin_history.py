"""Finds the rows that an approved change touched, and puts it into their admin history."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from django.apps import apps
from django.db.models import Model
from django.db.models.signals import post_save
from django.utils.translation import gettext as _

from agent.approvals.change import Preview
from agent.approvals.changed_values import announcing_changes
from agent.approvals.signals import listening
from agent.approvals.stamps import restamp
from agent.events import WrittenRow
from agent.questions import RowStamp

# The admin's action flags. Its models cannot be imported in a project without it.
ADDITION, CHANGE, DELETION = 1, 2, 3
BATCH = 500


class Naming(Protocol):
    """What may be said of rows."""

    def label(self, row: Model) -> str:
        """A row's name, with no secret in it."""

    def has_secret_key(self, row: Model) -> bool:
        """Whether not even its key may be told."""


class TouchedRows:
    """Each row that is saved while it watches, and each shown row that changed."""

    def __init__(self, shown: list[Model], stamps: list[RowStamp], naming: Naming) -> None:
        self._naming = naming
        self._shown = shown
        self._stamps = stamps
        self._labels = {(row._meta.label_lower, str(row.pk)): naming.label(row) for row in shown}
        self._saved: dict[tuple[str, str], Model] = {}
        self._actions: dict[tuple[str, str], int] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note what is changed inside; failing any, take the first shown row for changed."""
        saved = []

        def note(instance: Model, created: bool, **kwargs: Any) -> None:
            is_log = instance._meta.label == "admin.LogEntry"
            if not is_log and not self._naming.has_secret_key(instance):
                saved.append((instance, str(instance.pk), created))

        with announcing_changes(self._shown), listening(post_save, note):
            yield
        for row, pk, created in saved:
            self._saved[row._meta.label_lower, pk] = row
            self._actions.setdefault((row._meta.label_lower, pk), ADDITION if created else CHANGE)
        for old, new in zip(self._stamps, restamp(self._stamps), strict=True):
            if old != new:
                self._actions[old.model, old.pk] = CHANGE if new.digest else DELETION
        self._actions = self._actions or dict.fromkeys(list(self._labels)[:1], CHANGE)

    def rows(self, limit: int) -> list[WrittenRow]:
        """The first of the touched rows, for the turn's record."""
        first = list(self._actions)[:limit]
        return [WrittenRow(model=m, pk=pk, label=self._label(m, pk)) for m, pk in first]

    def _label(self, model: str, pk: str) -> str:
        row = self._saved.get((model, pk))
        return self._labels[model, pk] if row is None else self._naming.label(row)

    def write_admin_history(self, user: Any, preview: Preview) -> None:
        """Add an entry to the history of each, if the project has the admin."""
        if not apps.is_installed("django.contrib.admin"):
            return
        entry_model, entries = apps.get_model("admin.LogEntry"), []
        types = apps.get_model("contenttypes.ContentType").objects
        shown = zip(preview.rows, preview.effect.rows if preview.effect else [], strict=False)
        fields = {(row._meta.label_lower, str(row.pk)): change.fields for row, change in shown}
        message = _("Approved in chat: %(change)s")
        for (model, pk), action in self._actions.items():
            description = " · ".join([preview.question, *map(str, fields.get((model, pk), []))])
            entry = entry_model(
                user_id=user.pk,
                content_type=types.get_for_model(apps.get_model(model), for_concrete_model=False),
                object_id=pk,
                object_repr=self._label(model, pk)[:200],
                action_flag=action,
                change_message=message % {"change": description},
            )
            entries.append(entry)
        if len(entries) == 1:  # as the admin does, so that only a single entry sends signals
            entries[0].save()
        else:
            entry_model.objects.bulk_create(entries, batch_size=BATCH)
