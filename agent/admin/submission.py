"""Fills in a ModelAdmin's add or change form inside its own view, with no browser."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.contrib.admin import ModelAdmin
from django.contrib.admin.utils import quote
from django.core.exceptions import PermissionDenied
from django.http import QueryDict
from pydantic_ai import ToolFailed

from agent.admin.hooks import Hook, overrides, stop
from agent.admin.tables import AdminTable
from agent.admin.vetoes import complaints, noting_writes, refusal
from agent.admin.visits import Page, page_url
from agent.tables.editor import Invalid
from agent.writes.filling import errors_of, fill, read_choices_where_written


@dataclass
class InlineEdit:
    """What is done to one row of an inline. `row` is None for a new one."""

    inline: type
    row: Any
    values: Mapping[str, Any] = field(default_factory=dict)


def reading_from(database: str) -> dict[str, Hook]:
    """The hook with which a view reads its rows where they are written."""
    return {"get_queryset": lambda get_queryset, request: get_queryset(request).using(database)}


class Submission:
    """One use of the page at `url`, so that all which the project put around its forms takes part.

    Afterwards `form` is the main form, and `edited` the inline's form that was given values.
    """

    def __init__(
        self,
        opened: AdminTable,
        row: Any,
        data: QueryDict,
        values: Mapping[str, Any],
        edit: InlineEdit | None = None,
    ) -> None:
        self._admin, self._row, self._values, self._edit = opened.admin, row, values, edit
        self._secrets, self._database = opened.secrets, opened.table.write_database
        self._key = None if row is None else row.pk
        page = "add" if row is None else "change"
        self.url, self.data = page_url(opened.request, self._admin, page, self._key), data
        self.request: Any = None
        self.form: Any = None
        self.edited: Any = None
        self._formsets: list[Any] = []

    def validate(self, page: Page) -> None:
        """Run the view until it would save. Raises Invalid or PermissionDenied.

        It is Django's own view. What a project adds to that may send mail, so it waits for `save`.
        """
        admin, key = self._admin, None if self._row is None else quote(str(self._key))
        request = page.request_for(self.url, self.data)
        trial = Page(
            admin, request, lambda request: ModelAdmin.changeform_view(admin, request, key)
        )
        if self._run(trial, save_form=stop):
            raise PermissionDenied  # the row is not there

    def validate_form(self, page: Page, form_class: Callable[[Any, Any], Any]) -> None:
        """The same for the main form alone, whose class is `form_class(request, row)`."""
        self.request = request = page.request_for(self.url, self.data)
        if self._row is not None and not self._admin.has_change_permission(request, self._row):
            raise PermissionDenied
        form = form_class(request, self._row)(self.data, request.FILES, instance=copy(self._row))
        self._fill(form)
        if errors := self._errors():
            raise Invalid(errors)

    def save(self, page: Page) -> None:
        """Run the view that the URL leads to. Raises Invalid, PermissionDenied or ToolFailed."""
        wrote: set[str] = set()
        self._run(page, **noting_writes(wrote, self._database, "save_model", "save_related"))
        if not wrote or ("save_model" not in wrote and complaints(page.request)):
            raise refusal(page.request, self._row, self._secrets)
        if self._row is not None and overrides(self._admin, "save_model") and self._is_unsaved():
            raise ToolFailed(
                "Nothing was changed: the admin does not store this itself, but perhaps sends it "
                f"for review. Send the user to {self.url}"
            )

    def hand_over(self, names: list[str]) -> None:
        """Send the user to the page if it needs these fields, such as a password or a file."""
        if names:
            raise ToolFailed(
                f"Nothing was changed: the form also needs {', '.join(dict.fromkeys(names))}, "
                f"which cannot be set here. Do not ask for it. Send the user to {self.url}"
            )

    def _is_unsaved(self) -> bool:
        """Whether the form gave the row new values, and it still has all of the old ones."""
        old, new = vars(self._row), self.form.instance
        given = (f.attname for f in new._meta.concrete_fields if f.name in self._values)
        names = [name for name in given if name in old and old[name] != vars(new).get(name)]
        stored = type(new)._base_manager.using(self._database).filter(pk=new.pk)
        return bool(names) and all(
            all(old[name] == vars(row).get(name) for name in names) for row in stored
        )

    def _run(self, page: Page, **hooks: Hook) -> bool:
        """Whether the view ran to its end."""
        self.request = page.request
        response = page.respond(
            get_form=self._filled_form,
            get_formsets_with_inlines=self._filled_formsets,
            render_change_form=stop,  # only an invalid form is drawn again
            **reading_from(self._database) | hooks,
        )
        if response is not None:
            return True
        if errors := self._errors():
            raise Invalid(errors)
        if self.form is None or (self._edit and self.edited is None):
            raise PermissionDenied
        return False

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
        return [(name, self._secrets.message(message, rows)) for name, message in errors]

    def _fill(self, form: Any) -> None:
        self.form = form
        if self._row is None:  # the page would have come with these filled in
            form.initial.update(self._admin.get_changeform_initial_data(self.request))
        read_choices_where_written(form)
        fill(form, self._values)

    def _filled_form(self, get_form: Any, *args: Any, **kwargs: Any) -> Any:
        """A subclass of the page's form that fills itself in."""
        base, fill_in = get_form(*args, **kwargs), self._fill

        class Form(base):  # type: ignore[misc, valid-type]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                if self.is_bound:
                    fill_in(self)

        Form.base_fields = base.base_fields  # get_form() often alters these
        return Form

    def _filled_formsets(self, get_formsets: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        for formset, inline in get_formsets(*args, **kwargs):
            yield self._filled_formset(formset, inline), inline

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
