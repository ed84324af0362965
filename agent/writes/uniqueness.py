"""The clashes that a form does not see: with fields outside it, and between changed rows."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import UniqueConstraint
from pydantic_ai import ToolFailed

from agent.writes.filling import Invalid


def check_whole_row(form: "forms.ModelForm[Any]") -> None:
    """A form skips each constraint that names a field which it lacks. Raises Invalid."""
    row = form.instance
    # A new row's save() may yet fill these in.
    pending = {
        field.name
        for field in row._meta.concrete_fields
        if row._state.adding and field.name not in form.fields
        if field.generated or field.has_db_default() or getattr(row, field.attname) in (None, "")
    }
    nulls = {f.name for f in row._meta.concrete_fields if f.unique and _reads_null_as_text(row, f)}
    try:
        row.validate_unique(exclude=pending | nulls)
        row.validate_constraints(exclude=pending)
    except ValidationError as error:
        raise Invalid(
            ("" if name == NON_FIELD_ERRORS else name, message)
            for name, messages in error.message_dict.items()
            for message in messages
        ) from None


def check_among(valid: "Sequence[forms.ModelForm[Any]]") -> None:
    """Refuse rows that are each valid, but would get the same unique value."""
    options = valid[0].instance._meta
    rules = [UniqueConstraint(fields=[f.name], name="one") for f in options.fields if f.unique]
    for owner in (options, *(parent._meta for parent in options.get_parent_list())):
        rules += [UniqueConstraint(fields=names, name="some") for names in owner.unique_together]
        rules += [c for c in owner.constraints if isinstance(c, UniqueConstraint) and c.fields]
    for rule in rules:
        taken = [key for form in valid if (key := _unique_value(form, rule))]
        if len(set(taken)) < len(taken):
            raise ToolFailed(
                f"Nothing was changed: several rows would get the same {' and '.join(rule.fields)}"
                ", which must be unique. Give each row its own value."
            )


def _reads_null_as_text(row: Any, field: Any) -> bool:
    return getattr(row, field.attname, None) == "" and field.get_prep_value("") is None


def _unique_value(form: Any, rule: Any) -> str | None:
    """The row's value under a constraint, or None if that does not bind it, or is not yet known."""
    row = form.instance
    fields = [row._meta.get_field(name) for name in rule.fields]
    if any(field.generated or field.has_db_default() for field in fields):
        return None
    values = {f: f.get_prep_value(getattr(row, f.attname)) for f in fields}
    if any(v is None or (v == "" and row._state.adding) for v in values.values()):
        return None
    if rule.condition:
        against = row._get_field_expression_map(meta=row._meta)
        if not rule.condition.check(against, using=row._state.db or "default"):
            return None
    return repr(list(values.values()))
