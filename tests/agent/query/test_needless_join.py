"""Totals over a path leave out the first table only where that changes nothing."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.agent.query.shop import FIELDS, Shop, table, unscoped
from tests.testapp.shop_models import Line, Order

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="Others keep the join")
SUMS = "SELECT sum(total), sum(lines.quantity) FROM order"


@pytest.fixture
def whole(shop):
    return Shop(*map(unscoped, FIELDS))


def run(*statements):
    with connection.cursor() as cursor:
        for sql in ("SET CONSTRAINTS ALL IMMEDIATE", *statements):
            cursor.execute(sql)


def test_two_sums_read_each_table_by_itself(whole):
    with CaptureQueriesContext(connection) as ran:
        assert whole.rows(SUMS) == [["56.30", 30007]]
    assert [q["sql"] for q in ran if "JOIN" in q["sql"] and '"testapp_line" ' in q["sql"]] == []


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("count(lines.id), sum(lines.quantity), min(lines.price) FROM product", [4, 30006, "1.10"]),
        ("sum(price), sum(lines.quantity) FROM product", ["32.50", 30006]),
        ("sum(lines.quantity) FROM order WHERE total < 1", [7]),
        ("sum(lines.quantity) FILTER (WHERE total < 1) FROM order", [7]),
        ("sum(lines.quantity) FROM order HAVING max(total) = 40", [30007]),
        ("count(*) FROM order o LEFT JOIN line l ON l.order_id = o.id", [8]),
        (
            "sum(coalesce(l.quantity, 1)) FROM order o LEFT JOIN line l ON l.order_id = o.id",
            [30010],
        ),
    ],
)
def test_empty_keys_conditions_and_parents_with_no_rows_count_as_before(whole, sql, row):
    assert whole.rows(f"SELECT {sql}") == [row]


@pytest.mark.parametrize(("scoped", "key"), [(Order, 4), (Line, 5)])
def test_hidden_rows_stay_out(shop, scoped, key):
    scoped.objects.filter(pk=key).update(hidden=True)
    tables = (table(model) if model is scoped else unscoped(model) for model in FIELDS)
    assert Shop(*tables).rows(SUMS)[0][1] == 7


def test_a_row_whose_parent_is_gone_stays_out(whole):
    with connection.cursor() as cursor:
        found = connection.introspection.get_constraints(cursor, "testapp_line")
    [name] = (name for name, c in found.items() if c["foreign_key"] == ("testapp_order", "id"))
    run(
        f"ALTER TABLE testapp_line DROP CONSTRAINT {name}", "DELETE FROM testapp_order WHERE id = 4"
    )
    assert whole.rows(SUMS)[0][1] == 7


def test_the_databases_own_row_security_holds(whole):
    run(
        "ALTER TABLE testapp_order ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY few ON testapp_order USING (id < 4)",
        "SET LOCAL ROLE pg_read_all_data",  # a superuser would pass by it
    )
    rows = whole.rows(SUMS)
    run("RESET ROLE")
    assert rows == [["40.30", 7]]
