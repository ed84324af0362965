import pytest

from tests.support.mcp_client import Mcp, bearer


@pytest.fixture
def mcp(server, master):
    """The sect master's client."""
    return Mcp(server, bearer(master))
