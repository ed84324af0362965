"""A ModelAdmin's actions, run as its list page runs them."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME, ActionForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, QueryDict

from agent.admin.pages import enter_list
from agent.admin.requests import leads_back, messages_of, page_request, page_url
from agent.tables.editor import NeedsPage

MAX_LINK_LENGTH = 1500


def titles(admin: Any, request: HttpRequest) -> dict[str, str]:
    """This user's actions, each with its title. `change` does the work of `delete_selected`."""
    if admin.get_actions(request).keys() <= {"delete_selected"}:
        return {}
    choices = admin.get_action_choices(request, [])
    return {name: str(title) for name, title in choices if name != "delete_selected"}


def check(admin: Any, request: HttpRequest, name: str, rows: Sequence[Any]) -> None:
    """Raises PermissionDenied, or NeedsPage if the action bar asks for more than the action."""
    action = admin.get_actions(request)[name]
    function = action[0] if isinstance(action, tuple) else action.func  # a tuple before Django 6.1
    needed = set(getattr(function, "allowed_permissions", ()))
    if needed and needed <= {"change", "delete"}:
        checks = [getattr(admin, f"has_{permission}_permission") for permission in needed]
        if not all(any(allows(request, row) for allows in checks) for row in rows):
            raise PermissionDenied
    fields = admin.action_form.base_fields
    if any(field.required for own, field in fields.items() if own not in ActionForm.base_fields):
        raise NeedsPage(_list_of(admin, request, rows))


def run(admin: Any, request: HttpRequest, name: str, rows: Sequence[Any]) -> list[str]:
    """Run an action and return its messages. Raises NeedsPage if it gives a page or a file."""
    data = QueryDict(urlencode({"action": name, "index": 0, "select_across": 0}), mutable=True)
    data.setlist(ACTION_CHECKBOX_NAME, [str(row.pk) for row in rows])
    for extra in admin.action_form.base_fields.keys() - ActionForm.base_fields.keys():
        data[extra] = ""
    url = page_url(request, admin, "changelist")
    if not (listing := enter_list(admin, page_request(request, url))):
        raise PermissionDenied
    posted = page_request(request, listing.get_full_path(), data)
    if not leads_back(_respond(admin, posted), url):
        raise NeedsPage(_list_of(admin, request, rows))
    return [text for _level, text in messages_of(posted)]


def _respond(admin: Any, posted: HttpRequest) -> Any:
    """The action's answer, got through the list's view, where a project may have its own checks."""
    answers, response_action, rows = [], admin.response_action, admin.get_queryset(posted)

    def respond(request: HttpRequest, queryset: Any, **options: Any) -> Any:
        # A filter that the list starts with must not drop rows that the card showed.
        answers.append(response_action(request, rows, **options))
        return answers[0]

    admin.response_action = respond
    admin.changelist_view(posted)
    if not answers:
        raise PermissionDenied
    return answers[0]


def _list_of(admin: Any, request: HttpRequest, rows: Sequence[Any]) -> str:
    """The list page, narrowed to `rows` if their keys fit into an address."""
    url, keys = page_url(request, admin, "changelist"), [str(row.pk) for row in rows]
    narrowed = f"{url}?{urlencode({'pk__in': ','.join(keys)}, safe=',')}"
    fits = len(narrowed) <= MAX_LINK_LENGTH and not any("," in key for key in keys)
    return narrowed if fits else url
