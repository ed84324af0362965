"""DELETE, with all that would go with the rows."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.contrib.admin.sites import all_sites
from django.contrib.admin.utils import NestedObjects
from django.db.models import Model, ProtectedError, RestrictedError
from django.db.models.signals import pre_delete
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.approvals.change import Preview
from agent.approvals.signals import listening
from agent.questions import Detail, Effect
from agent.writes.filling import Invalid, error_text
from agent.writes.target import MAX_ROWS, TableChange, Target

MAX_NAMED = 5


class Delete(TableChange):
    """Deletes the rows that meet a condition, each through its own `delete()`."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._rows: list[Any] = []
        self._cascade: dict[Any, list[Any]] = {}

    def preview(self) -> Preview:
        """The rows, what is deleted with them, and the relations that lose their value."""
        target = self._target
        rows = self._rows = target.rows()
        collector: Any = NestedObjects(using=target.table.write_database)
        collector.collect(rows)
        if collector.protected:
            raise _protected(collector.protected)
        cascade = self._cascade = _cascade(collector.model_objs, rows)
        try:
            target.editor.check_delete(rows, list(filter(self._needs_permission, cascade)))
        except Invalid as invalid:
            raise _invalid(invalid) from None
        cleared = _cleared(collector)
        shown = target.on_card(rows)
        also = [self._describe(model, lost) for model, lost in cascade.items()]
        emptied = [
            _("%(field)s of %(rows)s") % {"field": f.verbose_name, "rows": _counted(f.model, keys)}
            for f, keys in cleared.items()
        ]
        return Preview(
            target.question(
                _("Delete %(name)s “%(row)s”?"), _("Delete %(count)d %(names)s?"), shown
            ),
            rows=rows,
            details=[Detail(name=_("Also reset"), value=", ".join(emptied))] if emptied else [],
            effect=Effect(action="delete", rows=shown, also_deleted=also),
            new_values=sorted(
                [[m._meta.label, sorted(str(r.pk) for r in lost)] for m, lost in cascade.items()]
                + [[str(field), sorted(map(str, keys))] for field, keys in cleared.items()]
            ),
        )

    def apply(self) -> Any:
        """Delete the rows."""
        target = self._target
        done = list(map(target.mention, self._rows))
        try:
            with self._watching_unshown() as others:
                for row in self._rows:
                    # One may have gone with an earlier one.
                    for present in target.table.rows.filter(pk=row.pk):
                        target.editor.delete(present)
        except Invalid as invalid:
            raise _invalid(invalid) from None
        except (ProtectedError, RestrictedError) as error:
            raise _protected(error.args[1]) from None
        also = [_counted(model, keys) for model, keys in others.items()]
        if also:
            target.ctx.notify(_("Deleted as well: %(rows)s") % {"rows": ", ".join(also)})
        return target.report("deleted", done) | ({"also_deleted": also} if also else {})

    def _needs_permission(self, model: type[Model]) -> bool:
        """As in the admin, a model with no table or page of its own is part of its owner."""
        is_in_admin = any(site.is_registered(model) for site in all_sites)
        return is_in_admin or self._target.catalog.is_guarded(model)

    @contextmanager
    def _watching_unshown(self) -> Iterator[dict[Any, set[Any]]]:
        """Check the rows that go although the card did not show them. Failing undoes it all.

        No collector knows what a model's own `delete()` takes along, such as a tree's branches.
        It gives the keys of those in other tables, which need only the permission.
        """
        table = self._target.table
        own: Any = table.model._meta.concrete_model
        shown = [*self._rows, *(row for rows in self._cascade.values() for row in rows)]
        shown_keys = {row.pk for row in shown if isinstance(row, own)}
        shown_others = set(map(_identity, shown))
        is_visible: dict[Any, bool] = {}
        others: dict[Any, set[Any]] = {}

        def note(instance: Any, **kwargs: Any) -> None:
            model, key = _identity(instance)
            if isinstance(instance, own):
                if key not in shown_keys:
                    is_visible[key] = table.rows.filter(pk=key).exists()
            elif (model, key) not in shown_others:
                is_parent_part = issubclass(own, model)
                if not is_parent_part and self._needs_permission(type(instance)):
                    others.setdefault(type(instance), set()).add(key)

        with listening(pre_delete, note):
            yield others
        if others:
            self._target.editor.check_delete([], others)
        refusal = f"Nothing was deleted: that would also delete other {table.title_plural}"
        if not all(is_visible.values()) or len(shown_keys) + len(is_visible) > MAX_ROWS:
            raise ToolFailed(f"{refusal}, which cannot be shown here.")
        if is_visible:
            keys = ", ".join(map(str, sorted(is_visible)))
            raise ToolFailed(
                f"{refusal}, which the card did not show. Tell the user, and send the DELETE "
                f"again with these ids too: {keys}."
            )

    def _describe(self, model: type[Model], lost: list[Any]) -> str:
        """How many there are, and the names of the first that the user may see."""
        table = self._target.catalog.table_for(model)
        keys = [row.pk for row in lost[:100]]
        rows = table.rows.using(lost[0]._state.db).filter(pk__in=keys)[:MAX_NAMED] if table else []
        names = [table.label(row) for row in rows if table]
        if 0 < len(names) < len(lost):
            names.append("…")
        return _counted(model, lost) + (f" ({'; '.join(names)})" if names else "")


def _identity(row: Model) -> tuple[Any, Any]:
    return row._meta.concrete_model, row.pk


def _cascade(found: Mapping[Any, Collection[Any]], rows: list[Any]) -> dict[Any, list[Any]]:
    """The other rows that go, without many-to-many links and the rows' own parent parts."""
    keys, own = {row.pk for row in rows}, type(rows[0])
    cascade = {}
    for model in sorted(found, key=lambda model: model._meta.label):
        is_own = issubclass(own, model._meta.concrete_model)
        lost = [row for row in found[model] if not (is_own and row.pk in keys)]
        if lost and not model._meta.auto_created:
            cascade[model] = sorted(lost, key=lambda row: str(row.pk))
    return cascade


def _cleared(collector: Any) -> dict[Any, set[Any]]:
    """For each relation with SET_NULL or the like, the keys of the rows that stay and change."""
    cleared: dict[Any, set[Any]] = {}
    for (field, _value), batches in collector.field_updates.items():
        gone = {row.pk for row in collector.model_objs.get(field.model, ())}
        if keys := {row.pk for batch in batches for row in batch} - gone:
            cleared.setdefault(field, set()).update(keys)
    return cleared


def _counted(model: Any, rows: Collection[Any]) -> str:
    name = model._meta.verbose_name if len(rows) == 1 else model._meta.verbose_name_plural
    return _("%(count)d %(name)s") % {"count": len(rows), "name": name}


def _protected(rows: Collection[Model]) -> ToolFailed:
    kinds = ", ".join(sorted({str(row._meta.verbose_name_plural) for row in rows}))
    return ToolFailed(f"Nothing was deleted: there are {kinds} that depend on it and protect it.")


def _invalid(invalid: Invalid) -> ToolFailed:
    said = (error_text(name, message) for name, message in invalid.errors)
    return ToolFailed(f"Nothing was deleted. {' '.join(said)}")
