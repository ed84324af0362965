"""Whether a user's tables can run a stored query, without running it."""

import hashlib
import logging
from collections.abc import Mapping

from django.http import HttpRequest
from pydantic_ai import ToolFailed

from agent.calls.access import Access
from agent.calls.table_tools import QueryTool
from agent.questions import ALL_OF_THEM, CallState, Paused
from agent.tools.call_context import CallContext

logger = logging.getLogger(__name__)

MAX_REMEMBERED = 50_000
# Digests of a schema and a query that passed and names no row, so that the schema alone decided.
_passed: set[bytes] = set()


def can_query(access: Access, sql: str, answers: Mapping[str, str], *, every_name: bool) -> bool:
    """Call it on one of `access.threads`.

    A list of the rows with some name may be empty. With `every_name`, even that name, and each id,
    must belong to a row that the user may see, so that the query's text tells them nothing new.
    """
    tool = next((tool for tool in access.toolkit.tools if isinstance(tool, QueryTool)), None)
    if tool is None:
        return False
    digest = hashlib.sha256(repr((tool.whole_schema, sql, every_name)).encode()).digest()
    if digest in _passed:
        return True
    access.note_scope()
    try:
        names_rows = _check(tool, access.request, sql, answers, every_name)
    except (Paused, ToolFailed):
        return False
    except Exception:
        logger.exception("A stored query could not be checked")
        return False
    # The schema lists only the first choices of a filter, as in "order?owner=Ann".
    if tool.whole_schema and not names_rows and "?" not in sql:
        if len(_passed) >= MAX_REMEMBERED:
            _passed.clear()
        _passed.add(digest)
    return True


def _check(
    tool: QueryTool, request: HttpRequest, sql: str, answers: Mapping[str, str], every_name: bool
) -> bool:
    """As `tool.check`, where a name that may stand for several rows need only fit one."""
    state = CallState(answers={key: pk for key, pk in answers.items() if pk != ALL_OF_THEM})
    while True:
        try:
            return tool.check(CallContext(request, state=state), sql, every_name)
        except Paused as paused:
            key, cards = paused.pause.key, paused.pause.cards
            may_be_several = every_name or answers.get(key) == ALL_OF_THEM
            if not may_be_several or cards.match != "namesakes" or key in state.answers:
                raise
            state.answers[key] = cards.candidates[0].id
