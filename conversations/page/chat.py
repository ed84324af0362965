"""The page is only a shell: its scripts get every conversation from the public API."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from agent.files.refusals import MAX_BYTES
from conversations import conf
from conversations.page.frame import frame_context, with_policy
from conversations.page.login import login_url
from conversations.page.session import credentials, storage_key, visitor
from conversations.page.texts import script_texts
from conversations.rendering.users import full_name
from conversations.teaching.models import SHARE_PERMISSION

# The scripts put real ids in the place of these.
ID_PLACEHOLDER = "__id__"
MESSAGE_ID_PLACEHOLDER = 0


@require_safe
@never_cache
@ensure_csrf_cookie
def chat_page(
    request: HttpRequest, key: str = "", template: str = "conversations/chat.html"
) -> HttpResponse:
    """The chat or the saved questions, for a user who may chat. The scripts read `key`."""
    user, mock_user_id = visitor(request)
    if not user.is_authenticated:
        return redirect_to_login(request.get_full_path(), login_url())
    assistant = conf.assistant()
    accounts = conf.mock_users() or {}
    context = frame_context(request) | {
        "user_name": _display_name(user),
        "login_name": request.user.is_authenticated and _display_name(request.user),
        "mock_user_id": mock_user_id,
    }
    request.user = user
    if not assistant.has_permission(request):
        return with_policy(render(request, "conversations/forbidden.html", context, status=403))
    context |= chat_context(request, mock_user_id)
    context["accounts"] = {name: _display_name(account) for name, account in accounts.items()}
    return with_policy(render(request, template, context))


def chat_context(request: HttpRequest, mock_user_id: str = "") -> dict[str, Any]:
    """What chat.html needs, as a page and in the panel."""
    assistant = conf.assistant()
    return {
        "suggestions": assistant.get_suggestions(request),
        "notice": "" if conf.config().model else assistant.notice,
        "may_share": request.user.has_perm(SHARE_PERMISSION),
        "script_config": _script_config(request, mock_user_id),
    }


def _display_name(user: Any) -> str:
    return full_name(user) or str(user.get_username())


def _script_config(request: HttpRequest, mock_user_id: str) -> dict[str, Any]:
    routes: dict[str, list[Any]] = {
        "page": [],
        "page-conversation": [ID_PLACEHOLDER],
        "stream": [],
        "rejoin": [ID_PLACEHOLDER],
        "stop": [ID_PLACEHOLDER],
        "request": [ID_PLACEHOLDER],
        "conversations": [],
        "conversation": [ID_PLACEHOLDER],
        "messages": [ID_PLACEHOLDER],
        "feedback": [ID_PLACEHOLDER, MESSAGE_ID_PLACEHOLDER],
        "files": [],
        "file": [ID_PLACEHOLDER],
        "card-rows": [ID_PLACEHOLDER, "xlsx"],
        "changes": [],
        "saved-questions": [],
        "saved-question": [ID_PLACEHOLDER],
        "saved-run": [ID_PLACEHOLDER],
        "session": [],
        "logged-out": [],
    }
    return credentials(request, request.user) | {
        "urls": {
            name: reverse(f"conversations:{name}", args=args) for name, args in routes.items()
        },
        "mockUserId": mock_user_id,
        "storageKey": storage_key(request.user),
        "heartbeatSeconds": conf.config().heartbeat_seconds,
        "graceSeconds": conf.config().resume_grace_seconds,
        "maxFileBytes": MAX_BYTES,
        "texts": script_texts(),
    }
