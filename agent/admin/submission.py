"""Submits a ModelAdmin's add or change form through its own view, with no browser."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from django.contrib.admin import ModelAdmin
from django.contrib.admin.utils import quote
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, QueryDict
from pydantic_ai import ToolFailed

from agent.admin.pages import Stopped, stop
from agent.admin.requests import page_request, page_url
from agent.admin.vetoes import complaints, note_writes, refusal
from agent.tables.secrets import Secrets
from agent.writes.filling import Invalid, errors_of, fill, read_choices_where_written


@dataclass
class InlineEdit:
    """What is done to one row of an inline. `row` is None for a new one."""

    inline: type
    row: Any
    values: Mapping[str, Any] = field(default_factory=dict)


def on_database(admin: Any, database: str) -> Any:
    """A copy of a ModelAdmin, free to be altered, that reads its rows where they are written."""
    own = copy(admin)
    get_queryset = own.get_queryset
    own.get_queryset = lambda request: get_queryset(request).using(database)
    return own


class Submission:
    """One use of the view, so that all which the project put around its forms takes part.

    Afterwards `form` is the main form, and `edited` the inline's form that was given values.
    """

    def __init__(
        self,
        admin: Any,
        request: HttpRequest,
        row: Any,
        data: QueryDict,
        values: Mapping[str, Any],
        edit: InlineEdit | None = None,
    ) -> None:
        """`admin` is a copy from `on_database`, since some of its methods are replaced."""
        self._admin, self._row, self._values, self._edit = admin, row, values, edit
        self._url = page_url(request, admin, "add" if row is None else "change", row)
        self._key = None if row is None else quote(str(row.pk))
        self.request = page_request(request, self._url, data)
        self.form: Any = None
        self.edited: Any = None
        self._formsets: list[Any] = []

    def validate(self) -> None:
        """Run the view until it would save. Raises Invalid or PermissionDenied.

        It is Django's own view. What a project adds to that may send mail, so it waits for `save`.
        """
        self._admin.save_form = stop
        if self._run(partial(ModelAdmin.changeform_view, self._admin, self.request, self._key)):
            raise PermissionDenied  # the row is not there

    def save(self, database: str) -> None:
        """Run the project's whole view. Raises Invalid, PermissionDenied or ToolFailed."""
        admin, request = self._admin, self.request
        wrote = note_writes(admin, database, "save_model", "save_related")
        if self._key is None:
            self._run(partial(admin.add_view, request))
        else:
            self._run(partial(admin.change_view, request, self._key))
        if not wrote or ("save_model" not in wrote and complaints(request)):
            raise refusal(request, self._row)

    def hand_over(self, names: list[str]) -> None:
        """Send the user to the page if it needs these fields, such as a password or a file."""
        if names:
            raise ToolFailed(
                f"Nothing was changed: the form also needs {', '.join(dict.fromkeys(names))}, "
                f"which cannot be set here. Do not ask for it. Send the user to {self._url}"
            )

    def _run(self, view: Callable[[], Any]) -> bool:
        """Whether the view ran to its end."""
        admin = self._admin
        get_form, get_formsets = admin.get_form, admin.get_formsets_with_inlines
        admin.get_form = lambda *args, **kwargs: self._filled_form(get_form(*args, **kwargs))
        admin.get_formsets_with_inlines = lambda *args, **kwargs: (
            (self._filled_formset(formset, inline), inline)
            for formset, inline in get_formsets(*args, **kwargs)
        )
        admin.render_change_form = stop  # only an invalid form is drawn again
        try:
            view()
        except Stopped:
            if errors := self._errors():
                raise Invalid(errors) from None
            if self.form is None or (self._edit and self.edited is None):
                raise PermissionDenied from None
            return False
        return True

    def _errors(self) -> list[tuple[str, str]]:
        """Those of the whole page. A field outside the edited form has its model's name first."""
        outer = f"{self._admin.opts.model_name}." if self._edit else ""
        errors = errors_of(self.form, outer) if self.form else []
        for formset in self._formsets:
            name = formset.model._meta.model_name
            if not formset.is_valid():
                errors += [(name, str(message)) for message in formset.non_form_errors()]
                for form in formset.forms:
                    errors += errors_of(form, "" if form is self.edited else f"{name}.")
        filled = [self.form, *(form for formset in self._formsets for form in formset.forms)]
        rows = [form.instance for form in filled if form is not None]
        return [(name, Secrets().message(message, rows)) for name, message in errors]

    def _filled_form(self, base: Any) -> Any:
        """A subclass of the page's form that fills itself in."""
        submission = self

        class Form(base):  # type: ignore[misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                if self.is_bound:
                    submission.form = self
                    if submission._row is None:  # the page would have come with these filled in
                        admin, request = submission._admin, submission.request
                        self.initial.update(admin.get_changeform_initial_data(request))
                    read_choices_where_written(self)
                    fill(self, submission._values)

        Form.base_fields = base.base_fields  # get_form() often alters these
        return Form

    def _filled_formset(self, base: Any, inline: Any) -> Any:
        """A subclass of an inline's formset that keeps its rows as they are, but for the edit."""
        submission, database = self, None if self._row is None else self._row._state.db
        edit = self._edit if self._edit and type(inline) is self._edit.inline else None

        class FormSet(base):  # type: ignore[misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                if database and kwargs.get("queryset") is not None:
                    kwargs["queryset"] = kwargs["queryset"].using(database)
                super().__init__(*args, **kwargs)
                if self.is_bound:
                    submission._formsets.append(self)
                    self.edited_index = _post_rows(self, edit, submission.request.POST)

            @cached_property
            def forms(self) -> list[Any]:
                forms: list[Any] = super().forms
                links = [self.model._meta.pk.name, getattr(getattr(self, "fk", None), "name", "")]
                for index, form in enumerate(forms if self.is_bound else ()):
                    values: Mapping[str, Any] = {}
                    if edit and index == self.edited_index:
                        submission.edited, values = form, edit.values
                        read_choices_where_written(form)
                        if edit.row is None:  # a new row of nothing but defaults is still a row
                            form.has_changed = lambda: True
                    fill(form, values, leave=links)
                return forms

        return FormSet


def _post_rows(formset: Any, edit: InlineEdit | None, posted: QueryDict) -> int | None:
    """Add what the page would send for a formset's rows. Returns the edited row's place."""
    keys = [row.pk for row in formset.get_queryset()]
    adds = bool(edit and edit.row is None)
    if adds and len(keys) >= formset.max_num:
        raise Invalid([("", f"There can be at most {formset.max_num} of them.")])
    data = {"INITIAL_FORMS": len(keys), "TOTAL_FORMS": max(len(keys) + adds, formset.min_num)}
    data |= {f"{index}-{formset.model._meta.pk.name}": key for index, key in enumerate(keys)}
    index = len(keys) if adds else None
    if edit and edit.row is not None and edit.row.pk in keys:
        index = keys.index(edit.row.pk)
        if edit.values.get("DELETE"):
            data[f"{index}-DELETE"] = True
    for name, value in data.items():
        formset.data[formset.add_prefix(name)] = posted[formset.add_prefix(name)] = str(value)
    return index
