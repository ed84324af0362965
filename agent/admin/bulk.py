"""Many rows on one visit to a page, with one form class where the admin allows."""

from collections.abc import Callable, Sequence
from typing import Any

from django.apps import apps
from django.contrib.admin.utils import flatten_fieldsets
from django.core.exceptions import PermissionDenied
from django.db import router, transaction
from django.utils.translation import gettext as _

from agent.admin.columns import FIELD_HOOKS
from agent.admin.hooks import overrides
from agent.admin.inlines import INLINE_HOOKS
from agent.admin.internals import FORM_VIEWS
from agent.admin.submission import Submission
from agent.admin.vetoes import refusal
from agent.admin.visits import Page
from agent.approvals.admin_history import ADDITION
from agent.tables.editor import Invalid
from agent.tables.secrets import Secrets

FORM_HOOKS = (
    *FIELD_HOOKS,
    *("get_readonly_fields", "formfield_for_dbfield", "formfield_for_choice_field"),
    *("formfield_for_foreignkey", "formfield_for_manytomany"),
)
AFTER_SAVING = (
    "construct_change_message",
    "log_addition",
    "response_add",
    "response_post_save_add",
)


def validate(submissions: Sequence[Submission], page: Page) -> list[Any]:
    """Each one's valid form, or its Invalid."""
    form_class, results = _form_classes(page.admin), []
    for submission in submissions:
        try:
            submission.validate_form(page, form_class)
            results.append(submission.form)
        except Invalid as invalid:
            results.append(Invalid(invalid.errors))  # its traceback would keep the form alive
        except PermissionDenied:
            results.append(Invalid([("", _("You do not have permission to do that."))]))
    return results


def can_add(admin: Any) -> bool:
    """Whether the add page does nothing but what `add` does."""
    own = overrides(admin, *FORM_VIEWS, *AFTER_SAVING, *INLINE_HOOKS, "get_formsets_with_inlines")
    return not (own or admin.inlines)


def add(
    submissions: Sequence[Submission], saved: list[Submission], secrets: Secrets, page: Page
) -> None:
    """Save new rows as the add view would, and append each to `saved`."""
    admin, form_class = page.admin, _form_classes(page.admin)
    with transaction.atomic(router.db_for_write(admin.model)):
        for submission in submissions:
            submission.validate_form(page, form_class)
            request, form = submission.request, submission.form
            if not admin.has_add_permission(request):
                raise PermissionDenied
            row = admin.save_form(request, form, change=False)
            admin.save_model(request, row, form, False)
            if row._state.adding:
                raise refusal(request, row, secrets)
            admin.save_related(request, form, [], False)
            saved.append(submission)
        rows = [submission.form.instance for submission in saved]
        log = apps.get_model("admin.LogEntry").objects
        log.log_actions(page.request.user.pk, rows, ADDITION, [{"added": {}}])


def _form_classes(admin: Any) -> Callable[[Any, Any], Any]:
    """Building a form's class takes longer than validating it."""
    may_differ, built = overrides(admin, *FORM_HOOKS), {}

    def form_class(request: Any, row: Any) -> Any:
        is_new = row is None
        if is_new not in built or (may_differ and not is_new):
            names = flatten_fieldsets(admin.get_fieldsets(request, row))
            built[is_new] = admin.get_form(request, row, change=not is_new, fields=names)
        return built[is_new]

    return form_class
