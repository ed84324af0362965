"""Where the assistant fails: the overview's lists of the commonest problems."""

from typing import Any

from django.db.models import Count, Max, Q
from django.utils.translation import gettext as _

from conversations.models import Problem

FIRST_ROWS = 8
PAGE_ROWS = 100
Kind = Problem.Kind


def rankings(scope: Q, only: str = "", page: int = 1) -> list[dict[str, Any]]:
    """The top of a titled list for each kind of problem, or one page of the list `only`."""
    titles = {
        Kind.UNMATCHED_NAME: _("Names that matched nothing"),
        Kind.AMBIGUOUS_NAME: _("Most often ambiguous"),
        Kind.REFUSED_TOOL: _("Tools refused most often"),
        Kind.REFUSED_QUERY: _("Queries refused most often"),
    }
    start, size = ((page - 1) * PAGE_ROWS, PAGE_ROWS) if only else (0, FIRST_ROWS)
    lists = []
    for kind in [only] if only else titles:
        rows = _commonest(scope & Q(kind=kind), start, size + 1)
        more = (page + 1 if only else 1) if rows[size:] else None
        lists.append({"kind": kind, "title": titles[Kind(kind)], "rows": rows[:size], "more": more})
    return lists


def _commonest(scope: Q, start: int, size: int) -> list[dict[str, Any]]:
    """By conversations first, so that one turn that repeats itself does not lead the list."""
    groups = Problem.objects.filter(scope).values("key")
    counted = groups.annotate(
        conversations=Count("conversation", distinct=True), times=Count("*"), latest=Max("pk")
    )
    rows = list(counted.order_by("-conversations", "-times", "-latest")[start : start + size])
    examples = Problem.objects.in_bulk([row["latest"] for row in rows])
    return [{**row, "latest": examples[row["latest"]]} for row in rows if row["latest"] in examples]
