"""The sample site's settings, with MCP and the plain view's route."""

from benchmarks.settings import *  # noqa: F403
from chatproject import settings

ROOT_URLCONF = "benchmarks.mcp_call.urls"
XIUXIAN_CHAT = settings.XIUXIAN_CHAT | {"MCP": True}
