"""From what follows SET or VALUES to the values that a form's fields take."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from django import forms
from django.db.models.sql import Query
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.field_kinds import Kind
from agent.tables.query.cells import stored_value
from agent.tables.query.compiler import explained, row_values
from agent.tables.query.kinds import EXAMPLES, READERS, in_users_zone, midnight, plain
from agent.tables.query.parser import refuse, unwrap
from agent.tables.query.terms import as_timedelta
from agent.tables.query.time_limit import time_limit
from agent.tables.text import fold, nearest
from agent.writes.relations import Relation
from agent.writes.target import Target

Assignments = Sequence[tuple[str, Any]]
MAX_CHOICES_IN_ERROR = 30
# Subclasses come before their bases.
FORM_KINDS: dict[Any, Kind] = {
    forms.BooleanField: "boolean",
    forms.IntegerField: "number",
    forms.DateTimeField | forms.SplitDateTimeField: "datetime",
    forms.DateField: "date",
    forms.TimeField: "time",
    forms.DurationField: "duration",
}
_WIDE = Context(prec=100, rounding=ROUND_HALF_UP)


class Values:
    """Reads assignments for the fields of one form. May pause the call to ask about a name."""

    def __init__(self, target: Target, fields: Mapping[str, forms.Field]) -> None:
        self._target, self._fields = target, fields
        self.relations = {
            name: Relation(target, name, field)
            for name, field in fields.items()
            if isinstance(field, forms.ModelChoiceField)
        }

    def read(self, assignments: Assignments, rows: Sequence[Any]) -> list[dict[str, Any]]:
        """For each row, its new values by their fields' names. A new row is None."""
        given: dict[str, tuple[Any, bool]] = {}
        for written, node in assignments:
            name = self._field_name(written)
            if name in given:
                raise ToolFailed(f"{name} is given twice.")
            given[name] = unwrap(node), _is_key(written, name)
        columns = {}
        # Relations last, so that nobody picks a card for a statement that then proves wrong.
        for name in sorted(given, key=lambda name: name in self.relations):
            node, is_key = given[name]
            with explained():
                columns[name] = self._column(name, node, rows, is_key=is_key)
        return [{name: columns[name][index] for name in given} for index in range(len(rows))]

    def _field_name(self, written: str) -> str:
        spellings = (
            {name: name for name in self._fields},
            {fold(name): name for name in self._fields},
            {fold(f"{name}_id"): name for name in self.relations},
            {fold(str(field.label)): name for name, field in self._fields.items() if field.label},
        )
        for names in spellings:
            if name := names.get(written) or names.get(fold(written)):
                return name
        raise ToolFailed(
            f"{written[:80]} of {self._target.table.name} cannot be set. "
            f"These can: {', '.join(self._fields) or 'none'}."
        )

    def _column(self, name: str, node: Any, rows: Sequence[Any], *, is_key: bool) -> list[Any]:
        field, relation = self._fields[name], self.relations.get(name)
        if relation and isinstance(field, forms.ModelMultipleChoiceField):
            return self._several(relation, node, rows)
        values = self._evaluate(node, rows)
        if relation:
            is_key = is_key or (isinstance(node, exp.Subquery) and _selects_id(node))
            return [None if v in (None, "") else relation.find(v, is_key=is_key) for v in values]
        is_typed = isinstance(node.this if isinstance(node, exp.Neg) else node, exp.Literal)
        return [_for_field(name, field, value, may_round=not is_typed) for value in values]

    def _several(self, relation: Relation, node: Any, rows: Sequence[Any]) -> list[list[Any]]:
        """`('a', 'b')` replaces the related rows; `tags + 'a'` and `tags - 'a'` edit them."""
        steps: list[tuple[bool, Any]] = []
        while isinstance(node, exp.Add | exp.DPipe | exp.Sub):
            steps.insert(0, (isinstance(node, exp.Sub), unwrap(node.expression)))
            node = unwrap(node.this)
        is_relative = isinstance(node, exp.Column) and fold(node.name) == fold(relation.name)
        if not is_relative:
            steps.insert(0, (False, node))
        named = [(removes, self._named(relation, part)) for removes, part in steps]
        column = []
        for row in rows:
            stored = relation.stored(row)
            # What the user cannot see is not theirs to drop.
            kept = stored if is_relative else [r for r in stored if not relation.is_visible(r)]
            for removes, given in named:
                kept = [r for r in kept if r not in given] + ([] if removes else given)
            column.append(kept)
        return column

    def _named(self, relation: Relation, node: Any) -> list[Any]:
        is_list = isinstance(node, exp.Tuple | exp.Array | exp.Bracket)
        parts = node.expressions if is_list else [node]
        names = [self._evaluate(part, [None])[0] for part in parts]
        return list(dict.fromkeys(relation.find(n) for n in names if n not in (None, "")))

    def _evaluate(self, node: Any, rows: Sequence[Any]) -> list[Any]:
        scope = self._target.scope()
        with scope.within(clause="SET"):
            term = scope.value(node)
        if term.is_constant:
            return [as_timedelta(term) if term.kind == "interval" else term.value] * len(rows)
        if term.aggregated:
            refuse(node, "Put it in a subquery: (SELECT … FROM …).")
        with time_limit(scope.database):
            if rows[0] is not None:
                found = row_values(self._target.scope(), [node], [row.pk for row in rows])
                return [found[row.pk][0] for row in rows]
            if any(used.root is scope.frame.root for used in term.nodes):
                refuse(node, "Write the value itself, and text in 'single quotes'.")
            query = Query(None)
            query.add_annotation(term.expression, "value")
            (value,) = next(iter(query.get_compiler(scope.database).results_iter()))
            return [stored_value(term, value)]


