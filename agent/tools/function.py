"""Turns a function into a tool."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, get_type_hints, overload

import pydantic_ai
from django.utils.functional import Promise
from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer

from agent.tools.arguments import validated
from agent.tools.base import BaseTool, wait_for
from agent.tools.call_context import CallContext
from agent.tools.context import XiuxianAgentContext, public_context
from agent.tools.permissions import Permission

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

CONTEXTS = (XiuxianAgentContext, CallContext)


class Signature:
    """What a function's annotations and docstring say. A method's `self` is left out."""

    def __init__(self, function: Callable[..., Any], is_method: bool) -> None:
        self._function = function
        self.hints: dict[str, Any] = get_type_hints(function, include_extras=True)
        parameters = list(inspect.signature(function).parameters.values())[is_method:]
        hints = {"ctx": XiuxianAgentContext} | self.hints
        self.context_name = next(
            (p.name for p in parameters if hints.get(p.name) in CONTEXTS), None
        )
        self.parameters = {p.name: p for p in parameters if p.name != self.context_name}

    @cached_property
    def schema(self) -> pydantic_ai.Tool[None]:
        """The library's reading of it, which has the validator."""

        def stand_in() -> None: ...

        stand_in.__doc__ = self._function.__doc__
        stand_in.__signature__ = inspect.Signature(list(self.parameters.values()))  # type: ignore[attr-defined]
        stand_in.__annotations__ = {n: h for n, h in self.hints.items() if n in self.parameters}
        return pydantic_ai.Tool(stand_in)

    @cached_property
    def definition(self) -> pydantic_ai.ToolDefinition:
        """Its JSON schema, with no $ref, which small models and their servers follow badly."""
        definition = self.schema.tool_def
        inlined = InlineDefsJsonSchemaTransformer(definition.parameters_json_schema).walk()
        return replace(definition, parameters_json_schema=inlined)


# Tools are made anew for each request, and reading a signature takes milliseconds.
_signature_of = lru_cache(maxsize=1024)(Signature)


class Tool(BaseTool):
    """A function that the model may call. Made with the `tool` decorator."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        title: "StrOrPromise | None" = None,
        description: str | None = None,
        approval: "StrOrPromise | bool" = False,
        permission: Permission = None,
    ) -> None:
        self.function = function
        self.name = name or function.__name__
        self.description = description
        self.approval = approval
        self.permission = permission
        self.writes = approval is not False
        self._title = title

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def title(self) -> str:
        """Its name in the user's words."""
        return str(self._title or super().title)

    @property
    def approval_template(self) -> str | None:
        """The text of its approval card, which may name arguments in braces."""
        return str(self.approval) if isinstance(self.approval, str | Promise) else None

    @cached_property
    def signature(self) -> Signature:
        """Its parameters. Raises NameError if an annotation cannot be read."""
        unbound = getattr(self.function, "__func__", self.function)
        return _signature_of(unbound, unbound is not self.function)

    @cached_property
    def definition(self) -> pydantic_ai.ToolDefinition:
        """What the model is told about it."""
        read = self.signature.definition
        return replace(read, name=self.name, description=self.description or read.description)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's arguments as Python values. Raises ToolFailed."""
        validator = self.signature.schema.function_schema.validator
        required = self.definition.parameters_json_schema.get("required", ())
        return validated(validator.validate_python, arguments, required)

    def defaults(self) -> dict[str, Any]:
        """The values of the arguments that may be left out."""
        parameters = self.signature.parameters.values()
        return {p.name: p.default for p in parameters if p.default is not p.empty}

    def invoke(self, ctx: CallContext, values: dict[str, Any]) -> Any:
        """Call the function, sync or async, from a thread that may use the ORM."""
        name = self.signature.context_name
        context = public_context(ctx) if self.project_code else ctx
        call = partial(self.function, **values, **({name: context} if name else {}))
        return wait_for(call) if inspect.iscoroutinefunction(self.function) else call()


class BuiltInTool(Tool):
    """A tool of this package's own. It gets the CallContext, and needs no thread's state."""

    project_code = False


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    name: str | None = None,
    title: "StrOrPromise | None" = None,
    description: str | None = None,
    approval: "StrOrPromise | bool" = False,
    permission: Permission = None,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool. `approval` marks it as a write; its text may name the arguments in braces."""
    return Tool(function, **options) if function else partial(Tool, **options)
