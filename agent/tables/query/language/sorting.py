"""ORDER BY, wherever it stands."""

from collections.abc import Callable
from typing import Any

from agent.tables.query.language.grain import paths_in
from agent.tables.query.parse.parser import check_parts
from agent.tables.query.plan.terms import Term
from agent.tables.query.scope import Scope
from agent.tables.query.selects.base import Sorting


def read_order(
    scope: Scope, order: Any, value: Callable[[Any], Term] | None = None
) -> list[Sorting]:
    """As on PostgreSQL, NULL is the highest value. But a row with no relatives comes last."""
    sortings = []
    for item in order.expressions if order else ():
        check_parts(item, "this", "desc", "nulls_first")
        term, descending = (value or scope.value)(item.this), bool(item.args.get("desc"))
        said = item.args.get("nulls_first")
        empty_first = descending and not _follows_path(scope, term) if said is None else said
        sortings.append(Sorting(term, descending, empty_first, is_plain=said is None))
    return sortings


def _follows_path(scope: Scope, term: Term) -> bool:
    """Whether it reads a path to many rows, which SQL does not have."""
    parts = [part.real for part in term.walk()]
    return any(paths_in(other, parts) for other in scope.statement.scopes)
