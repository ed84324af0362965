import pytest

from chatproject.sect.sample.ledger import fill_ledger
from tests.conversations.admin.rows import logged_in, staff
from tests.support.client import Client


@pytest.fixture
def ledger(sect):
    fill_ledger()


@pytest.fixture
def reviewer(sect):
    return staff(is_superuser=True)


@pytest.fixture
def boss(reviewer):
    return logged_in(reviewer)


@pytest.fixture
def outsider(server, provider, disciple):
    """The disciple, who cannot see the secret hall 暗堂."""
    return Client(server, disciple)
