"""Keeps an admin form from undoing what the assistant changed while it was open.

A page gets a stamp of its rows. If saving it would overwrite a value that the assistant has set
since, a copy of its ModelAdmin draws it again with a warning. Otherwise the project's own view
runs untouched.
"""

import logging
import re
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from django.contrib.admin.utils import display_for_field
from django.core.exceptions import ValidationError
from django.db.models import BooleanField
from django.forms import PasswordInput
from django.http import HttpRequest, HttpResponseBase
from django.template.defaultfilters import yesno
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.translation import gettext as _

from agent.admin.internals import csp_nonce
from agent.approvals.changed_values import row_id
from conversations.panel.stamp import Place, at_risk, make_stamp

logger = logging.getLogger(__name__)

STAMP = "_opened_as"
Check = Callable[[list[Any]], ValidationError]


class _NothingToUndo(BaseException):
    """Not an Exception, so that the project's own handlers let it pass."""


def add_stamp(request: HttpRequest, response: Any) -> None:
    """Make the stamp for a change page or an editable list that is about to be rendered."""
    try:
        form_id, forms = _forms_on(response.context_data or {})
        # A form that comes back with another error is as old as it was.
        is_same_form = any(form.is_bound for form in forms) and not hasattr(request, "_chat_warned")
        stamp = request.POST.get(STAMP, "") if is_same_form else make_stamp(request, forms)
    except Exception:
        logger.exception("The form on %s is not guarded against going stale", request.path)
        return
    if stamp:
        response.with_chat_stamp = partial(_insert, request, form_id, stamp, response.charset)


def warn_if_stale(request: HttpRequest, model_admin: Any, args: Any, kwargs: Any) -> Any:
    """The page with a warning if saving would undo the assistant's change, and otherwise None."""
    is_list = not (args or kwargs)
    is_saving = "_save" in request.POST if is_list else "_saveasnew" not in request.POST
    stamp = request.POST.get(STAMP)
    try:
        changed = at_risk(request, stamp) if stamp and is_saving else None
    except Exception:  # as when a release has removed a field since the page was drawn
        logger.exception("The form on %s is saved without a check for newer values", request.path)
        return None
    if not changed:
        return None
    own, check = copy(model_admin), partial(_warning, request, changed)
    view = _checking_list(own, check) if is_list else _checking_form(own, check)
    try:
        response: HttpResponseBase = own.admin_site.admin_view(view)(request, *args, **kwargs)
    except _NothingToUndo:  # only the page's own widget could tell
        return None
    return response


def _forms_on(context: dict[str, Any]) -> tuple[str, list[Any]]:
    """The id of the page's form element, and the Django forms in it."""
    if formset := getattr(context.get("cl"), "formset", None):
        return "changelist-form", formset.initial_forms
    if not (context.get("change") and "adminform" in context):
        return "", []
    inlines = (i for i in context.get("inline_admin_formsets", ()) if i.has_change_permission)
    rows = (form for inline in inlines for form in inline.formset.initial_forms)
    return f"{context['opts'].model_name}_form", [context["adminform"].form, *rows]


def _insert(request: HttpRequest, form_id: str, stamp: str, charset: str, page: bytes) -> bytes:
    field = format_html(
        '<input type="hidden" name="{}" value="{}">'
        '<script type="module" src="{}" nonce="{}"></script>',
        STAMP,
        stamp,
        static("admin/conversations/stamp.js"),
        csp_nonce(request),
    ).encode(charset)
    start = rf"""<form\b[^>]*\sid=["']{re.escape(form_id)}["'][^>]*>""".encode(charset)
    return re.sub(start, lambda tag: tag[0] + field, page, count=1)


def _checking_form(admin: Any, check: Check) -> Any:
    """The change view of a ModelAdmin, whose form is made to call `check` with its inlines'."""
    get_form, get_formsets = admin.get_form, admin.get_formsets_with_inlines
    formsets: list[Any] = []

    def checked(base: Any) -> Any:
        class Form(base):  # type: ignore[misc]
            def full_clean(self) -> None:
                warning = check([self, *_to_be_saved(formsets)]) if self.is_bound else None
                super().full_clean()
                if warning:
                    self.add_error(None, warning)

        Form.base_fields = base.base_fields  # get_form() often alters these
        return Form

    def noted(base: Any) -> Any:
        class FormSet(base):  # type: ignore[misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                formsets.append(self)

        return FormSet

    admin.get_form = lambda *args, **kwargs: checked(get_form(*args, **kwargs))
    admin.get_formsets_with_inlines = lambda *args, **kwargs: (
        (noted(formset), inline) for formset, inline in get_formsets(*args, **kwargs)
    )
    return admin.change_view


def _checking_list(admin: Any, check: Check) -> Any:
    """The list view of a ModelAdmin, whose formset is made to call `check`."""
    get_formset = admin.get_changelist_formset

    def checked(base: Any) -> Any:
        class FormSet(base):  # type: ignore[misc]
            def full_clean(self) -> None:
                warning = check(_to_be_saved([self])) if self.is_bound else None
                super().full_clean()
                if warning:
                    self.non_form_errors().extend(warning.error_list)

        return FormSet

    admin.get_changelist_formset = lambda *args, **kwargs: checked(get_formset(*args, **kwargs))
    return admin.changelist_view


def _to_be_saved(formsets: list[Any]) -> list[Any]:
    return [form for formset in formsets for form in formset.initial_forms if form.has_changed()]


def _warning(request: HttpRequest, changed: set[Place], forms: list[Any]) -> ValidationError:
    """What saving the forms would overwrite. Raises _NothingToUndo, so the copy never saves.

    Call it before they are cleaned, or the project's validation would run twice.
    """
    lines = [
        _present_value(form, name)
        for form in forms
        for name, field in form.fields.items()
        if (row_id(type(form.instance), form.instance.pk), name) in changed
        # Not changed_data, which goes by the page's old value if the field has a callable default.
        and field.has_changed(form[name].initial, form[name].data)
    ]
    if not lines:
        raise _NothingToUndo
    request._chat_warned = True  # type: ignore[attr-defined]
    text = _(
        "This record was changed after you opened the form, so nothing was saved. "
        "Compare the values below with yours; saving again overwrites them."
    )
    if request.FILES:  # no page can fill in a file field
        lines.append(_("Before you save, choose the files to upload again."))
    return ValidationError([text, *lines])


def _present_value(form: Any, name: str) -> str:
    row = form.instance
    field, value = row._meta.get_field(name), getattr(row, name)
    if isinstance(form.fields[name].widget, PasswordInput):
        shown = "***"
    elif field.many_to_many:
        shown = ", ".join(map(str, value.all())) or "—"
    elif isinstance(field, BooleanField):  # the admin would draw an icon
        shown = str(yesno(value))
    else:
        shown = display_for_field(value, field, "—")
    line = _("%(field)s is now: %(value)s") % {"field": form[name].label, "value": shown}
    return f"{row} · {line}" if form.prefix else line  # a formset has several rows
