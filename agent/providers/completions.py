"""Stands in for the SDK's `chat.completions`, to send the same request for less CPU."""

from typing import Any, cast

import httpx2
from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_core import to_json

from agent.providers.exchange import Exchange, current_exchange
from agent.providers.stream import ChunkStream


class Completions:
    """Has the SDK post the library's request as it is, and reads the stream with our reader."""

    # Whether `reasoning_details` are ours to keep. The library's own models see to theirs.
    keeps_details = False

    def __init__(self, client: AsyncOpenAI) -> None:
        self._client = client
        self._original = client.chat.completions

    def install(self) -> None:
        """Take the place of the client's own."""
        cast(Any, self._client.chat).completions = self

    async def create(self, **fields: Any) -> Any:
        """Start a stream. A request for a whole response is left to the SDK."""
        if not fields.get("stream"):
            return await self._original.create(**fields)
        body = {k: v for k, v in fields.items() if not isinstance(v, Omit | NotGiven)}
        headers, extra = body.pop("extra_headers", {}), body.pop("extra_body", None) or {}
        body.pop("timeout", None)
        exchange = current_exchange.get(Exchange())
        if self.keeps_details:
            exchange.send_details_back(body["messages"])
        response = await self._post(body | extra, headers)
        return ChunkStream(response, exchange, keeps_details=self.keeps_details)

    async def _post(self, body: dict[str, Any], headers: dict[str, str]) -> httpx2.Response:
        response = await self._client.post(
            "/chat/completions",
            body=body,
            options={"headers": headers},
            cast_to=httpx2.Response,
            stream=True,
            stream_cls=AsyncStream[Any],
        )
        return cast(httpx2.Response, response)


class PlainCompletions(Completions):
    """For a fixed address and key, where the SDK has nothing to work out for each request."""

    keeps_details = True

    def __init__(self, client: AsyncOpenAI, http: httpx2.AsyncClient) -> None:
        super().__init__(client)
        self._http = http
        endpoint = self.endpoint(str(client.base_url).rstrip("/"))
        self._url = http.build_request("POST", endpoint).url
        self._headers = {
            "Authorization": f"Bearer {client.api_key}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }

    def endpoint(self, base_url: str) -> str:
        """The address that requests go to."""
        return f"{base_url}/chat/completions"

    async def _post(self, body: dict[str, Any], headers: dict[str, str]) -> httpx2.Response:
        request = httpx2.Request(
            "POST", self._url, headers=self._headers | headers, content=to_json(body)
        )
        response = await self._http.send(request, stream=True)
        if not response.is_success:
            await response.aread()
            raise ModelHTTPError(
                response.status_code, body["model"], _readable(response), headers=response.headers
            )
        return response


def _readable(response: httpx2.Response) -> object:
    """An error's body. Parsed JSON shows Chinese as itself, where the text may have escapes."""
    try:
        return response.json()
    except ValueError:
        return response.text
