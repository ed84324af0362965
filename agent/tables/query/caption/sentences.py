"""What a query really does, in the user's words."""

from collections.abc import Iterable
from itertools import groupby

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from agent.tables.query.plan.terms import joined
from agent.tables.query.scope import Scope
from agent.tables.query.select import Output, Select, UsualSorting


def caption(select: Select, remarks: Iterable[str]) -> str:
    """Such as "Orders where status is Paid, by month". Headings say what the columns are."""
    text = summary(select, values=False)
    figures = [
        f"{output.name} = {output.term.text}" if _keeps_alias(output) else output.term.text
        for output in select.outputs
        if _keeps_alias(output) or output.term.aggregated or not text
    ]
    if values := _(", ").join(figures):
        text = _("%(rows)s: %(values)s") % {"rows": text, "values": values} if text else values
    for remark in remarks:
        text = _("%(caption)s. %(remark)s") % {"caption": text, "remark": remark}
    return str(capfirst(text))


def heading(output: Output) -> str:
    """A column's title: the server's words, unless they would be a whole formula."""
    return str(
        capfirst(output.name.replace("_", " ") if _keeps_alias(output) else output.term.text)
    )


def rows_text(scope: Scope) -> str:
    """The table and its conditions."""
    root = scope.frame.root
    text = root.view.title_plural if root.view else root.title
    if test := joined(scope.frame.conditions).text:
        return _("%(rows)s where %(test)s") % {"rows": text, "test": test}
    return text


def summary(select: Select, *, values: bool = True) -> str:
    """The rows, groups, order and limit of a SELECT, and perhaps what it selects."""
    parts = [rows_text(select.scope)]
    is_one_group = select.is_grouped and not select.keys
    asked = [] if is_one_group else [s for s in select.sorting if not isinstance(s, UsualSorting)]
    orders = [
        (_listed(sorting.term.bracketed for sorting in alike), _direction(*how))
        for how, alike in groupby(asked, lambda sorting: (sorting.descending, sorting.empty_first))
    ]
    if keys := _keys(select):
        if len(orders) == 1 and orders[0][0] == keys:
            parts.append(_("by %(keys)s in %(order)s") % {"keys": keys, "order": orders.pop()[1]})
        else:
            parts.append(_("by %(keys)s") % {"keys": keys})
    if select.having:
        parts.append(_("only where %(test)s") % {"test": joined(select.having).text})
    for at, (sorted_by, order) in enumerate(orders):
        words = _("then by %(keys)s in %(order)s") if at else _("sorted by %(keys)s in %(order)s")
        parts.append(words % {"keys": sorted_by, "order": order})
    if select.offset or (select.limit and not is_one_group):
        parts.append(_slice(select.offset, select.limit))
    text = _(", ").join(parts)
    if not values:
        return text
    selected = _(", ").join(output.term.text for output in select.outputs)
    return _("%(rows)s: %(values)s") % {"rows": text, "values": selected}


def _keys(select: Select) -> str:
    root, whole = select.scope.frame.root, {key.identifies for key in select.keys} - {None}
    return _listed(
        root.view.title if root.view and key.identifies is root else key.bracketed
        for key in select.keys
        if key.identifies or key.node not in whole  # a row's own columns split it no further
    )


def _listed(texts: Iterable[str]) -> str:
    return pgettext("list of keys", " and ").join(texts)


def _direction(descending: bool, empty_first: bool) -> str:
    order = _("descending order") if descending else _("ascending order")
    return _("%(order)s (empty values first)") % {"order": order} if empty_first else order


def _slice(offset: int, limit: int | None) -> str:
    if limit is None:
        return _("from row %(first)d on") % {"first": offset + 1}
    if limit == 1:
        return _("only row %(first)d") % {"first": offset + 1} if offset else _("only the first")
    if offset:
        return _("rows %(first)d to %(last)d") % {"first": offset + 1, "last": offset + limit}
    return _("first %(count)d") % {"count": limit}


def _keeps_alias(output: Output) -> bool:
    term = output.term
    return output.is_aliased and (term.is_compound or term.is_constant or len(term.text) > 40)
