"""The sample site's SQLite backend hands one request's connection to the next."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.utils import ConnectionHandler


@pytest.fixture
def databases(tmp_path, django_db_blocker):
    files = {name: tmp_path / f"{name}.sqlite3" for name in ("default", "second")}
    with django_db_blocker.unblock():
        yield ConnectionHandler(
            {name: {"ENGINE": "chatproject.sqlite3", "NAME": file} for name, file in files.items()}
        )


def run(databases, *statements, alias="default"):
    """The last statement's rows, and the driver's connection, which is closed afterwards."""
    connection = databases[alias]
    try:
        with connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall(), connection.connection
    finally:
        connection.close()


def in_a_request(*arguments, **options):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run, *arguments, **options).result()


def test_the_next_request_gets_the_same_connection(databases):
    _, first = in_a_request(databases, "SELECT 1")
    _, second = in_a_request(databases, "SELECT 1")
    assert second is first


def test_another_file_gets_a_connection_of_its_own(databases):
    in_a_request(databases, "CREATE TABLE note (text)")
    tables, _ = in_a_request(databases, "SELECT name FROM sqlite_master", alias="second")
    assert tables == []


def test_a_transaction_that_was_left_open_is_undone(databases):
    in_a_request(databases, "CREATE TABLE note (text)", "BEGIN", "INSERT INTO note VALUES ('a')")
    rows, _ = in_a_request(databases, "SELECT text FROM note")
    assert rows == []


def test_the_main_thread_really_closes_its_connection(databases):
    _, connection = run(databases, "SELECT 1")
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.execute("SELECT 1")
