"""Changes to an inline's rows, made on their parent's page."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.db.models import FileField, Model

from agent.admin.editors import AdminEditor, BaseAdminEditor, Shown
from agent.admin.submission import InlineEdit, Submission
from agent.writes.filling import Invalid


class InlineEditor(BaseAdminEditor):
    """An inline's rows, which are changed on their parent's page. `link` leads to the parent."""

    def __init__(self, shown: Shown, parent: Shown, link: Any) -> None:
        super().__init__(shown)
        self._parent, self._link = parent, link
        self._parent_editor = AdminEditor(parent)
        inline, request = self._admin, self._request
        if self._parent_editor.can_change:
            self.can_add = inline.has_add_permission(request, None) and inline.max_num != 0
            self.can_change = inline.has_change_permission(request, None)
            self.can_delete = inline.can_delete and inline.has_delete_permission(request, None)

    def field_names(self) -> Sequence[str]:
        """The inline's fields, and for a new row, its parent."""
        parent = [self._link.name] if self.can_add else []
        return list(dict.fromkeys([*parent, *super().field_names()]))

    def form_fields(self, row: Model | None) -> Mapping[str, forms.Field]:
        """The inline's fields, without secrets and grants. A row cannot move to another parent."""
        parent = None if row is None else getattr(row, self._link.name)
        fields = self._offered(self._admin.get_formset(self._request, parent).form(instance=row))
        fields.pop(self._link.name, None)
        parents = forms.ModelChoiceField(self._parent.table.for_writing().rows)
        return {self._link.name: parents, **fields} if row is None else fields

    def validate(self, row: Model | None, values: Mapping[str, Any]) -> "forms.ModelForm[Any]":
        """The row's valid form on its parent's page."""
        submission = self._submission(row, values, "add" if row is None else "change")
        try:
            submission.validate()
        except Invalid as invalid:
            files = [f.name for f in self._model._meta.fields if isinstance(f, FileField)]
            submission.hand_over([name for name, _message in invalid.errors if name in files])
            raise
        return submission.edited  # type: ignore[no-any-return]

    def save(self, row: Model | None, values: Mapping[str, Any]) -> "forms.ModelForm[Any]":
        """Submit the parent's page."""
        self._save(submission := self._submission(row, values, "add" if row is None else "change"))
        return submission.edited  # type: ignore[no-any-return]

    def check_delete(self, rows: Sequence[Model], cascade: Collection[type[Model]]) -> None:
        """Try each parent's page with the row's box ticked."""
        for row in rows:
            self._submission(row, {"DELETE": True}, "delete").validate()

    def delete(self, row: Model) -> None:
        """Submit the parent's page with the row's box ticked."""
        self._save(self._submission(row, {"DELETE": True}, "delete"))

    def _submission(self, row: Model | None, values: Mapping[str, Any], action: str) -> Submission:
        values, name = dict(values), self._link.name
        parent = values.pop(name, None) if row is None else getattr(row, name)
        if parent is None:
            raise Invalid([(name, "This field is required.")])
        if not getattr(self._admin, f"has_{action}_permission")(self._request, parent):
            raise PermissionDenied
        return self._parent_editor.submission(
            parent, {}, InlineEdit(type(self._admin), row, values)
        )
