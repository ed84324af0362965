"""Example calls over a project's own tables. Small models follow these better than rules.

They belong in the system prompt: in a tool's description they help far less. The questions
are in the user's language, and their names are invented: no row is read for them.
"""

import json
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from agent.tables.field_kinds import choices_of, kind_of
from agent.tables.table_view import Member, TableView

# A question, and the argument of the call that answers it.
Example = tuple[str, str]


def example_calls(views: Sequence[TableView], *, with_find: bool, brief: bool) -> str:
    """Look-ups and counts over one table and sums over one, each the table with most to show.

    If `brief`, there is one count and one sum, which leaves room for describing writes.
    """
    tables = [_Columns(view) for view in views]
    named = max((t for t in tables if t.view.name_member), key=_Columns.richness, default=None)
    summed = max((t for t in tables if t.number), key=_Columns.richness, default=None)
    lines = []
    if named and with_find and not brief:
        lines += [_shown(f"find_{named.table}", *example) for example in named.lookups()]
    for examples in ([*named.counts()] if named else [], [*summed.sums()] if summed else []):
        # The first of each sort has no name in it, so the second teaches more.
        kept = examples[:2][-1:] if brief else examples
        lines += [_shown("query", *example) for example in kept]
    return "\n".join(["Examples of tool calls:", *lines]) if lines else ""


def _shown(tool: str, question: str, argument: str) -> str:
    call = {"name": tool, "arguments": {"sql" if tool == "query" else "query": argument}}
    return f"User: {question}\n{json.dumps(call, ensure_ascii=False)}"


class _Columns:
    """A table's first column of each sort that the examples use."""

    def __init__(self, view: TableView) -> None:
        assert view.table
        self.view, self.table = view, view.table.name
        self.relation: Member | None = None
        self.choice: Member | None = None
        self.number: Member | None = None
        self.date: Member | None = None
        for member in reversed(view.members.values()):
            if member.is_relation:
                target = view.follow(member)
                if not member.many and not target.refused and target.name_member:
                    self.relation = member
            elif choices_of(member.field):
                self.choice = member
            elif kind_of(member.field) == "number" and not member.field.primary_key:
                self.number = member
            elif kind_of(member.field) in ("date", "datetime"):
                self.date = member

    def richness(self) -> int:
        return sum(map(bool, (self.relation, self.choice, self.date)))

    def lookups(self) -> Iterator[Example]:
        name = _("Jane Doe")
        yield _("Look up %(name)s") % {"name": name}, name
        if column := self.choice or self.relation:
            words = {"column": column.title, "name": _("John Roe")}
            yield _("What is the %(column)s of %(name)s?") % words, words["name"]

    def counts(self) -> Iterator[Example]:
        assert self.view.name_member
        words, conditions = {"rows": self.view.title_plural}, []
        count, name = "SELECT count(*)", f"SELECT {self.view.name_member.name}"
        yield _("How many %(rows)s are there?") % words, f"{count} {self._source()}"
        if self.relation:
            words["name"] = _("East %(title)s") % {"title": self.relation.title}
            conditions.append(_equals(self.relation, words["name"]))
            question = _("How many %(rows)s does %(name)s have?") % words
            yield question, f"{count} {self._source(*conditions)}"
        if self.choice:
            words["choice"] = self._label(0)
            conditions.append(_equals(self.choice, words["choice"]))
        if conditions:
            words["which"] = " ".join(words[key] for key in ("name", "choice") if key in words)
            yield _("List the %(which)s %(rows)s") % words, f"{name} {self._source(*conditions)}"
        if group := self.choice or self.relation:
            yield (
                _("How many %(rows)s in each %(column)s?") % (words | {"column": group.title}),
                f"SELECT {group.name}, count(*) {self._source()} GROUP BY {group.name}",
            )

    def sums(self) -> Iterator[Example]:
        assert self.number
        total = f"sum({self.number.name})"
        (what, first), (other, last) = self._part(0), self._part(-1)
        yield _("What is the total %(what)s?") % what, f"SELECT {total} {self._source(first)}"
        if self.relation:
            words = other | {"name": _("Sam Poe")}
            source = self._source(_equals(self.relation, words["name"]), last)
            yield _("How much %(what)s does %(name)s have?") % words, f"SELECT {total} {source}"
            ranking = f"{self._source(last)} GROUP BY 1 ORDER BY 2 DESC NULLS LAST LIMIT 5"
            question = _("Who are the top 5 by %(what)s?") % other
            yield question, f"SELECT {self.relation.name}, {total} {ranking}"
        if self.date:
            month = f"date_trunc('month', {self.date.name})"
            sql = f"SELECT {month}, {total} {self._source(first)} GROUP BY 1"
            yield _("%(what)s by month") % what, sql

    def _part(self, place: int) -> tuple[dict[str, str], str]:
        """The words for the amounts that have one of the choices, and the condition for them."""
        assert self.number
        if not self.choice:
            return {"what": self.number.title}, ""
        label = self._label(place)
        return {"what": label}, _equals(self.choice, label)

    def _label(self, place: int) -> str:
        assert self.choice
        return str(choices_of(self.choice.field)[place][1])

    def _source(self, *conditions: str) -> str:
        where = " AND ".join(filter(None, conditions))
        return f"FROM {self.table}" + (f" WHERE {where}" if where else "")


def _equals(column: Member, value: str) -> str:
    quoted = value.replace("'", "''")
    return f"{column.name} = '{quoted}'"
