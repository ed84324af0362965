"""Amounts of money are shown with their currency, and no figure adds one currency to another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed

from agent.tables.query.plan.nodes import multiplying
from agent.tables.query.plan.portable import is_not, is_null, same
from agent.tables.query.plan.terms import Term, constant
from agent.tables.query.scope import Scope
from agent.tables.query.selects.base import Output, Select
from agent.tables.query.selects.engine import EngineScope, EngineSelect
from agent.tables.query.selects.sources import ModelSource, Source


def keep_currencies_apart(main: Select, *, may_add: bool) -> None:
    """Add the currencies to a statement's result, and to its groups if they would mix several.

    Raises ToolFailed where that cannot be done without changing what was asked.
    """
    for select in main.scope.statement.selects:
        terms = [*select.terms, *select.scope.frame.conditions]
        parts = [part for term in terms for part in term.walk()]
        for part in parts:
            _check_operands(select.scope, part)
            if part.is_window:
                _check_window(select.scope, part)
        merging = [*(p for p in parts if p.is_aggregate and not p.is_window), *select.keys]
        for term in merging:
            for amount in amounts_in(term):
                if not _reads_currency(term, amount):
                    may_split = may_add and select is main.grouping and _can_be_split(main)
                    _group_by_currency(select, amount, may_split=may_split)
        compared = [
            *(sorting.term for sorting in select.sorting),
            *(operand for part in parts if _has_threshold(part) for operand in part.parts),
        ]
        if any(_is_mixed(select.scope, a) for term in compared for a in amounts_in(term)):
            remark = _("Amounts in several currencies are compared without converting them")
            main.scope.statement.remarks.add(remark)
    for amount in [a for output in main.outputs for a in amounts_in(output.term)]:
        if not any(_is_currency(output.term, amount) for output in main.outputs):
            if not may_add:
                raise without_currency(amount)
            _show_currency(main, amount)


def amounts_in(term: Term) -> list[Term]:
    """The columns of money that a number is made of, unless it tests their currency itself."""
    if term.currency:
        return [term]
    if term.origin:
        return amounts_in(term.origin)
    if term.kind != "number" or term.counts or (term.is_aggregate and term.name == "count"):
        return []
    tests = [part for part in term.parts if part.kind == "boolean"]
    found = (amount for part in term.parts for amount in amounts_in(part))
    return [amount for amount in found if not any(_reads_currency(t, amount) for t in tests)]


def without_currency(amount: Term) -> ToolFailed:
    """The refusal to copy an amount and leave its currency behind."""
    assert amount.currency
    return ToolFailed(f"{amount.name} is an amount of money. Copy {amount.currency.name} with it.")


def _check_operands(scope: Scope, term: Term) -> None:
    """Two amounts in one sum or comparison must have the same currency."""
    if term.origin and not term.real.node:  # such as a UNION's column
        term = term.real
    operands = [] if term.origin else [amounts_in(part) for part in term.parts]
    for left, right in combinations(filter(None, operands), 2):
        first, second = left[0], right[0]
        assert first.currency
        if _is_currency(first.currency, second) or _are_matched(scope, first, second):
            continue
        ours, theirs = _currency_in(scope, first), _currency_in(scope, second)
        if ours and theirs:
            both = _has_value(scope, first) & _has_value(scope, second)
            differ = is_not(same(ours.expression, theirs.expression))
            is_mixed = _rows(scope, ours, theirs).filter(both, differ).exists()
        else:
            found = [_currencies(scope, amount) for amount in (first, second)]
            is_mixed = all(found) and len({*found[0], *found[1]}) > 1
        if is_mixed:
            raise _mixed(second, f"or select {first.name} and {second.name} apart")


def _are_matched(scope: Scope, *amounts: Term) -> bool:
    """Whether a condition of WHERE or ON compares their currencies."""
    tests = [*scope.frame.conditions, *(test for source in scope.sources for test in source.on)]
    single = (p for test in tests for p in test.walk() if p.kind == "boolean" and not p.sign)
    return any(all(_reads_currency(test, amount) for amount in amounts) for test in single)


def _check_window(scope: Scope, window: Term) -> None:
    for amount in amounts_in(window):
        if not any(_is_currency(key, amount) for key in window.partition) and _is_mixed(
            scope, amount
        ):
            raise _mixed(amount, "or PARTITION BY it")


def _can_be_split(main: Select) -> bool:
    """Smaller groups would change what HAVING, LIMIT and windows give."""
    has_windows = any(part.is_window for term in main.terms for part in term.walk())
    return not (main.having or main.grouping.having or main.is_sliced or has_windows)


def _group_by_currency(select: Select, amount: Term, *, may_split: bool) -> None:
    if _has_one_in_each_group(select, amount) or not _is_mixed(select.scope, amount):
        return
    currency = _currency_in(select.scope, amount)
    if not (currency and may_split):
        raise _mixed(amount, "or select that column and GROUP BY it, in each subquery too")
    _add_key(select, currency)


def _show_currency(main: Select, amount: Term) -> None:
    assert amount.currency
    grouping = main.grouping
    currency = _currency_in(grouping.scope, amount) or _fetched_currency(grouping.scope, amount)
    if currency and (not grouping.is_grouped or _has_one_in_each_group(grouping, amount)):
        if grouping.is_grouped and not grouping.scope.in_engine:
            _add_key(grouping, currency)
        if isinstance(main.scope, EngineScope) and main.scope.groups:
            currency = main.scope.groups.carry(currency)
    else:
        code, *others = _currencies(main.scope, amount) or [""]
        if others:
            raise _mixed(amount, "or select that column in the subquery too")
        if any(o.name == amount.currency.name and o.term.value == code for o in main.outputs):
            return
        currency = replace(constant(code), text=amount.currency.text, origin=amount.currency)
    main.outputs.append(Output(amount.currency.name, currency))


def _add_key(select: Select, currency: Term) -> None:
    if not select.is_key(currency):
        select.keys.append(currency)
        select.scope.frame.keys.append(select.selected(currency))


def _has_one_in_each_group(select: Select, amount: Term) -> bool:
    keys = [key for key in select.keys if _is_currency(key, amount)]
    if isinstance(select, EngineSelect):  # a subtotal of ROLLUP leaves keys out
        return any(all(key.groupable in kept for kept in select.sets) for key in keys)
    return bool(keys) or amount.node in select.determined()


def _has_threshold(term: Term) -> bool:
    return term.kind == "boolean" and any(p.is_constant and p.value for p in term.parts)


def _is_mixed(scope: Scope, amount: Term) -> bool:
    return len(_currencies(scope, amount)) > 1


def _currencies(scope: Scope, amount: Term) -> list[str]:
    """Up to two of an amount's currencies, or none if a condition ties it to an outer row's."""
    assert amount.node
    if not _currency_in(scope, amount):
        scope = next(s for s in scope.statement.scopes if s.frame.root is amount.node.root)
    currency = _currency_in(scope, amount)
    assert currency
    if any(_reads_currency(test, amount) for test in _correlated(scope)):
        return []
    rows = _rows(scope, currency).filter(_has_value(scope, amount), ~is_null(currency.expression))
    return list(rows.values_list(currency.expression, flat=True).distinct()[:2])


def _rows(scope: Scope, *columns: Term) -> "QuerySet[Any]":
    """The scope's rows, with as many of its conditions as can be asked without an outer row."""
    frame = scope.frame
    own = [test for test in frame.conditions if test not in _correlated(scope)]
    return frame.matching(own, multiplying(node for term in columns for node in term.nodes))


