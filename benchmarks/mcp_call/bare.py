"""The SDK's own server, with one user's query as a tool: no login, no limits and no log."""

from typing import Any

import django
from mcp.server.mcpserver import MCPServer

django.setup()
from django.contrib.auth.models import User  # noqa: E402
from django.db.models import Count  # noqa: E402
from django.http import HttpRequest  # noqa: E402

from agent.tools.call_context import CallContext  # noqa: E402
from chatproject.sect.models import Cultivator, Peak  # noqa: E402
from conversations import conf  # noqa: E402

server = MCPServer("bare", log_level="WARNING")
user = User.objects.get(username="user0")
request = HttpRequest()
request.user = user
[sql_tool] = [t for t in conf.assistant().get_access(request).toolkit.tools if t.name == "query"]


@server.tool()
def query(sql: str) -> dict[str, Any]:
    """Our query compiler, over what the user could read when the server started."""
    return sql_tool.invoke(CallContext(request), {"sql": sql, "show": "none"})


@server.tool()
def by_hand(sql: str) -> dict[str, Any]:
    """The one queryset that the benchmark's SQL stands for."""
    rows = Cultivator.objects.filter(peak__in=Peak.visible_to(user))
    return {"rows": list(rows.values_list("realm").annotate(Count("pk")).order_by("realm"))}


application = server.streamable_http_app(json_response=True, stateless_http=True)
