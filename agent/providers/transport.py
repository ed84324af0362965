"""The HTTP client under the SDKs. Proxies and redirects are httpx's, as in the SDKs themselves.

A direct connection goes through aiohttp, which parses a stream for a fraction of the CPU and hands
over all that has arrived at once.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping
from functools import cache
from urllib.request import getproxies

import aiohttp
import httpx2

from agent.providers.failures import NotAStream

CONNECT_SECONDS = 10


def http_client(query: Mapping[str, str]) -> httpx2.AsyncClient:
    """A client that adds `query` to every request."""
    has_proxy = getproxies().keys() & {"http", "https", "all"}
    return httpx2.AsyncClient(
        params=query,
        follow_redirects=True,
        # The turn's own limits cover the reading, and the number of connections.
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        event_hooks={"response": [_refuse_web_page]},
        verify=_ssl_context(),
        # A transport of our own turns the proxy variables off.
        transport=None if has_proxy else DirectTransport(),
    )


async def _refuse_web_page(response: httpx2.Response) -> None:
    if response.is_success and "html" in response.headers.get("content-type", ""):
        raise NotAStream("The answer is a web page.")


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()  # reading the certificates takes tens of milliseconds


class DirectTransport(httpx2.AsyncBaseTransport):
    """Sends requests with aiohttp. Each response has its body's `rest` in `extensions`."""

    def __init__(self) -> None:
        self._ssl = _ssl_context()
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send the request, and return once the response's headers are in."""
        self._session = self._session or aiohttp.ClientSession(
            # Servers commonly close idle connections after five seconds.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=self._ssl),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )
        # httpx has already made a header of a password in the address.
        url = request.url.copy_with(userinfo=b"") if request.url.userinfo else request.url
        try:
            response = await self._session.request(
                request.method,
                str(url),
                headers=dict(request.headers.items()) | {"accept-encoding": "identity"},
                data=await request.aread(),
                allow_redirects=False,
            )
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise httpx2.ConnectError(str(error)) from error
        except aiohttp.ClientError as error:
            raise httpx2.ReadError(str(error)) from error
        body = Body(response)
        return httpx2.Response(
            response.status,
            headers=response.raw_headers,
            stream=body,
            extensions={"rest": body.rest},
        )

    async def aclose(self) -> None:
        """Close every connection."""
        if self._session:
            await self._session.close()


class Body(httpx2.AsyncByteStream):
    """The bytes of a response, as many at a time as have arrived."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while data := await self._response.content.readany():
                yield data
        except aiohttp.ClientError as error:
            raise httpx2.ReadError(str(error)) from error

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
        """Drop the connection, unless the whole body was read and it can be used again."""
        self._response.close()
