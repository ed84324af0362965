"""A card with too many rows to show: it has the first, and all can be downloaded."""

from collections.abc import Sequence
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from agent.questions import RowChange

SHOWN_ROWS = 20


def old_and_new(title: str, shown: Sequence[RowChange]) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows of a download. `title` is what one row is called."""
    names = list(dict.fromkeys(change.name for row in shown for change in row.fields))
    header = [str(capfirst(title))]
    for name in names:
        header += [_("%(field)s (old)") % {"field": name}, name]
    rows = []
    for row in shown:
        pairs = {change.name: (change.old, change.new) for change in row.fields}
        rows.append([row.label, *(value for name in names for value in pairs.get(name, ("", "")))])
    return header, rows
