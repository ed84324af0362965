import pytest
from django.contrib.auth.models import User
from django.utils import translation

from tests.support.client import Client
from tests.support.servers import chat_server


@pytest.fixture(scope="session")
def impatient_server(django_db_setup, provider_server):
    """Every limit is small."""
    limits = {
        "CHAT_TIMEOUT_SECONDS": 3,
        "CHAT_RESUME_GRACE_SECONDS": 0.5,
        "CHAT_HEARTBEAT_SECONDS": 0.3,
        "CHAT_EVENT_LOG_SECONDS": 0.2,
        "CHAT_MAX_TURNS": 2,
        "CHAT_USER_RATE": "5/min",
    }
    with chat_server(**provider_server.environment, **limits) as server:
        yield server


@pytest.fixture
def impatient(impatient_server, provider, master):
    return Client(impatient_server, master)


@pytest.fixture
def steward(server, provider, sect):
    return Client(server, User.objects.create_superuser("steward"))


@pytest.fixture(autouse=True)
def _deactivate_language():
    """The test client leaves its request's language active in this thread."""
    yield
    translation.deactivate()
