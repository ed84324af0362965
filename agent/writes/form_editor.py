"""A ModelTool's changes, made through a ModelForm."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Protocol

from django import forms
from django.contrib.auth import get_permission_codename
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.approvals.change import Refused
from agent.tables.editor import Editor, Invalid
from agent.writes.filling import (
    errors_of,
    fill,
    posted_data,
    read_choices_where_written,
    settable_fields,
)


class WriteHooks(Protocol):
    """The part of a ModelTool that says how rows are changed."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Whether the user may add rows."""

    def has_change_permission(self, request: HttpRequest, row: Any = None) -> bool:
        """Whether the user may change this row or, without one, any."""

    def has_delete_permission(self, request: HttpRequest, row: Any = None) -> bool:
        """Whether the user may delete this row or, without one, any."""

    def get_editable(self, request: HttpRequest) -> Sequence[str]:
        """The fields that the user may set."""

    def get_form_class(self, request: HttpRequest, fields: Sequence[str]) -> Any:
        """The ModelForm with which to set `fields`."""

    def get_form_kwargs(self, request: HttpRequest) -> dict[str, Any]:
        """More arguments for that form."""

    def get_new_row(self, request: HttpRequest) -> Any:
        """The unsaved row that an INSERT starts from."""

    def save_form(self, request: HttpRequest, form: Any) -> Any:
        """Save a valid form."""

    def delete_row(self, request: HttpRequest, row: Any) -> None:
        """Delete a row."""


class PartialForm(forms.ModelForm):  # type: ignore[type-arg]
    """A form of some of a model's fields. The model's `clean()` may blame any of the others."""

    def add_error(self, field: str | None, error: Any) -> None:
        """Put an error about a field that is not here at the top of the form."""
        if not hasattr(error, "error_dict"):
            return super().add_error(field, error)
        for name, errors in error.error_dict.items():
            if name in self.fields or name == NON_FIELD_ERRORS:
                super().add_error(name, errors)
            else:
                super().add_error(None, [f"{name}: {text}" for text in ValidationError(errors)])


def has_model_permission(user: Any, action: str, model: type[Model]) -> bool:
    """Whether `user` has Django's view, add, change or delete permission for a model."""
    codename = get_permission_codename(action, model._meta)
    return bool(user.has_perm(f"{model._meta.app_label}.{codename}"))


class FormEditor(Editor):
    """Make it in the request. `database` is where new rows go."""

    def __init__(self, hooks: WriteHooks, request: HttpRequest, database: str) -> None:
        super().__init__()
        self._hooks, self._request, self._database = hooks, request, database
        self._form_classes: dict[tuple[str, ...], Any] = {}
        self._editable = list(hooks.get_editable(request))
        self.can_add = bool(self._editable) and hooks.has_add_permission(request)
        self.can_change = bool(self._editable) and hooks.has_change_permission(request)
        self.can_delete = hooks.has_delete_permission(request)

    def field_names(self) -> Sequence[str]:
        """The editable fields."""
        return self._editable

    def form_fields(self, row: Model | None) -> Mapping[str, forms.Field]:
        """The editable fields that the row's form has."""
        fields = settable_fields(self._form(row, self._editable))
        return {name: field for name, field in fields.items() if name in self._editable}

    def validate(self, row: Model | None, values: Mapping[str, Any]) -> "forms.ModelForm[Any]":
        """The valid form, whose instance has the new values."""
        if row is not None and not self._hooks.has_change_permission(self._request, row):
            raise PermissionDenied
        data = posted_data(row, self._editable, values)
        form = self._form(row, self._editable if row is None else list(values), data=data)
        fill(form, values)
        if not form.is_valid():
            raise Invalid(errors_of(form))
        return form

    def save(self, row: Model | None, values: Mapping[str, Any]) -> "forms.ModelForm[Any]":
        """Validate again and save."""
        form = self.validate(row, values)
        self._hooks.save_form(self._request, form)
        return form

    def check_delete(self, rows: Sequence[Model], cascade: Collection[type[Model]]) -> None:
        """As in the admin, what goes with the rows needs its own table's permission."""
        if not all(self._hooks.has_delete_permission(self._request, row) for row in rows):
            raise PermissionDenied
        user = self._request.user
        if lacking := [m for m in cascade if not has_model_permission(user, "delete", m)]:
            raise cascade_refusal(str(model._meta.verbose_name_plural) for model in lacking)

    def delete(self, row: Model) -> None:
        """Delete one row."""
        self._hooks.delete_row(self._request, row)

    def _form(
        self, row: Model | None, fields: Sequence[str], **options: Any
    ) -> "forms.ModelForm[Any]":
        hooks, request = self._hooks, self._request
        instance = hooks.get_new_row(request) if row is None else copy(row)
        instance._state.db = instance._state.db or self._database
        options |= hooks.get_form_kwargs(request)
        if (names := tuple(fields)) not in self._form_classes:
            self._form_classes[names] = hooks.get_form_class(request, fields)
        form = self._form_classes[names](instance=instance, **options)
        read_choices_where_written(form)
        return form  # type: ignore[no-any-return]


def cascade_refusal(names: Iterable[str]) -> ToolFailed:
    """The error for a delete that would take rows of these kinds with it."""
    kinds = ", ".join(sorted(names))
    return Refused(
        f"Nothing was deleted: that would also delete {kinds}, which this user may not.",
        _("That would also delete records that you may not: %(kinds)s.") % {"kinds": kinds},
    )
