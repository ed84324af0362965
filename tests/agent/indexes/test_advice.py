"""What `describe_assistant` says of indexes."""

import pytest
from django.contrib.auth.models import User

from agent import Assistant
from agent.description import describe_access
from agent.tables.indexes import advice
from tests.agent.indexes.depot import table
from tests.testapp.indexed_models import Client


@pytest.fixture
def describe(db, rf, monkeypatch):
    monkeypatch.setattr(advice, "LARGE", 3)

    def run(rows, *search):
        Client.objects.bulk_create(Client() for _ in range(rows))
        request = rf.get("/")
        request.user = User()
        lines = describe_access(Assistant(tools=[table(Client, *search)]), request)
        return " ".join(" ".join(lines).split())

    return run


def test_a_searched_field_with_no_index_is_marked(describe):
    assert "found by: name, town (no index), email " in describe(0, "name", "town", "email")


def test_a_large_table_gets_the_line_to_add(describe):
    assert describe(3, "name", "town").endswith(
        "read whole: testapp.Client.town: in finding a row of client by its name "
        "to speed up: Give the field db_index=True. Nothing is withheld."
    )


def test_so_does_a_text_that_is_only_compared(describe):
    assert "testapp.Client.town: in town = '…'" in describe(3, "name")


def test_a_small_table_gets_no_advice(describe):
    assert "db_index" not in describe(2, "name", "town")
