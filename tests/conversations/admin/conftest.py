import pytest
from django.utils import translation

from tests.conversations.admin.rows import logged_in, staff


@pytest.fixture(autouse=True)
def _language_stays_here():
    """The test client leaves its request's language active in this thread."""
    yield
    translation.deactivate()


@pytest.fixture
def boss(committed):
    return logged_in(staff(is_superuser=True))
