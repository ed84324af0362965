"""Sends the SDK's requests with aiohttp, and lets the caller pace the reading of the response."""

import asyncio
from collections.abc import AsyncIterator
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def rest(self, seconds: float) -> None:
        """Leave the socket unread, so that what arrives meanwhile costs one wake-up, not many."""
        connection = self._response.connection
        if transport := connection and connection.transport:
            transport.pause_reading()
            try:
                await asyncio.sleep(seconds)
            finally:
                transport.resume_reading()

    async def aclose(self) -> None:
        self._response.close()


class PacedTransport(httpx2.AsyncBaseTransport):
    """Each response has its `Body` in `extensions["body"]`."""

    def __init__(self, base_url: str) -> None:
        url = httpx2.URL(base_url)
        self._proxy = None if proxy_bypass(url.host) else getproxies().get(url.scheme)
        self._ssl = httpx2.create_ssl_context()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._session = self._session or aiohttp.ClientSession(
            # Servers commonly close idle connections after five seconds.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=self._ssl),
            timeout=aiohttp.ClientTimeout(sock_connect=10),  # the turn's limit covers the rest
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
        )
        response = await self._session.request(
            request.method,
            str(request.url),
            headers=dict(request.headers) | {"accept-encoding": "identity"},
            data=request.content,
            allow_redirects=False,
        )
        body = Body(response)
        return httpx2.Response(
            response.status, headers=response.raw_headers, stream=body, extensions={"body": body}
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