def _is_key(written: str, name: str) -> bool:
    return written.lower() == f"{name.lower()}_id"


def _selects_id(node: Any) -> bool:
    return any(column.name.lower() in ("id", "pk") for column in node.selects)


def _for_field(name: str, field: Any, value: Any, *, may_round: bool) -> Any:
    if value is None or value == "":
        return None
    if isinstance(field, forms.MultipleChoiceField):
        return [_choice(name, field, part) for part in str(value).split(",")]
    if isinstance(field, forms.ChoiceField):
        return _choice(name, field, value)
    kind = next((kind for base, kind in FORM_KINDS.items() if isinstance(field, base)), None)
    if kind is None:
        if isinstance(field, forms.JSONField) and isinstance(value, bool | dict | list):
            return json.dumps(value)
        return format(value, "f") if isinstance(value, Decimal) else str(value)
    if kind == "datetime" and isinstance(value, date):
        value = in_users_zone(value) if isinstance(value, datetime) else midnight(value)
    try:
        read = READERS[kind](plain(str(value)))
    except (ValueError, ArithmeticError):
        read = None
    if read is None:
        raise ToolFailed(f"{name} needs a {kind}, such as {EXAMPLES[kind]}, not {value!s:.80}.")
    if isinstance(read, datetime) and read.tzinfo:
        read.astimezone(UTC)  # one that cannot be stored overflows here, where that is explained
    return _rounded(field, read, may_round) if kind == "number" else read


def _rounded(field: Any, number: int | Decimal, may_round: bool) -> int | Decimal:
    """A computed value is rounded to the field's places. A typed one must fit as it is."""
    places = getattr(field, "decimal_places", None if isinstance(field, forms.FloatField) else 0)
    if places is None:
        return number
    rounded = _WIDE.quantize(Decimal(number), Decimal(1).scaleb(-places))
    return rounded if may_round or rounded == number else number


def _choice(name: str, field: Any, value: Any) -> Any:
    choices = [
        choice
        for key, label in field.choices
        for choice in (label if isinstance(label, list | tuple) else [(key, label)])
        if choice[0] not in (None, "")
    ]
    spellings = [(k, str(label)) for k, label in choices] + [(k, str(k)) for k, _label in choices]
    if not isinstance(value, str):  # a number or a truth is a key before it is a label
        spellings.reverse()
    for same in (str, fold):
        for key, spelling in spellings:
            if same(spelling) == same(str(value)):
                return key
    labels = [str(label) for _key, label in choices]
    close = "".join(f" Did you mean '{label}'?" for label in nearest(str(value), labels)[:1])
    raise ToolFailed(
        f"{name} cannot be '{value!s:.80}'.{close} "
        f"It is one of: {', '.join(labels[:MAX_CHOICES_IN_ERROR])}."
    )
