from pydantic_ai import FunctionToolset

from agent import AdminTools, Assistant, Toolset
from chatproject.sect import assistant as sect


def motto() -> str:
    """Say the sect's motto."""
    return "Patience."


def cookies(ctx) -> list[str]:
    """Name the request's cookies, and what is in its session."""
    return [*ctx.request.COOKIES, *ctx.request.session.keys()]


toolset = Toolset(FunctionToolset([motto]), read_only=True)
assistant = Assistant(tools=[AdminTools(), sect.transfer_cultivator, toolset, cookies])
