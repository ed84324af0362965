"""Mistakes in a ModelTool, as Django system checks."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth import get_user_model
from django.core.checks import CheckMessage, Error
from django.core.exceptions import FieldDoesNotExist
from django.http import HttpRequest

from agent.model_tools.tool import ModelTool
from agent.orm_internals import annotations_of
from agent.tables.columns import Column


def check_model_tool(source: ModelTool[Any]) -> Iterator[CheckMessage]:
    """Names each option that is not a list of fitting fields."""
    where = f"ModelTool({source.model.__name__})"
    known = ", ".join(field.name for field in source.model._meta.get_fields())
    for option, paths in (("search", source.search), ("fields", source.fields)):
        if isinstance(paths, str) or (option == "fields" and not paths):
            message = f"{where}: {option} must be a list of field names."
            yield Error(message, f"Choose from: {known}.", id="agent.E001")
            continue
        for path in paths:
            try:
                column = Column(source.model, path)
            except FieldDoesNotExist as error:
                if _may_be_annotation(source, path):
                    continue
                message = f"{where}: '{path}' in {option} is not a field ({error})."
                yield Error(message, f"Choose from: {known}.", id="agent.E001")
            else:
                if option == "search" and not column.is_text:
                    hint = "Name a text field, such as 'team__name'. The key is always searched."
                    yield Error(f"{where}: '{path}' in search is not text.", hint, id="agent.E002")


def _may_be_annotation(source: ModelTool[Any], name: str) -> bool:
    """Asks for a superuser's queryset. One that needs a real request is given the benefit."""
    request = HttpRequest()
    request.user = get_user_model()()
    request.user.is_superuser = True
    try:
        return name in annotations_of(source.get_queryset(request))
    except Exception:
        return "__" not in name
