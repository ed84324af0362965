"""Runs one turn of an assistant. Knows nothing of HTTP or of where conversations are stored."""

import pydantic_ai
from pydantic_ai import ToolFailed

from agent.assistant import Assistant, SubAgent
from agent.context import XiuxianAgentContext
from agent.model_tool import ModelTool
from agent.questions import Candidate
from agent.tools import Tool, tool
from agent.toolsets import Toolset

# The banner also starts a daily version check over the network.
pydantic_ai.BANNER_ENABLED = False

__all__ = [
    "Assistant",
    "Candidate",
    "ModelTool",
    "SubAgent",
    "Tool",
    "ToolFailed",
    "Toolset",
    "XiuxianAgentContext",
    "tool",
]
