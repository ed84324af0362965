"""The assistant's tools and instructions, as a client is told of them."""

from functools import cache
from typing import Any

from django.utils.translation import gettext as _
from mcp_types import Tool, ToolAnnotations
from pydantic import BaseModel, Field

from agent.calls.access import Access
from agent.calls.runner import Call
from agent.calls.table_tools import QueryTool
from agent.runtime.direct import NO_MODEL
from agent.runtime.loop import connected
from agent.runtime.prompt import system_prompt, time_note
from agent.tools.base import BaseTool
from agent.tools.function import BuiltInTool
from conversations.mcp.replies import QueryReply, Reply
from conversations.teaching.lessons import Teacher, lessons_of
from conversations.turns.threads import request_threads

MAX_WAIT_SECONDS = 20
HOW_QUESTIONS_WORK = """A result may have the status needs_choice or needs_approval. Only the user \
can settle that, so do as its message says. Tell the user a query's caption with its figures."""


class ChooseOption(BaseModel):
    """Continue a call that needs a choice, with the candidate that the user has picked."""

    question_id: str
    option_id: str = Field(min_length=1, coerce_numbers_to_str=True)


class GetOutcome(BaseModel):
    """Learn whether the user has approved a change, and what it did."""

    question_id: str
    wait_seconds: float = Field(
        default=0, ge=0, le=MAX_WAIT_SECONDS, description="How long to wait for the user"
    )


async def instructions(access: Access) -> str:
    """What our own model is told. The tables come last, because clients may cut this short."""
    async with connected(access.toolkit, NO_MODEL) as toolkit:
        tables = [
            tool.definition.description or ""
            for tool in toolkit.tools
            if isinstance(tool, QueryTool)
        ]
        prompt = system_prompt(toolkit, access.user_line, None)
    lessons = await request_threads.run(lessons_of, access.tenant)
    glossary = await Teacher(lessons, access).glossary() if lessons else ""
    return "\n\n".join(filter(None, [time_note(), HOW_QUESTIONS_WORK, prompt, glossary, *tables]))


async def list_tools(access: Access) -> list[Tool]:
    """This user's tools, and the two with which a client follows up their questions."""
    async with connected(access.toolkit, NO_MODEL) as toolkit:
        listed = [*map(_described, toolkit.tools)]
    listed.append(_follow_up("choose_option", _("Note the choice"), ChooseOption))
    listed.append(_follow_up("get_outcome", _("Check on an approval"), GetOutcome))
    return list({tool.name: tool for tool in listed}.values())


def as_call(access: Access, name: str, arguments: dict[str, Any]) -> Call:
    """The call to make. A query shows no table, or its result would say that the user sees one."""
    is_query = any(
        tool.name == name and isinstance(tool, QueryTool) for tool in access.toolkit.tools
    )
    return Call(name, arguments | {"show": "none"} if is_query else arguments)


def _described(tool: BaseTool) -> Tool:
    definition = tool.definition
    schema = definition.parameters_json_schema
    if isinstance(tool, QueryTool):
        schema = schema | {"properties": schema["properties"].copy()}
        del schema["properties"]["show"]
    return Tool(
        name=tool.name,
        title=tool.title,
        description=definition.description,
        input_schema=schema,
        output_schema=_schema(QueryReply if isinstance(tool, QueryTool) else Reply),
        # Whether a project's own tool reaches beyond the site is not known.
        annotations=ToolAnnotations(
            read_only_hint=tool.read_only,
            open_world_hint=False if isinstance(tool, BuiltInTool) else None,
        ),
    )


def _follow_up(name: str, title: str, arguments: type[BaseModel]) -> Tool:
    return Tool(
        name=name,
        title=title,
        description=arguments.__doc__,
        input_schema=_schema(arguments),
        output_schema=_schema(QueryReply),
        annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False),
    )


@cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()
