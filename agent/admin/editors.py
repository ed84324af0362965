"""Changes made as the admin's own pages make them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.utils import flatten_fieldsets, quote
from django.contrib.admin.widgets import AutocompleteMixin
from django.core.exceptions import PermissionDenied
from django.db.models import FileField, Model
from django.forms.widgets import ChoiceWidget
from django.http import HttpRequest, QueryDict
from django.utils.text import slugify
from pydantic_ai import ToolFailed

from agent.admin import actions
from agent.admin.any_row import for_any_row
from agent.admin.columns import FormLayout
from agent.admin.grants import granting_nothing, is_grant
from agent.admin.requests import messages_of, page_request, page_url
from agent.admin.submission import InlineEdit, Submission, on_database
from agent.admin.vetoes import note_writes, refusal
from agent.tables.editor import Editor
from agent.tables.secrets import Secrets, is_closed_model, is_password_widget, is_secret_name
from agent.tables.table import Table
from agent.writes.filling import (
    Invalid,
    posted_data,
    read_choices_where_written,
    settable_fields,
)
from agent.writes.form_editor import cascade_refusal


@dataclass
class Shown:
    """A ModelAdmin or an inline as one request sees it. `request` is that of the list page."""

    admin: Any
    request: HttpRequest
    table: Table
    layout: FormLayout
    is_secret: Callable[[Any], bool]
    # False if the view of its rows' pages turns this user away.
    opens_rows: bool = True


class BaseAdminEditor(Editor):
    """What the editors of ModelAdmins and of inlines share."""

    writes_history = True

    def __init__(self, shown: Shown) -> None:
        super().__init__()
        self._shown, self._admin, self._request = shown, shown.admin, shown.request
        self._model = shown.table.model

    def field_names(self) -> Sequence[str]:
        """The listed fields of the form that can be typed in."""
        layout, columns = self._shown.layout, self._shown.table.columns
        fields = [columns[n].field for n in layout.names if n in columns and "__" not in n]
        return [
            field.name
            for field in fields
            if field.editable and field.name not in layout.read_only
            if not (isinstance(field, FileField) or getattr(field, "auto_created", False))
            if not is_grant(self._model, field.name, field.related_model)
        ]

    def lists_choices(self, field: forms.Field, *, is_guarded: bool) -> bool:
        """A select box shows every choice; a raw id or an autocomplete box shows none."""
        widget = getattr(field.widget, "widget", field.widget)
        return isinstance(widget, ChoiceWidget) and not isinstance(widget, AutocompleteMixin)

    def _offered(self, form: Any) -> dict[str, forms.Field]:
        """The form's fields that may be set: no secret, no grant, and nothing hidden."""
        read_choices_where_written(form)
        stored = {field.name: field for field in self._model._meta.fields}
        offered: dict[str, forms.Field] = {}
        for name, field in settable_fields(form).items():
            related = getattr(getattr(field, "queryset", None), "model", None)
            is_secret = (
                self._shown.is_secret(stored[name]) if name in stored else is_secret_name(name)
            )
            is_secret = is_secret or is_password_widget(field.widget)
            is_closed = related and is_closed_model(related)
            grants = is_grant(self._model, name, related)
            if not (is_secret or is_closed or grants or field.widget.is_hidden):
                offered[name] = field
        return offered

    def _save(self, submission: Submission) -> None:
        with granting_nothing():
            submission.save(self._shown.table.write_database)
        self._note_messages(submission.request, submission.form.instance)

    def _note_messages(self, request: Any, row: Model) -> None:
        """Keep all but the admin's own "was changed successfully"."""
        self.messages += [
            Secrets(self._shown.is_secret).message(text, [row])
            for level, text in messages_of(request)
            if level != messages.SUCCESS
        ]


