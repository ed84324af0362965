"""Turns a function into a tool."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, get_type_hints, overload

import pydantic_ai
from django.utils.functional import Promise
from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer

from agent.arguments import Arguments
from agent.context import XiuxianAgentContext
from agent.db import own_connection, tool_threads
from agent.output import as_output
from agent.permissions import Permission
from agent.writes import as_approved, write_once_approved

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Tool:
    """A function that the model may call. Made with the `tool` decorator."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        approval: "StrOrPromise | bool" = False,
        permission: Permission = None,
    ) -> None:
        self.function = function
        self.name = name or function.__name__
        self.description = description
        self.approval = approval
        self.permission = permission

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def writes(self) -> bool:
        return self.approval is not False

    @property
    def approval_template(self) -> str | None:
        return str(self.approval) if isinstance(self.approval, str | Promise) else None

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The parameters that the model fills in."""
        parameters = dict(inspect.signature(self.function).parameters)
        parameters.pop(self._context_parameter or "", None)
        return parameters

    @cached_property
    def _context_parameter(self) -> str | None:
        hints = {"ctx": XiuxianAgentContext} | self.hints
        names = inspect.signature(self.function).parameters
        return next((name for name in names if hints.get(name) is XiuxianAgentContext), None)

    @cached_property
    def schema(self) -> pydantic_ai.Tool[None]:
        """The library's reading of the signature and docstring: a definition and a validator."""

        def stand_in() -> None: ...

        stand_in.__doc__ = self.function.__doc__
        stand_in.__signature__ = inspect.Signature(list(self.parameters.values()))  # type: ignore[attr-defined]
        stand_in.__annotations__ = {n: h for n, h in self.hints.items() if n in self.parameters}
        return pydantic_ai.Tool(stand_in, name=self.name, description=self.description)

    @cached_property
    def definition(self) -> pydantic_ai.ToolDefinition:
        """With no $ref, which small models and their servers follow badly."""
        definition = self.schema.tool_def
        inlined = InlineDefsJsonSchemaTransformer(definition.parameters_json_schema).walk()
        return replace(definition, parameters_json_schema=inlined)

    async def call(self, ctx: XiuxianAgentContext, values: dict[str, Any]) -> str:
        if self.writes:
            values = as_approved(ctx, values, self.schema.function_schema.validator.validate_python)
        defaults = {n: p.default for n, p in self.parameters.items() if p.default is not p.empty}
        arguments = Arguments(values | {n: v for n, v in defaults.items() if n not in values})
        function = self.function
        if self._context_parameter:
            function = partial(function, **{self._context_parameter: ctx})
        if self.writes:
            return await write_once_approved(ctx, function, arguments, self.approval_template)
        if inspect.iscoroutinefunction(function):
            resolved = await tool_threads.run(arguments.resolve, ctx)
            async with own_connection():
                result = await function(**resolved)
            return await tool_threads.run(as_output, result)
        return await tool_threads.run(lambda: as_output(function(**arguments.resolve(ctx))))


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    approval: "StrOrPromise | bool" = False,
    permission: Permission = None,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool. `approval` marks it as a write; its text may name the arguments in braces."""
    return Tool(function, **options) if function else partial(Tool, **options)