def _correlated(scope: Scope) -> Iterator[Term]:
    root = scope.frame.root
    return (t for t in scope.frame.conditions if any(node.root is not root for node in t.nodes))


def _has_value(scope: Scope, amount: Term) -> Q:
    return ~is_null(amount.expression) if _is_own(scope, amount) else Q()


def _currency_in(scope: Scope, amount: Term) -> Term | None:
    """The column of this scope that has an amount's currency."""
    if _is_own(scope, amount):
        return amount.currency
    return next((t for t in (scope.derived or {}).values() if _is_currency(t, amount)), None)


def _fetched_currency(scope: Scope, amount: Term) -> Term | None:
    """The same in the engine, where only the sources can be asked about their rows."""
    assert amount.currency
    sources: list[Source] = scope.sources
    for source in sources:
        if isinstance(source, ModelSource) and _is_own(source.scope, amount):
            return source.carry(amount.currency)
        if found := [term for term in source.columns.values() if _is_currency(term, amount)]:
            return found[0]
    return None


def _is_own(scope: Scope, amount: Term) -> bool:
    return bool(amount.node and amount.node.root is scope.frame.root)


def _reads_currency(term: Term, amount: Term) -> bool:
    return any(_is_currency(part, amount) for part in term.walk())


def _is_currency(term: Term, amount: Term) -> bool:
    assert amount.currency
    return term.real.node is amount.node and term.real.name == amount.currency.name


def _mixed(amount: Term, other_way: str) -> ToolFailed:
    assert amount.currency
    return ToolFailed(
        f"That would mix several currencies of {amount.name}. Choose one with "
        f"WHERE {amount.currency.name} = '…', {other_way}."
    )
