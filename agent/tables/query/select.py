"""A compiled SELECT, and its queryset."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import connections
from django.db.models import Count, F, Min, OrderBy, Q, QuerySet, Value

from agent.tables.query.plan.nodes import Cell, Node, determined_by
from agent.tables.query.plan.portable import AllAggregated, NotGrouped, is_not, only_if
from agent.tables.query.plan.terms import Term
from agent.tables.query.resolve.columns import as_text
from agent.tables.query.scope import Scope


@dataclass
class Output:
    """A selected value. `name` is its alias, or else what was written."""

    name: str
    term: Term
    is_aliased: bool = False


@dataclass
class Sorting:
    """One term of ORDER BY."""

    term: Term
    descending: bool = False
    empty_first: bool = False


class UsualSorting(Sorting):
    """An order that the query did not ask for."""


@dataclass
class Select:
    """A compiled SELECT. One that `is_grouped` with no keys has a single row."""

    scope: Scope
    outputs: list[Output]
    keys: list[Term] = field(default_factory=list)
    is_grouped: bool = False
    having: list[Term] = field(default_factory=list)
    sorting: list[Sorting] = field(default_factory=list)
    limit: int | None = None
    offset: int = 0

    @property
    def terms(self) -> list[Term]:
        """All its terms but those of WHERE."""
        sorted_by = (sorting.term for sorting in self.sorting)
        return [*(o.term for o in self.outputs), *self.keys, *self.having, *sorted_by]

    @property
    def has_one_row(self) -> bool:
        """Whether it cannot have several."""
        return (self.is_grouped and not self.keys) or self.limit == 1

    @property
    def is_sliced(self) -> bool:
        """Whether it has LIMIT or OFFSET."""
        return self.limit is not None or self.offset > 0

    def determined(self) -> set[Node]:
        """The nodes that have one row in each group."""
        used = {node for term in self.terms for node in term.nodes} | set(self.scope.joined)
        return determined_by([key.identifies for key in self.keys if key.identifies], used)

    def is_key(self, term: Term) -> bool:
        """Whether the rows are grouped by this term."""
        return any(term.expression == key.expression for key in self.keys)

    def selected(self, term: Term) -> Any:
        """The expression that selects a term. For a key, that is the one it is grouped by."""
        value = term.group_key if self.is_key(term) else term.expression
        if term.hidden and not term.node:  # coalesce or CASE may have made a value of NULL
            value = only_if(is_not(term.hidden), value, term.output)
        return self._beside_aggregates(term, value)

    def queryset(self, columns: dict[str, Any], *, ordered: bool = True) -> "QuerySet[Any, Any]":
        """Its rows, as tuples of these expressions."""
        frame = self.scope.frame
        rows: Any = frame.rows()
        names = {f"q_key{at}": key for at, key in enumerate(frame.keys)}
        if self.is_grouped:
            # Django groups by no constant, so with no keys all rows are one group.
            rows = rows.values(**names or {"q_all": Value(1)}).annotate(q_size=Count("*"))
        rows = rows.annotate(**columns).filter(
            *(self._beside_aggregates(term, term.expression) for term in self.having)
        )
        order = dict(enumerate(self._order())) if ordered or self.is_sliced else {}
        rows = rows.alias(**{f"q_order{at}": value for at, (value, _how) in order.items()})
        rows = rows.order_by(
            *(OrderBy(F(f"q_order{at}"), **how) for at, (_v, how) in order.items())
        )
        end = None if self.limit is None else self.offset + self.limit
        return rows.values_list(*columns)[self.offset : end]  # type: ignore[no-any-return]

    def _order(self) -> Iterator[tuple[Any, dict[str, bool]]]:
        """ORDER BY, and then enough to make the order the same each time, on every database."""
        scope, ascending = self.scope, {"nulls_last": True}
        if self.is_grouped and not self.keys:
            return
        for sorting in self.sorting:
            how = {"nulls_first" if sorting.empty_first else "nulls_last": True}
            for value in self._ranks(sorting.term):
                yield value, how | {"descending": sorting.descending}
        if self.is_grouped or scope.derived is not None:
            rest = self.keys if self.is_grouped else (scope.derived or {}).values()
            ties = [term for term in rest if term.kind != "other"]
            values = [value for term in ties for value in self._ranks(term, by_name=False)]
            flags = (Term(term.hidden, "boolean", "") for term in ties if term.hidden)
            for value in (*values, *(self._for_group(flag, flag.expression) for flag in flags)):
                yield value, ascending
        else:
            yield from ((node.pk, {}) for node in scope.frame.identity)

    def _ranks(self, term: Term, *, by_name: bool = True) -> list[Any]:
        if term.is_constant:
            return []
        if term.kind == "row" and by_name:
            name = as_text(term, self.scope.database)
            return [self._for_group(name, name.sortable), self._for_group(term, term.expression)]
        ranks = [term.sortable, term.groupable] if term.kind == "text" else [term.sortable]
        if term.hidden and not term.node:
            ranks = [only_if(is_not(term.hidden), rank, rank.output_field) for rank in ranks]
        return [self._for_group(term, rank) for rank in ranks]

    def _for_group(self, term: Term, rank: Any) -> Any:
        """Django adds what is sorted by to GROUP BY. That is slow, and not enough for MySQL."""
        if not self.is_grouped or term.aggregated:
            return self._beside_aggregates(term, rank)
        if self._is_mysql:
            return Min(rank)
        return NotGrouped(rank) if self.is_key(term) and isinstance(term.expression, Cell) else rank

    def _beside_aggregates(self, term: Term, value: Any) -> Any:
        if not (self._is_mysql and term.aggregated) or term.is_aggregate:
            return value
        return AllAggregated(value, term.output if isinstance(value, Q) else value.output_field)

    @property
    def _is_mysql(self) -> bool:
        return connections[self.scope.database].vendor == "mysql"
