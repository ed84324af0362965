"""The database's own plan for each statement of a call reads no large table whole."""

import re
from datetime import timedelta

import pytest
from django.contrib.admin import AdminSite
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import path

from agent import AdminTools, Assistant, ModelTool
from agent.tools.call_context import CallContext
from tests.agent.indexes.depot import FIELDS, NEW_YEAR, depot, table
from tests.agent.query.shop import Shop
from tests.testapp.indexed_models import Client, Parcel

ROWS = 3000
site = AdminSite(name="depot")
site.register(Client, list_display=FIELDS[Client], search_fields=["name", "surname", "email"])
site.register(Parcel, list_display=FIELDS[Parcel], search_fields=["code"], date_hierarchy="sent")
urlpatterns = [path("depot/", site.urls)]


@pytest.fixture(scope="module")
def _rows(django_db_setup, django_db_blocker):
    """Committed, since MySQL's ANALYZE commits."""
    with django_db_blocker.unblock():
        Client.objects.bulk_create(
            Client(
                id=n,
                username=f"u{n}",
                name=f"Ann{n}",
                surname=f"欧阳{n}",
                email=f"a{n}@example.com",
                town="Oslo",
            )
            for n in range(1, ROWS)
        )
        Parcel.objects.bulk_create(
            Parcel(code=f"A-{n}", client_id=n, sent=NEW_YEAR + timedelta(minutes=n))
            for n in range(1, ROWS)
        )
        with connection.cursor() as cursor:
            for model in (Client, Parcel):
                word = "TABLE" if connection.vendor == "mysql" else ""
                cursor.execute(f"ANALYZE {word} {model._meta.db_table}")
        yield
        with transaction.atomic(), connection.cursor() as cursor:
            for model in (Parcel, Client):
                cursor.execute(f"DELETE FROM {model._meta.db_table}")


pytestmark = [pytest.mark.usefixtures("_rows"), pytest.mark.django_db]


def reads_whole(sql):
    """Whether the plan goes through a table or a whole index, other than to stop at a LIMIT."""
    if re.search(r"FROM \S+ LIMIT 1$", sql):
        return False
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN {'QUERY PLAN' * (connection.vendor == 'sqlite')} {sql}")
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    if connection.vendor == "mysql":
        steps = [dict(zip(names, row, strict=True)) for row in rows]
        return any(s["type"] in ("ALL", "index") and int(s["rows"]) > ROWS / 2 for s in steps)
    plan = "\n".join(row[-1] for row in rows)
    if connection.vendor == "sqlite":
        return bool(re.search(r"SCAN (?!\w+ USING INDEX testapp_parcel_sent)", plan))
    cost = float(re.search(r"\.\.([\d.]+)", plan)[1])
    return cost > ROWS / 100 * 2  # a row costs 0.01, and its page and its tests as much again


def whole_reads(work):
    with CaptureQueriesContext(connection) as queries:
        work()
    own = [q["sql"] for q in queries if re.search(r"(?s)^SELECT.*FROM .testapp_", q["sql"])]
    assert own
    return [sql for sql in own if reads_whole(sql)]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT code FROM parcel WHERE code = 'A-17'", [["A-17"]]),
        ("SELECT code FROM parcel WHERE code = ' ａ-17'", [["A-17"]]),
        ("SELECT code FROM parcel WHERE lower(code) = 'a-17'", [["A-17"]]),
        ("SELECT code FROM parcel WHERE code IN ('A-17', 'a-18')", [["A-17"], ["A-18"]]),
        ("SELECT sum(weight) FROM parcel WHERE code = 'A-17'", [[1]]),
        ("SELECT code FROM parcel WHERE client.email = 'a17@example.com'", [["A-17"]]),
        ("SELECT code FROM parcel WHERE client = 'ann17'", [["A-17"]]),
        ("SELECT name FROM client WHERE surname = '欧阳17'", [["Ann17"]]),
        ("SELECT code FROM parcel ORDER BY sent DESC LIMIT 1", [[f"A-{ROWS - 1}"]]),
        ("SELECT code, client FROM parcel ORDER BY sent LIMIT 1", [["A-1", "Ann1"]]),
    ],
)
def test_a_query_goes_through_an_index(sql, expected):
    rows = []
    assert whole_reads(lambda: rows.extend(depot().rows(sql))) == []
    assert rows == expected


@pytest.mark.parametrize("text", ["a17@example.com", "A17@Example.com", "ann17", "欧阳17 Ann17"])
def test_find_goes_through_indexes(text):
    assert whole_reads(lambda: depot().call("find_client", query=text)) == []


def test_an_exact_address_needs_no_index_on_the_other_searched_fields():
    shop = depot(clients=["town", "email"])
    assert whole_reads(lambda: shop.call("find_client", query="a17@example.com")) == []


@pytest.mark.parametrize("text", ["A-17", "a17@example.com", "ANN"])
def test_find_goes_through_a_relations_indexes(text):
    Client.objects.filter(pk=17).update(name="Ann")
    clients = ModelTool(Client, search=["name"], fields=FIELDS[Client], view_permission=False)
    shop = Shop(clients, table(Parcel, "code", "client__name", "client__email"))
    assert whole_reads(lambda: shop.call("find_parcel", query=text)) == []


@pytest.mark.urls(__name__)
def test_opening_the_admins_lists_counts_and_sorts_nothing(rf):
    request = rf.get("/")
    request.user = User.objects.create_superuser("boss")

    def ask():
        query = Assistant(tools=[AdminTools(site)]).get_access(request).toolkit.tools[0]
        arguments = query.validate({"sql": "SELECT weight FROM parcel WHERE code = 'A-17'"})
        assert query.invoke(CallContext(request), arguments)["rows"] == [[1]]

    assert whole_reads(ask) == []


@pytest.mark.skipif(connection.vendor != "postgresql", reason="The others index it themselves.")
def test_not_in_does_not_read_its_subquery_for_each_row():
    with CaptureQueriesContext(connection) as queries:
        depot().rows("SELECT count(*) FROM client WHERE id NOT IN (SELECT client_id FROM parcel)")
    [sql] = [query["sql"] for query in queries if "COUNT" in query["sql"]]
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN {sql}")
        assert "Anti Join" in str(cursor.fetchall())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM client WHERE town = 'Oslo'",
        "SELECT code FROM parcel ORDER BY weight LIMIT 1",
    ],
)
def test_a_column_with_no_index_is_read_whole_but_once(sql):
    assert len(whole_reads(lambda: depot().rows(sql))) == 1
