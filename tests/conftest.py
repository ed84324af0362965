import gc

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connections, transaction
from django.test.utils import setup_databases, teardown_databases
from hypothesis import HealthCheck, settings
from pydantic_ai import models

from chatproject.sect.accounts import create_sample_accounts
from chatproject.sect.sample import load_sample
from tests.support.client import Client
from tests.support.provider import ScriptedProvider
from tests.support.servers import chat_server

models.ALLOW_MODEL_REQUESTS = False
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Put the tests that need a browser or a server first, so that one worker starts them all.

    The other takes over tests from the end, and works while the first waits for its servers.
    """
    costly = ["chromium", "impatient_server", "demo_server", "server"]
    items.sort(key=lambda item: [name not in item.fixturenames for name in costly])


def pytest_collection_finish():
    """Or the garbage collector walks all that was imported, for a second each time."""
    gc.freeze()


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_modify_db_settings, django_db_blocker):
    """Make every test database. pytest-django would skip those that no test marks."""
    with django_db_blocker.unblock():
        databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=[])
    yield
    with django_db_blocker.unblock():
        teardown_databases(databases, verbosity=0)


def delete_all_rows(connection):
    """Not a flush: that would renumber the content types that running servers have cached."""
    kept = {"contenttypes.ContentType", "auth.Permission"}
    with (
        connection.constraint_checks_disabled(),  # MySQL cannot put them off until the commit
        transaction.atomic(connection.alias),
        connection.cursor() as cursor,
    ):
        for model in apps.get_models(include_auto_created=True):
            if model._meta.label not in kept and not model._meta.proxy:
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")


@pytest.fixture
def committed(django_db_setup, django_db_blocker):
    """The database with no test transaction around it, so that servers see what a test stores."""
    with django_db_blocker.unblock():
        yield
        while Client.opened:
            Client.opened.pop().close()
        for connection in connections.all():
            delete_all_rows(connection)


@pytest.fixture
def sect(committed):
    with transaction.atomic():
        load_sample()
        create_sample_accounts()


@pytest.fixture
def master(sect):
    return User.objects.get(username="U001")


@pytest.fixture
def disciple(sect):
    return User.objects.get(username="U002")


@pytest.fixture(scope="session")
def provider_server():
    server = ScriptedProvider()
    yield server
    server.close()


@pytest.fixture
def provider(provider_server, committed):
    provider_server.reset()
    yield provider_server
    assert not provider_server.faults


@pytest.fixture(scope="session")
def demo_server(django_db_setup):
    """daphne with the built-in model and the sample accounts."""
    with chat_server("demo") as server:
        yield server


@pytest.fixture(scope="session")
def server(django_db_setup, provider_server):
    """daphne as in production, with the test tools and the scripted provider."""
    with chat_server(**provider_server.environment) as server:
        yield server


@pytest.fixture
def demo(demo_server, sect):
    return Client(demo_server)


@pytest.fixture
def api(server, provider, master):
    """The sect master, calling with a token."""
    return Client(server, master)
