"""Whether a user's tables can run a stored query, without running it."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import connections
from django.http import HttpRequest
from pydantic_ai import ToolFailed

from agent.calls.access import Access
from agent.calls.table_tools import QueryTool
from agent.questions import ALL_OF_THEM, CallState, Paused
from agent.tools.call_context import CallContext

logger = logging.getLogger(__name__)

MAX_REMEMBERED = 50_000
# Digests of a schema and a query that passed with no row read, so that the schema alone decided.
_passed: set[bytes] = set()


def can_query(access: Access, sql: str, answers: Mapping[str, str], *, every_name: bool) -> bool:
    """Call it on one of `access.threads`.

    A list of the rows with some name may be empty. With `every_name`, even that name must belong
    to a row that the user may see, so that the query's text tells them nothing new.
    """
    tool = next((tool for tool in access.toolkit.tools if isinstance(tool, QueryTool)), None)
    if tool is None:
        return False
    digest = hashlib.sha256(repr((tool.whole_schema, sql, every_name)).encode()).digest()
    if digest in _passed:
        return True
    access.note_scope()
    with _reads() as reads:
        passes = _passes(tool, access.request, sql, answers, every_name)
    if passes and tool.whole_schema and not reads:
        if len(_passed) >= MAX_REMEMBERED:
            _passed.clear()
        _passed.add(digest)
    return passes


def _passes(
    tool: QueryTool, request: HttpRequest, sql: str, answers: Mapping[str, str], every_name: bool
) -> bool:
    state = CallState(answers={key: pk for key, pk in answers.items() if pk != ALL_OF_THEM})
    while True:
        try:
            tool.check(CallContext(request, state=state), sql, every_name)
        except Paused as paused:
            key, cards = paused.pause.key, paused.pause.cards
            may_be_several = every_name or answers.get(key) == ALL_OF_THEM
            if not may_be_several or cards.match != "namesakes" or key in state.answers:
                return False
            state.answers[key] = cards.candidates[0].id  # any of them shows that the name is known
        except ToolFailed:
            return False
        except Exception:
            logger.exception("A stored query could not be checked")
            return False
        else:
            return True


@contextmanager
def _reads() -> Iterator[list[str]]:
    """The statements that read a table meanwhile. Those that set a time limit read none."""
    statements: list[str] = []

    def note(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if "FROM" in sql.upper():
            statements.append(sql)
        return execute(sql, *rest)

    with ExitStack() as stack:
        for connection in connections.all():
            stack.enter_context(connection.execute_wrapper(note))
        yield statements
