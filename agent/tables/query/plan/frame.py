"""The rows that a SELECT works on, before they are grouped or shown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, Q, QuerySet, Subquery
from django.db.models.lookups import Exact, In, LessThan

from agent.orm_internals import join
from agent.tables.query.plan.nodes import Node, Outside, in_order, multiplying
from agent.tables.query.plan.portable import is_not, same
from agent.tables.query.plan.terms import Term


@dataclass(eq=False)
class Frame:
    """One row for each row of the root, times the rows of the to-many joins in `spread`.

    A to-many join that only the conditions use is asked about in a subquery, and repeats no row.
    """

    root: Node
    start: Callable[[], "QuerySet[Any]"]
    conditions: list[Term] = field(default_factory=list)
    spread: set[Node] = field(default_factory=set)
    # The expressions of GROUP BY.
    keys: list[Any] = field(default_factory=list)

    def own_multiplying(self, terms: Iterable[Term]) -> set[Node]:
        """The to-many joins of this SELECT that `terms` need."""
        return multiplying(n for term in terms for n in term.nodes if n.root is self.root)

    def rows(self) -> "QuerySet[Any]":
        """The frame as a queryset."""
        return self.matching(self.conditions, self.spread)

    def matching(self, conditions: Sequence[Term], spread: Iterable[Node] = ()) -> "QuerySet[Any]":
        """The same with other conditions. With no `spread` it has each row of the root once."""
        spread, rows = set(spread), self.start()
        for node in in_order(spread):
            join(rows.query, node)
        apart = [c for c in conditions if not self.own_multiplying([c]) <= spread]
        rows = rows.filter(*(c.expression for c in conditions if c not in apart))
        if not apart:
            return rows
        inner = self.start().filter(*(c.expression for c in apart))
        if not (common := self.own_multiplying(apart) & spread):
            return rows.filter(In(self.root.pk, Subquery(inner.values_list(self.root.pk))))
        same_row = Exact(self.root.pk, Outside(self.root.pk, inner))
        same_relatives = [same(n.pk, Outside(n.pk, inner)) for n in in_order(common)]
        return rows.filter(Exists(inner.filter(same_row, *same_relatives)))

    def first_appearance(self, nodes: set[Node], wanted: Q) -> Q:
        """Of the `wanted` rows of a group that repeat the same rows of `nodes`, holds for one."""
        others = self.rows()
        top, *below = in_order(nodes)
        twins = [Q(Exact(top.pk, Outside(top.pk, others)))]
        values = [*(node.pk for node in below if node.many), *self.keys]
        twins += [same(value, Outside(value, others)) for value in values]
        earlier, so_far = Q(), Q()
        for node in self.identity:
            earlier |= so_far & Q(LessThan(node.pk, Outside(node.pk, others)))
            so_far &= same(node.pk, Outside(node.pk, others))
        return is_not(Exists(others.filter(wanted, *twins, earlier)))

    @property
    def identity(self) -> list[Node]:
        """The nodes whose keys tell its rows apart."""
        return [self.root, *in_order(self.spread)]
