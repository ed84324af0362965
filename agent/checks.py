"""Mistakes in an Assistant, as Django system checks."""

import re
from collections import Counter
from collections.abc import Iterator
from string import Formatter
from typing import Any, get_args, get_origin

from django.apps import apps
from django.contrib.auth import get_permission_codename
from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import FieldDoesNotExist
from pydantic import BaseModel

from agent.assistant import Assistant, Equipped
from agent.model_tool import ModelTool
from agent.rows.columns import Column
from agent.tools import Tool


def check_assistant(assistant: Assistant) -> list[CheckMessage]:
    try:
        sources = assistant.model_tools
    except NameError as error:
        hint = "Import the names in a tool's annotations at the top level of its module."
        return [Error(f"A tool's annotation cannot be read: {error}.", hint, id="agent.E005")]
    if errors := [error for source in sources for error in _check_fields(source)]:
        return errors  # the tools cannot be built until these are mended
    agents: list[Equipped] = [assistant, *assistant.sub_agents]
    for agent in agents:
        errors += _check_names(agent)
    tools = dict.fromkeys(tool for agent in agents for tool in agent.tools)
    for tool in tools:
        errors += _check_tool(tool)
    owners: list[Any] = [*tools, *sources, *(t for agent in agents for t in agent.toolsets)]
    for owner in owners:
        errors += _check_permission(owner.permission)
    errors += [
        Error(
            f"The sub-agent '{sub_agent.name}' lists '{tool.name}', which writes.",
            "Sub-agents only read. Give this tool to the Assistant.",
            id="agent.E007",
        )
        for sub_agent in assistant.sub_agents
        for tool in sub_agent.tools
        if tool.writes
    ]
    return errors


def _check_fields(source: ModelTool[Any]) -> Iterator[CheckMessage]:
    where = f"ModelTool({source.model.__name__})"
    known = ", ".join(field.name for field in source.model._meta.get_fields())
    for option, paths in (("search", source.search), ("fields", source.fields)):
        if isinstance(paths, str) or not paths:
            message = f"{where}: {option} must be a list of field names."
            yield Error(message, f"Choose from: {known}.", id="agent.E001")
            continue
        for path in paths:
            try:
                column = Column(source.model, path)
            except FieldDoesNotExist as error:
                message = f"{where}: '{path}' in {option} is not a field ({error})."
                yield Error(message, f"Choose from: {known}.", id="agent.E001")
            else:
                if option == "search" and not column.is_text:
                    hint = "Name a text field, such as 'team__name'. The key is always searched."
                    yield Error(f"{where}: '{path}' in search is not text.", hint, id="agent.E002")


def _check_names(agent: Equipped) -> Iterator[CheckMessage]:
    for name, count in Counter(tool.name for tool in agent.tools).items():
        if count > 1:
            hint = "Give one of them another name=."
            yield Error(f"{count} tools are named '{name}'.", hint, id="agent.E003")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            hint = "Set name= to at most 64 ASCII letters, digits, '_' and '-'."
            yield Error(f"Providers refuse the tool name '{name}'.", hint, id="agent.E004")


def _check_tool(tool: Tool) -> Iterator[CheckMessage]:
    try:
        _ = tool.definition
    except Exception as error:
        yield Error(
            f"The parameters of '{tool.name}' cannot be described: {str(error).split('. ')[0]}.",
            "Use JSON types, XiuxianAgentContext, or Annotated[YourModel, its_model_tool].",
            id="agent.E005",
        )
    for name in filter(lambda name: _hides_a_row(tool.hints.get(name)), tool.parameters):
        message = f"'{name}' of '{tool.name}' has a row inside a set or a Pydantic model."
        yield Error(message, "Take the row as a parameter, or in a list.", id="agent.E005")
    for _text, field, style, _conversion in Formatter().parse(tool.approval_template or ""):
        if field is not None and (style or field not in tool.parameters):
            message = (
                f"In the approval text of '{tool.name}', {{{field}}} must be a bare parameter."
            )
            yield Error(message, f"Choose from: {', '.join(tool.parameters)}.", id="agent.E006")


def _hides_a_row(hint: Any, inside: tuple[Any, ...] = ()) -> bool:
    if isinstance(hint, ModelTool) or hint in inside:
        return isinstance(hint, ModelTool) and bool(inside)
    parts = get_args(hint)
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        parts = tuple(field.rebuild_annotation() for field in hint.model_fields.values())
        inside += (hint,)
    elif get_origin(hint) in (set, frozenset):
        inside += (hint,)
    return any(_hides_a_row(part, inside) for part in parts)


def _check_permission(permission: object) -> Iterator[CheckMessage]:
    declared = {
        f"{options.app_label}.{codename}"
        for options in (model._meta for model in apps.get_models())
        for codename in (
            *(get_permission_codename(action, options) for action in options.default_permissions),
            *(codename for codename, _name in options.permissions),
        )
    }
    if isinstance(permission, str) and permission not in declared:
        hint = "Write it as 'app_label.codename'. As it is, only superusers may get the tool."
        yield Warning(f"No model declares the permission '{permission}'.", hint, id="agent.W001")
