"""The official MCP client, for tests that are not async, and the user's side of an approval."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import httpx2
from mcp import Client as SdkClient
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation
from rest_framework.authtoken.models import Token

from tests.support.client import Client
from tests.support.logins import session_key

CURRENT, OLDER = "auto", "legacy"


def run(coroutine):
    """On a thread of its own, since Playwright may have a loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def bearer(user):
    return {"Authorization": f"Bearer {Token.objects.get_or_create(user=user)[0].key}"}


class Mcp:
    """Each use is a connection of its own. `http` has options for the HTTP client."""

    def __init__(self, server, headers=None, mode=CURRENT, http=None, **options):
        self.url, self.headers, self.http = f"{server.url}/mcp", headers, http or {}
        self.options = {"mode": mode, "client_info": Implementation(name="Tester", version="1")}
        self.options |= options

    def use(self, function):
        async def connected():
            options = {"verify": False, "trust_env": False, "timeout": 40} | self.http
            async with httpx2.AsyncClient(headers=self.headers, **options) as http:
                transport = streamable_http_client(self.url, http_client=http)
                async with SdkClient(transport, **self.options) as client:
                    result = function(client)
                    return await result if asyncio.iscoroutine(result) else result

        return run(connected())

    def tools(self):
        return {tool.name: tool for tool in self.use(lambda client: client.list_tools()).tools}

    def call(self, tool, arguments):
        """The structured result, which the client has checked against the tool's schema."""
        result = self.use(lambda client: client.call_tool(tool, arguments))
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error == (result.structured_content["status"] == "failed")
        return result.structured_content

    def query(self, sql):
        return self.call("query", {"sql": sql})

    def choose(self, asked, option_id):
        return self.call(
            "choose_option", {"question_id": asked["question_id"], "option_id": option_id}
        )

    def outcome(self, asked):
        return self.call("get_outcome", {"question_id": asked["question_id"]})


def post_call(client, tool, arguments, headers=None, **params):
    """One call in the current protocol, for tests that look at the HTTP response."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params |= {"name": tool, "arguments": arguments, "_meta": meta}
    message = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}
    routing = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": tool}
    accept = {"Accept": "application/json, text/event-stream"}
    return client.request("POST", "/mcp", message, routing | accept | (headers or {}))


class ApprovalPage:
    """The link of a change, opened by a browser in which `user` is logged in."""

    CSRF = "a" * 32

    def __init__(self, server, asked, user=None, headers=None):
        self.path, self._client = urlsplit(asked["url"]).path, Client(server)
        login = f"; sessionid={session_key(user)}" if user else ""
        self._client.headers = {"Cookie": f"csrftoken={self.CSRF}{login}"} | (headers or {})

    def open(self):
        return self._client.get(self.path)

    def card(self):
        config = re.search(r'id="chat-config"[^>]*>(.*?)</script>', self.open().body)
        return json.loads(config[1])["asked"]

    def click(self, button=0, card=None, csrf=CSRF):
        card = card or self.card()
        form = {
            "csrfmiddlewaretoken": csrf,
            "confirmationId": card["confirmationId"],
            "selectedId": card["candidates"][button]["id"],
        }
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._client.request("POST", self.path, urlencode(form).encode(), kind)
