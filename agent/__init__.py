"""Runs one turn of an assistant. Knows nothing of HTTP or of where conversations are stored.

The names below load on first use, so that `django.setup()` does not pay for a chat.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic_ai import ToolFailed

    from agent.admin.tools import AdminTools
    from agent.assistant import Assistant, SubAgent
    from agent.model_tools.tool import ModelTool
    from agent.questions import Candidate
    from agent.tools.context import XiuxianAgentContext
    from agent.tools.function import Tool, tool
    from agent.tools.toolsets import Toolset

__all__ = [
    "AdminTools",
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
_MODULES = {
    "AdminTools": "agent.admin.tools",
    "Assistant": "agent.assistant",
    "Candidate": "agent.questions",
    "ModelTool": "agent.model_tools.tool",
    "SubAgent": "agent.assistant",
    "Tool": "agent.tools.function",
    "ToolFailed": "pydantic_ai",
    "Toolset": "agent.tools.toolsets",
    "XiuxianAgentContext": "agent.tools.context",
    "tool": "agent.tools.function",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'agent' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
