"""Whether a user's tables can run a stored query, without running it."""

import logging
from collections.abc import Mapping

from pydantic_ai import ToolFailed

from agent.calls.access import Access
from agent.calls.table_tools import QueryTool
from agent.questions import ALL_OF_THEM, CallState, Paused
from agent.tools.call_context import CallContext

logger = logging.getLogger(__name__)


def can_query(access: Access, sql: str, answers: Mapping[str, str], *, every_name: bool) -> bool:
    """Call it on one of `access.threads`.

    A list of the rows with some name may be empty. With `every_name`, even that name must belong
    to a row that the user may see, so that the query's text tells them nothing new.
    """
    tool = next((tool for tool in access.toolkit.tools if isinstance(tool, QueryTool)), None)
    if tool is None:
        return False
    access.note_scope()
    state = CallState(answers={k: v for k, v in answers.items() if v != ALL_OF_THEM})
    while True:
        try:
            tool.check(CallContext(access.request, state=state), sql, every_name)
        except Paused as paused:
            key, cards = paused.pause.key, paused.pause.cards
            is_known = every_name or answers.get(key) == ALL_OF_THEM
            if not is_known or cards.match != "namesakes" or key in state.answers:
                return False
            state.answers[key] = cards.candidates[0].id  # any of them shows that the name is known
        except ToolFailed:
            return False
        except Exception:
            logger.exception("A stored query could not be checked")
            return False
        else:
            return True
