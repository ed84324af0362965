"""What a developer declares: an assistant, its tools and its sub-agents."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

from pydantic_ai import AbstractToolset
from pydantic_ai.models import Model

from agent.model_tool import ModelTool
from agent.permissions import is_allowed
from agent.sub_agents import dispatch_tool
from agent.tools import Tool
from agent.toolsets import Toolset

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Declared = Tool | ModelTool[Any] | Toolset | AbstractToolset[Any] | Callable[..., Any]


class Equipped:
    """Instructions and tools, which assistants and sub-agents both have."""

    def __init__(self, instructions: "StrOrPromise", tools: Sequence[Declared]) -> None:
        self.instructions = instructions
        self.declared = [
            Tool(item) if callable(item) and not isinstance(item, Tool) else item for item in tools
        ]

    @cached_property
    def tools(self) -> list[Tool]:
        tools = []
        for item in self.declared:
            if isinstance(item, ModelTool):
                tools += item.tools
            elif isinstance(item, Tool):
                tools.append(item)
        return tools

    @cached_property
    def toolsets(self) -> list[Toolset]:
        return [
            item if isinstance(item, Toolset) else Toolset(item)
            for item in self.declared
            if isinstance(item, Toolset | AbstractToolset)
        ]

    def offered_to(self, user: Any) -> tuple[list[Tool], list[Toolset]]:
        return (
            [tool for tool in self.tools if is_allowed(user, tool.permission)],
            [toolset for toolset in self.toolsets if is_allowed(user, toolset.permission)],
        )


class SubAgent(Equipped):
    """A helper that the assistant can hand a task to. It only reads."""

    def __init__(
        self,
        name: str,
        *,
        description: str,
        instructions: "StrOrPromise",
        tools: Sequence[Declared],
        max_steps: int = 15,
        timeout: float = 60,
    ) -> None:
        super().__init__(instructions, tools)
        self.name = name
        self.description = description
        self.max_steps = max_steps
        self.timeout = timeout


class Assistant(Equipped):
    """`model` answers when no provider is configured; `notice` tells users so."""

    def __init__(
        self,
        *,
        instructions: "StrOrPromise" = "",
        tools: Sequence[Declared] = (),
        sub_agents: Sequence[SubAgent] = (),
        plan: bool = False,
        name: "StrOrPromise" = "",
        suggestions: "Sequence[StrOrPromise]" = (),
        model: Model | None = None,
        notice: "StrOrPromise" = "",
    ) -> None:
        dispatch = [dispatch_tool(sub_agents)] if sub_agents else []
        super().__init__(instructions, [*tools, *dispatch])
        self.sub_agents = list(sub_agents)
        self.plan = plan
        self.name = name
        self.suggestions = suggestions
        self.model = model
        self.notice = notice

    @cached_property
    def model_tools(self) -> list[ModelTool[Any]]:
        """Every ModelTool in use, listed or in an annotation. Each also guards relations to it."""
        declared = [item for agent in (self, *self.sub_agents) for item in agent.declared]
        return list(dict.fromkeys(_model_tools_in(declared)))


def _model_tools_in(items: Sequence[Any]) -> Iterator[ModelTool[Any]]:
    for item in items:
        if isinstance(item, ModelTool):
            yield item
        elif isinstance(item, Tool):
            yield from _model_tools_in(list(item.hints.values()))
        else:
            yield from _model_tools_in(get_args(item))
