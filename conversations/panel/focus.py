"""What the user is looking at: checked against their tables, and then told to the model."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any
from urllib.parse import urlsplit

from django.apps import apps
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import PermissionDenied, SuspiciousOperation, ValidationError
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _

from agent import ToolFailed
from agent.calls.access import Access
from agent.record import Record, as_note_data, storable
from agent.tables.table import Table
from agent.tables.tables import Entry
from conversations import conf
from conversations.panel import labels
from conversations.panel.changelist import listed_rows

logger = logging.getLogger(__name__)

MAX_FILTERS_TRIED = 12
TABLE_PREFIX = "these_"
# The same for rows that are hidden and for rows that do not exist.
UNREADABLE = (
    "The user's page shows records that you cannot read. If they ask about “this one” or "
    "“these”, say so."
)
EMPTY = "The user's page shows no saved record. If they say “this one” or “these”, ask which."
ONE = "With this message, “this one” is the record on the user's page: {table} {id}."
MANY = (
    "With this message, “these” are the {count} {table} records on the user's page. To read them "
    "all, SELECT … FROM {subset}, which has the same columns. In any other statement, write "
    "IN (SELECT id FROM {subset}). If the user says “this one”, ask which."
)
FILTERED = " The table {table} leaves such records out, so for these call it {name}."
PARTLY = " The page has {total}; you cannot read the others, and must say so."
DIFFERENT = " The page showed {shown}, so the list has changed or has other filters. Say so."


class Focus(Record):
    """Some rows of `model`: those with `ids`, or all of the admin list at the address `list`.

    The client gives that much, and perhaps the number of rows that the list had `shown`. `label`
    and `count` say what the user's tables held of them.
    """

    model: str
    ids: tuple[str, ...] | None = None
    list: str | None = None
    shown: int | None = None
    label: str = ""
    count: int = 0

    @property
    def table_name(self) -> str:
        """It differs between pages, so that a statement about earlier rows never reads others."""
        digest = hashlib.sha256(repr((self.model, self.ids, self.list)).encode()).hexdigest()
        return TABLE_PREFIX + digest[:6]


NO_ROWS = Focus(model="")
_REFUSALS = (PermissionDenied, IncorrectLookupParameters, SuspiciousOperation)


def apply_focus(access: Access, focus: Focus) -> Focus | None:
    """Add the rows to `access`, and return the focus to store. Call it on the request's thread."""
    if focus == NO_ROWS:
        access.notes.append(EMPTY)
        return None
    label, count, note = "", 0, UNREADABLE
    try:
        with (conf.assistant().get_thread_context(access.request) or nullcontext)():
            label, count, note = _open(access, focus)
    except _REFUSALS:
        pass
    except Exception:  # the message may not be about the page at all, so the turn goes on
        logger.exception("The rows on the user's page could not be read")
    access.notes.append(note)
    return focus.model_copy(update={"label": storable(label), "count": count})


def reopen(access: Access, focus: Focus) -> None:
    """Add the rows of an earlier message to `access`, as far as the user may still read them."""
    with suppress(*_REFUSALS):
        _open(access, focus)
        whole, part = access.catalog.subsets[focus.table_name]
        title = _("%(rows)s, on an earlier page") % {"rows": part.title_plural}
        access.catalog.subsets[focus.table_name] = (whole, replace(part, title_plural=title))


def _open(access: Access, focus: Focus) -> tuple[str, int, str]:
    """The label, the number of readable rows, and the note for the model."""
    entries = _entries_of(access, focus.model)
    listed = listed_rows(access.request, focus.list) if entries and focus.list else None
    total = len(focus.ids or ()) if listed is None else _count_once_each(listed)
    counted = []
    for name, whole, table in _tables_of(access, entries, focus):
        rows = _narrowed(table, focus, listed)
        counted.append((rows.count(), name, whole, table, rows))
        if counted[-1][0] == total:
            break
    if not counted:
        raise PermissionDenied
    count, name, whole, table, rows = max(counted, key=lambda option: option[0])
    named = "" if table is whole else FILTERED.format(table=whole.name, name=as_note_data(name))
    if total and not count:
        raise PermissionDenied
    if listed is None and total == 1:
        row = rows[0]
        access.catalog.subsets[focus.table_name] = (whole, replace(table, rows=rows))
        note = ONE.format(table=table.name, id=as_note_data(f"id:{row.pk}")) + named
        return labels.label(table.title, table.label(row)), 1, note
    # The filters with which the table opens are not those of the page.
    plural = str(table.model._meta.verbose_name_plural) if table.filters else table.title_plural
    title = (labels.ticked if listed is None else labels.listed)(plural)
    remark, advice = _difference(count, total, focus.shown)
    caption = f"{title} ({remark})" if remark else title
    subset = replace(table, name=focus.table_name, rows=rows, title_plural=caption)
    access.catalog.subsets[subset.name] = (whole, subset)
    note = MANY.format(count=count, table=table.name, subset=subset.name) + named + advice
    return labels.label(title, remark or count), count, note


def _difference(count: int, total: int, shown: int | None) -> tuple[str, str]:
    """For the user and for the model: how the rows that were found differ from the page's."""
    if count < total:
        remark = _("%(count)d of %(total)d") % {"count": count, "total": total}
        return remark, PARTLY.format(total=total)
    if shown not in (None, count):
        remark = _("%(count)d now; the page showed %(shown)d") % {"count": count, "shown": shown}
        return remark, DIFFERENT.format(shown=shown)
    return "", ""


def _entries_of(access: Access, label: str) -> list[Entry]:
    """The tables of this model, followed by those of its proxies and the like."""
    try:
        model = apps.get_model(label)
    except (LookupError, ValueError):
        return []
    concrete = model._meta.concrete_model
    entries = [e for e in access.catalog.all.entries if e.model._meta.concrete_model is concrete]
    return sorted(entries, key=lambda entry: entry.model is not model)


def _tables_of(
    access: Access, entries: list[Entry], focus: Focus
) -> Iterator[tuple[str, Table, Table]]:
    """Where the rows may be: a name, the table as it opens, and the table under that name."""
    params = QueryDict(urlsplit(focus.list or "").query)
    for whole in filter(None, (entry.open() for entry in entries)):
        yield whole.name, whole, whole
        # The page may show rows that a default filter leaves out of the table.
        options = [
            [
                f"{own.name}={value or label}"
                for value, label in own.choices.items()
                if not focus.list or value == params.get(own.name) or len(own.choices) == 1
            ]
            or [""]
            for own in whole.filters
            if own.is_on
        ]
        for picked in islice(product(*options), MAX_FILTERS_TRIED):
            if query := "&".join(filter(None, picked)):
                with suppress(ToolFailed):
                    name = f"{whole.name}?{query}"
                    yield name, whole, access.catalog.all.find(name)


def _narrowed(table: Table, focus: Focus, listed: "QuerySet[Any] | None") -> "QuerySet[Any]":
    if listed is None:
        keys = []
        for given in focus.ids or ():
            with suppress(ValidationError, ValueError, TypeError):
                keys.append(table.model._meta.pk.to_python(given))
        return table.rows.filter(pk__in=keys)
    is_same_model = listed.model._meta.concrete_model is table.model._meta.concrete_model
    if not is_same_model or listed.db not in (table.rows.db, table.write_database):
        raise PermissionDenied
    return table.rows.filter(pk__in=listed.using(None).order_by().values("pk"))


def _count_once_each(rows: "QuerySet[Any]") -> int:
    return rows.order_by().values("pk").distinct().count()
