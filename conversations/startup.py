"""What a server does as it starts. ASGI servers run no system checks of their own."""

import gc
import logging
from contextlib import suppress

from django.core.management.base import SystemCheckError
from django.urls import get_resolver

from agent.errors import ModelNotConfigured
from conversations import conf, urls
from conversations.checks import chat_problems, check_project
from conversations.common.lazy_views import LazyView
from conversations.turns.shutdown import finish_loop_at_exit

logger = logging.getLogger(__name__)

# With Python's own 700, collections take a fifth of the CPU while many streams are opening.
OBJECTS_BETWEEN_COLLECTIONS = 20_000


def prepare() -> None:
    """Refuse to start with a broken set-up, and load now what the first turn would wait for.

    It also has the garbage collector do less, and has daphne's event loop finish its requests
    when the process exits. docs/deploying.md says why.
    """
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    _check()
    with suppress(ModelNotConfigured):  # the rest of the site is served without one
        conf.provider().load()
    get_resolver().reverse_dict  # noqa: B018
    for pattern in urls.urlpatterns:
        if isinstance(pattern.callback, LazyView):
            pattern.callback.view  # noqa: B018
    finish_loop_at_exit()
    # Or each full collection walks all that was imported, and every stream waits for it.
    gc.collect()
    gc.freeze()


def _check() -> None:
    problems = [found for found in (*check_project(), *chat_problems()) if not found.is_silenced()]
    if any(problem.is_serious() for problem in problems):
        raise SystemCheckError("\n".join(map(str, problems)))
    for problem in problems:
        logger.warning("%s", problem)
