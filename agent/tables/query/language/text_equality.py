"""A column compared with fixed text, through the column's index where it has one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import connections
from django.db.models import F, Q

from agent.tables.field_kinds import stored_text
from agent.tables.indexes import held_exactly, index_of, is_one_of, stored_spellings
from agent.tables.query.plan.nodes import Cell
from agent.tables.query.plan.portable import NEVER
from agent.tables.query.plan.terms import Term
from agent.tables.query.resolve.columns import concealing
from agent.tables.query.scope import Scope
from agent.tables.secrets import MaskedText, without_mask
from agent.tables.text import equals, fold


def exact_matches(scope: Scope, term: Term, values: Sequence[Term]) -> dict[str, Q]:
    """For each text that a visible row has to the letter in a unique column: the test for it."""
    cell, view = _stored(scope, term), term.node and term.node.view
    if not (cell and view and cell.column in view.model._meta.concrete_fields) or term.choices:
        return {}
    texts = {value.value for value in values if value.is_constant and value.kind == "text"}
    held = held_exactly(view.rows.using(scope.database), cell.column, F(cell.column.name), texts)
    return {text: is_one_of(cell, [text]) for text in held.values()}


def held_by_visible_row(term: Term) -> Term:
    """A unique column, for a value that a visible row has. No hidden row can then matter."""
    may_be_hidden = term.node and term.node in concealing(term.node)
    return replace(term, hidden_if=term.hiding_flags[:-1]) if may_be_hidden else term


def equals_text(scope: Scope, term: Term, text: str) -> Q:
    """The condition that a term is `text` in any spelling, or as its field would store that."""
    texts = dict.fromkeys([text, stored_text(term.real.expression.output_field, text)])
    return Q(*(_equals(scope, term, own) for own in texts), _connector=Q.OR)


def _equals(scope: Scope, term: Term, text: str) -> Q:
    folded = fold(text)
    if MaskedText.sign in folded:  # only such a text can equal one that is masked
        return equals(term.expression, MaskedText.of(text), scope.runs_in)
    holds, cell = equals(without_mask(term.expression), text, scope.runs_in), _stored(scope, term)
    index = cell and index_of(cell.column, scope.database)
    if not (index and (found := stored_spellings(index, [folded]))):
        return holds
    if (
        connections[scope.database].vendor == "mysql"
    ):  # each value stands for those it collates with
        return is_one_of(cell, found[folded]) & holds if found[folded] else NEVER
    values = {value for value in found[folded] if fold(value) == folded}
    return is_one_of(cell, values) if values else NEVER


def _stored(scope: Scope, term: Term) -> Any:
    """The table's own column that a term is, if it is no more than that."""
    column = without_mask(term.expression)
    is_own = isinstance(column, Cell) and not (scope.in_engine or term.origin)
    return column if is_own else None
