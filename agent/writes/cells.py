"""From the rows that an import selects to the values that their forms take."""

import re
from collections.abc import Callable, Sequence
from datetime import date, time
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from pydantic_ai import ToolFailed
from sqlglot import exp

from agent.tables.editor import Invalid
from agent.tables.field_kinds import form_kind
from agent.writes.converting import for_field
from agent.writes.relations import Relation
from agent.writes.selection import Selection
from agent.writes.target import Target
from agent.writes.values import Values, is_key_name

MAX_QUOTED_LENGTH = 60
_LIST_SEPARATOR = re.compile(r"\s*[,，;；、\n]\s*")


class Cells:
    """Reads a selection's last columns for the fields `written`. It never asks the user.

    `advice` has, for each field, what the model is told of its first wrong value.
    """

    def __init__(
        self, target: Target, reader: Values, selection: Selection, written: Sequence[str]
    ) -> None:
        self._target, self._reader, self._selection = target, reader, selection
        self.advice: dict[str, str] = {}
        self.names = [reader.field_name(name) for name in written]
        if len(set(self.names)) < len(self.names):
            raise ToolFailed("A column is given twice.")
        self._places = dict(zip(self.names, range(selection.width)[-len(written) :], strict=True))
        self._plain = {
            name: self._converter(name, is_key_name(as_written, name))
            for name, as_written in zip(self.names, written, strict=True)
            if not reader.is_compound(name)
        }
        self._copied = {name for name in self.names if self._is_copied(name)}

    def read(self, cells: Sequence[Any], row: Any) -> dict[str, Any]:
        """One row's values. In a new row, an empty cell leaves the default. Raises Invalid."""
        values, compound, errors = {}, [], []
        for name, at in self._places.items():
            if (cell := cells[at]) is None and row is None and name in self._copied:
                continue
            if name not in self._plain:
                compound.append((name, exp.Null() if cell is None else exp.Literal.string(cell)))
            elif isinstance(value := self._plain[name](cell), Invalid):
                errors += value.errors
            else:
                values[name] = value
        try:
            values |= self._reader.read(compound, [row])[0] if compound else {}
        except ToolFailed as error:
            name, cell = compound[0]
            errors += self._wrong(name, cell.name, error).errors
        if errors:
            raise Invalid(errors)
        return values

    def _is_copied(self, name: str) -> bool:
        """Whether its values are a file's cells as they stand."""
        written, source = self._selection.expression(self._places[name]), self._selection.source
        return bool(written.is_star or (source and source.has(written)))

    def _converter(self, name: str, is_written_as_key: bool) -> Callable[[Any], Any]:
        """Gives a cell's value or its Invalid. Each distinct cell is read once."""
        at, field = self._places[name], self._reader.fields[name]
        relation = self._reader.relations.get(name)
        if relation or isinstance(field, forms.ChoiceField) or form_kind(field) == "text":
            self._selection.keep_as_written(at)
        if relation:
            cells = {str(row[at]) for row in self._selection.rows if row[at] not in (None, "")}
            are_keys = is_written_as_key or self._selection.are_keys[at]
            is_list = isinstance(field, forms.ModelMultipleChoiceField)
            found = _related(relation, cells, are_keys=are_keys, is_list=is_list)
            return lambda cell: found.get(
                cell if cell is None else str(cell), [] if is_list else None
            )
        written = self._selection.expression(at)
        may_round = not (written.is_star or isinstance(written, exp.Column | exp.Literal))
        is_constant = not (written.is_star or written.find(exp.Column))

        def convert(cell: Any) -> Any:
            if is_constant and isinstance(cell, date | time):
                cell = self._target.pinned(name, cell)
            try:
                return for_field(name, field, cell, may_round=may_round)
            except (ToolFailed, OverflowError) as error:
                return self._wrong(name, cell, error)

        known: dict[str, Any] = {}

        def convert_once(cell: Any) -> Any:
            if (text := repr(cell)) not in known:  # 1.1 equals 1.10, and JSON has no hash
                known[text] = convert(cell)
            return known[text]

        return convert_once

    def _wrong(self, name: str, cell: Any, error: Exception) -> Invalid:
        self.advice.setdefault(name, str(getattr(error, "message", error)))
        return _problem(name, _("“%(value)s” is not a valid value."), cell)


def _related(relation: Relation, cells: set[str], *, are_keys: bool, is_list: bool) -> Any:
    """For each cell, the row or rows that it names, or else its Invalid."""
    names = {
        cell: list(filter(None, _LIST_SEPARATOR.split(cell))) if is_list else [cell]
        for cell in cells
    }
    found = relation.find_each({n for parts in names.values() for n in parts}, are_keys=are_keys)

    def read(parts: list[str]) -> Any:
        for part in parts:
            if not found[part]:
                return _problem(relation.name, _("“%(value)s” fits no record."), part)
            if found[part][1:]:
                return _problem(relation.name, _("“%(value)s” fits several records."), part)
        rows = list(dict.fromkeys(found[part][0] for part in parts))
        return rows if is_list else rows[0]

    return {cell: read(parts) for cell, parts in names.items()}


def _problem(name: str, message: str, cell: Any) -> Invalid:
    return Invalid([(name, message % {"value": str(cell)[:MAX_QUOTED_LENGTH]})])