class AdminEditor(BaseAdminEditor):
    """The add, change and delete pages and the actions of one ModelAdmin."""

    def __init__(self, shown: Shown) -> None:
        super().__init__(shown)
        self.can_add = self._admin.has_add_permission(self._request)
        self.can_change = shown.opens_rows and self._may_with_some_row("has_change_permission")
        self.can_delete = self._may_with_some_row("has_delete_permission")
        self._actions = actions.titles(self._admin, self._request)

    def form_fields(self, row: Model | None) -> Mapping[str, forms.Field]:
        """The fields of the row's page, without secrets and grants."""
        admin = self._own_admin()
        url = page_url(self._request, admin, "add" if row is None else "change", row)
        request = page_request(self._request, url)
        if row is not None and not admin.has_change_permission(request, row):
            raise PermissionDenied
        names = flatten_fieldsets(admin.get_fieldsets(request, row))
        form = admin.get_form(request, row, change=row is not None, fields=names)(instance=row)
        return {name: field for name, field in self._offered(form).items() if name in names}

    def validate(self, row: Model | None, values: Mapping[str, Any]) -> "forms.ModelForm[Any]":
        """The valid form of the row's page."""
        submission = self.submission(row, values)
        try:
            submission.validate()
        except Invalid as invalid:
            offered = {"", *values, *self.form_fields(row)}
            submission.hand_over([name for name, _message in invalid.errors if name not in offered])
            raise
        return submission.form  # type: ignore[no-any-return]

    def save(self, row: Model | None, values: Mapping[str, Any]) -> "forms.ModelForm[Any]":
        """Submit the row's page."""
        self._save(submission := self.submission(row, values))
        return submission.form  # type: ignore[no-any-return]

    def submission(
        self, row: Model | None, values: Mapping[str, Any], edit: InlineEdit | None = None
    ) -> Submission:
        """The row's page, filled in and ready to be sent."""
        if row is None:
            values = {**self._prepopulated(values), **values}
        data = posted_data(row, self.field_names(), values)
        return Submission(self._own_admin(), self._request, row, data, values, edit)

    def check_delete(self, rows: Sequence[Model], cascade: Collection[type[Model]]) -> None:
        """Ask what the admin's confirmation page asks."""
        admin = self._own_admin()
        if not all(admin.has_delete_permission(self._request, row) for row in rows):
            raise PermissionDenied
        _rows, _counts, lacking, protected = admin.get_deleted_objects(rows, self._request)
        if lacking:
            raise cascade_refusal(map(str, lacking))
        if protected:
            raise ToolFailed("Nothing was deleted: other records depend on it and protect it.")

    def delete(self, row: Model) -> None:
        """Confirm the row's delete page."""
        admin, url = self._own_admin(), page_url(self._request, self._admin, "delete", row)
        request = page_request(self._request, url, QueryDict("post=yes"))
        wrote = note_writes(admin, self._shown.table.write_database, "delete_model")
        with granting_nothing():
            admin.delete_view(request, quote(str(row.pk)))
        if not wrote:
            raise refusal(request, row)
        self._note_messages(request, row)

    def actions(self) -> Mapping[str, str]:
        """The actions on the list page."""
        return self._actions

    def check_action(self, name: str, rows: Sequence[Model]) -> None:
        """Raise unless the user may run the action on `rows`."""
        actions.check(self._admin, self._request, name, rows)

    def run_action(self, name: str, rows: Sequence[Model]) -> None:
        """Run the action, and keep its messages."""
        with granting_nothing():
            said = actions.run(self._own_admin(), self._request, name, rows)
        stored = self._model._base_manager.using(self._shown.table.write_database)
        now = stored.filter(pk__in=[row.pk for row in rows])
        self.messages += [
            Secrets(self._shown.is_secret).message(text, [*rows, *now]) for text in said
        ]

    def _may_with_some_row(self, hook: str) -> bool:
        """A hook may say no in general, and yes for the user's own rows."""
        may = partial(getattr(self._admin, hook), self._request)
        return bool(may()) or for_any_row(lambda row: bool(may(row))) is not False

    def _prepopulated(self, values: Mapping[str, Any]) -> dict[str, str]:
        """The slugs that the page's script would fill in."""
        slugs = {}
        for name, sources in self._admin.get_prepopulated_fields(self._request).items():
            field: Any = self._model._meta.get_field(name)
            text = " ".join(str(values.get(source) or "") for source in sources)
            slug = slugify(text, allow_unicode=getattr(field, "allow_unicode", False))
            slugs[name] = slug[: field.max_length].rstrip("-")
        return {name: slug for name, slug in slugs.items() if slug and name in self.field_names()}

    def _own_admin(self) -> Any:
        return on_database(self._admin, self._shown.table.write_database)
