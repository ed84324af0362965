"""For an `asgi.py` to call: ASGI servers run no system checks of their own."""

import gc
from io import StringIO

from django.core.management import call_command
from django.urls import get_resolver

from conversations import conf


def prepare() -> None:
    """Refuse to start with a broken set-up, and load now what the first turn would wait for."""
    call_command("check", tags=["xiuxian_chat"], stdout=StringIO())
    conf.provider().load()
    get_resolver().reverse_dict  # noqa: B018
    # Or each full collection walks all that was imported, and every stream waits for it.
    gc.collect()
    gc.freeze()
