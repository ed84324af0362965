"""Mistakes in a project's set-up, as Django system checks."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import ImproperlyConfigured
from django.template import TemplateDoesNotExist
from django.template.loader import get_template

from agent.checks import check_assistant
from agent.errors import ModelNotConfigured
from conversations import conf


def check_setup(**kwargs: Any) -> list[CheckMessage]:
    return [*_check_settings(), *_check_project()]


def _check_settings() -> Iterator[CheckMessage]:
    try:
        conf.config()
    except ImproperlyConfigured as error:
        yield Error(str(error), "See docs/settings.md.", id="conversations.E001")
        return
    try:
        yield from check_assistant(conf.assistant())
        conf.provider()
    except ModelNotConfigured as error:
        hint = "For example, set CHAT_MODEL=deepseek:deepseek-flash and DEEPSEEK_API_KEY."
        if conf.config().model:
            yield Error(str(error), hint, id="conversations.E003")
        else:  # only a warning, so that migrate and the tests run without a key
            yield Warning(str(error), hint, id="conversations.W001")
    except ImproperlyConfigured as error:
        hint = 'Set XIUXIAN_CHAT = {"ASSISTANT": "yourapp.assistant.assistant"}.'
        yield Error(str(error), hint, id="conversations.E002")


def _check_project() -> Iterator[CheckMessage]:
    if not apps.is_installed("agent"):
        hint = "Add 'agent' to INSTALLED_APPS; it brings the translations of the cards."
        yield Error("The app 'agent' is not installed.", hint, id="conversations.E004")
    try:
        get_template("conversations/chat.html")
    except TemplateDoesNotExist:
        hint = "Set APP_DIRS to True in TEMPLATES, and install this package without --editable."
        yield Error("The chat page's template cannot be found.", hint, id="conversations.E005")
    if not apps.is_installed("daphne"):
        yield Warning(
            "runserver would use WSGI, which cannot stream the chat.",
            "Put 'daphne' first in INSTALLED_APPS and set ASGI_APPLICATION. If you always start "
            "another ASGI server, silence this check.",
            id="conversations.W002",
        )
