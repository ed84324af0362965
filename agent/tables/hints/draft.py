"""A plain SELECT beside the question that it is meant to answer."""

import re
from typing import Any

from sqlglot import exp

from agent.tables.field_kinds import kind_of
from agent.tables.hints.mentions import Names, mentions_in, pointers
from agent.tables.query.parser import unwrap
from agent.tables.query.paths import find_member, path_of
from agent.tables.views import Member, View


class Draft:
    """`syntax` is a SELECT over `view`, and `tests` are what its WHERE joins by AND."""

    def __init__(self, view: View, syntax: Any, question: str, names: Names) -> None:
        self.view, self.syntax, self.question = view, syntax, question
        self.mentions = mentions_in(question, view, names)
        # Without its values, so that a customer called April is no month.
        self.rest = question
        for mention in (mention for mention in self.mentions if mention.values):
            self.rest = self.rest.replace(mention.words, "…")
        where = syntax.args.get("where")
        whole = [unwrap(where.this)] if where else []
        self.tests = list(whole[0].flatten()) if whole and isinstance(whole[0], exp.And) else whole

    def asks(self, words: re.Pattern[str]) -> bool:
        """Whether the question has some of these words."""
        return bool(words.search(self.rest))

    def paths(self, *nodes: Any) -> set[str]:
        """The paths of all the columns in some pieces of SQL."""
        return {self.resolve(column)[0] for node in nodes for column in node.find_all(exp.Column)}

    def holds(self, node: Any, *kinds: str) -> bool:
        """Whether a piece of SQL is a bare column of one of these kinds."""
        member = self.resolve(node)[1] if isinstance(node, exp.Column) else None
        return bool(member and _is_of(member, kinds))

    def own(self, *kinds: str) -> list[str]:
        """The table's own columns of these kinds."""
        return [name for name, member in self.view.members.items() if _is_of(member, kinds)]

    def resolve(self, column: Any) -> tuple[str, Member | None]:
        """A column's path and member. A related row's name or id counts as the relation."""
        view, names = self.view, ".".join(path_of(column)).replace("__", ".").split(".")
        assert view.table
        if names[1:] and names[0] == view.table.name and not find_member(view, names[0]):
            del names[0]
        members: list[Member] = []
        while names:
            name = names.pop(0)
            if members and (name == "id" or view.is_name(name)):
                break
            if not (member := find_member(view, name)):
                starts = (m for m, _target in pointers(view) if name.startswith(f"{m.name}_"))
                if not (member := next(starts, None)):
                    return name, None
                names.insert(0, name.removeprefix(f"{member.name}_"))
            members.append(member)
            if not member.is_relation:
                break
            view = view.follow(member)
        return ".".join(member.name for member in members), members[-1]


def _is_of(member: Member, kinds: tuple[str, ...]) -> bool:
    if member.is_relation or member.field.primary_key or member.field.flatchoices:
        return False
    return kind_of(member.field) in kinds
