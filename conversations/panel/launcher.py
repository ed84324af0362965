"""The one script element that a host page gets. The chat itself is fetched when it is opened."""

import json
import logging
from typing import Any

from django.db.models import Model
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.encoding import escape_uri_path
from django.utils.html import format_html
from django.utils.translation import gettext as _

from agent.admin.internals import csp_nonce
from conversations.panel import labels

logger = logging.getLogger(__name__)

PageFocus = dict[str, Any]


def row_focus(row: Model) -> PageFocus | None:
    """What the chip shows and sends on a row's page."""
    if row._state.adding:
        return None
    return {
        "sent": {"model": row._meta.label_lower, "ids": [str(row.pk)]},
        "label": labels.label(row._meta.verbose_name, row),
    }


def list_focus(request: HttpRequest, changelist: Any) -> PageFocus:
    """What the chip shows and sends on an admin list. The page counts the ticked rows itself."""
    options = changelist.model._meta
    # Not the request's query string: a ModelAdmin may have added default filters to it.
    address = escape_uri_path(request.path) + changelist.get_query_string().rstrip("?")
    return {
        "sent": {"model": options.label_lower, "list": address, "shown": changelist.result_count},
        "label": labels.label(labels.listed(options.verbose_name_plural), changelist.result_count),
        "tickedLabel": labels.label(labels.ticked(options.verbose_name_plural), "{count}"),
    }


def launcher(request: HttpRequest, focus: PageFocus | None, *, in_admin: bool = False) -> str:
    """The element's HTML, or nothing if this user may not chat. A fault never breaks the page."""
    try:
        return _script(request, focus, in_admin) if _may_chat(request) else ""
    except Exception:
        logger.exception("The chat panel is left out of %s", request.path)
        return ""


def _may_chat(request: HttpRequest) -> bool:
    if not (hasattr(request, "user") and request.user.is_authenticated):
        return False
    from conversations import conf  # it loads the assistant's libraries

    return conf.assistant().has_permission(request)


def _script(request: HttpRequest, focus: PageFocus | None, in_admin: bool) -> str:
    page = {
        "url": reverse("conversations:panel"),
        "styles": static("conversations/css/launcher.css"),
        "focus": focus,
        "inAdmin": in_admin,
        "wasPosted": request.method == "POST",
        "renderedAt": timezone.now().timestamp() * 1000,
        "texts": {
            "open": _("Ask the assistant"),
            "loggedOut": _("The assistant could not be opened: you are no longer logged in."),
            "failed": _("The assistant could not be opened. Please reload the page."),
        },
    }
    return format_html(
        '<script src="{}" nonce="{}" data-chat-panel="{}"></script>',
        static("conversations/js/launcher.js"),
        csp_nonce(request),
        json.dumps(page, ensure_ascii=False),
    )
