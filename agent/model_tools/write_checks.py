"""Mistakes in the options with which a ModelTool allows changes, as Django system checks."""

from collections.abc import Iterator
from typing import Any

from django.core.checks import CheckMessage, Error, Warning
from django.forms import ModelForm

from agent.model_tools.tool import ModelTool


def check_writes(source: ModelTool[Any]) -> Iterator[CheckMessage]:
    """Names a wrong form, a field that no form can have, and what a new row would lack."""
    model, form, where = source.model, source.form, f"ModelTool({source.model.__name__})"
    is_form = isinstance(form, type) and issubclass(form, ModelForm)
    if form and not (is_form and issubclass(model, form._meta.model or ())):
        yield Error(f"{where}: form must be a ModelForm class of that model.", id="agent.E009")
        return
    own = [f.name for f in (*model._meta.fields, *model._meta.many_to_many) if f.editable]
    known = list(form.base_fields) if form else own
    hint = f"Choose from: {', '.join(known)}."
    if isinstance(source.editable, str):
        yield Error(f"{where}: editable must be a list of field names.", hint, id="agent.E009")
        return
    for name in source.editable:
        if name not in known:
            yield Error(f"{where}: '{name}' in editable cannot be edited.", hint, id="agent.E009")
    if source.can_add and not _has_own(source, "get_editable", "get_form_class"):
        yield from _check_new_rows(source, where, known if form else list(source.editable))


def _check_new_rows(source: ModelTool[Any], where: str, names: list[str]) -> Iterator[CheckMessage]:
    if not names:
        yield Error(f"{where}: can_add needs editable= or form=.", id="agent.E009")
    elif not (source.form or _has_own(source, "get_new_row", "save_form")):
        for field in source.model._meta.concrete_fields:
            is_filled = field.null or field.blank or field.primary_key or not field.editable
            if not (
                is_filled
                or field.name in names
                or field.has_default()
                or field.has_db_default()
                or field.empty_strings_allowed
            ):
                yield Warning(
                    f"{where}: a new row needs '{field.name}', which is not editable.",
                    "List it in editable, or set it in get_new_row().",
                    id="agent.W002",
                )


def _has_own(source: ModelTool[Any], *hooks: str) -> bool:
    return any(getattr(type(source), hook) is not getattr(ModelTool, hook) for hook in hooks)
