"""What the user is shown and the model is told."""

import json

import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.db.models import Count, Sum
from django.test.utils import CaptureQueriesContext
from pydantic_ai import ToolFailed

from agent import ModelTool
from agent.events import Progress
from agent.tables.export import all_rows
from tests.agent.query.shop import Shop, table
from tests.testapp.shop_models import Customer, Line, Order, Product, Region


def test_an_alias_cannot_mislabel_a_column(shop):
    assert shop.shown("SELECT max(total) AS average FROM order").columns == ["Highest total"]


def test_columns_have_their_kinds(shop):
    sql = "SELECT date_trunc('month', due), date_trunc('year', placed), due, placed, total, status"
    kinds = ["month", "year", "date", "datetime", "number", "text", "boolean"]
    assert shop.shown(f"{sql}, customer.vip FROM order").kinds == kinds


def test_a_column_of_years_and_days_is_not_shown_as_years(shop):
    sql = "SELECT CASE WHEN id = 1 THEN date_trunc('year', due) ELSE due END FROM order"
    assert shop.shown(sql).kinds == ["date"]


def test_a_chart_is_asked_for_with_show(shop):
    assert shop.shown("SELECT status, count(*) FROM order", show="bar").chart == "bar"


@pytest.mark.parametrize("options", [{"show": "none"}, {"attended": False}])
def test_an_unshown_result_reports_its_caption(shop, options):
    result = shop.query("SELECT name FROM order", **options)
    assert shop.ctx.reported == [Progress(tool="query", content="Orders")]
    assert result["shown"] is False


def test_groups_link_to_their_records(shop):
    links = shop.shown("SELECT product, count(*) FROM line GROUP BY 1").links
    assert links == ["/products/1/", "/products/2/", None]


@pytest.mark.parametrize(("is_staff", "link"), [(True, "/admin/auth/user/{}/change/"), (False, "")])
def test_rows_link_to_the_admin_for_those_who_may_open_it(db, is_staff, link):
    user = User.objects.create_user("ann", is_staff=is_staff)
    user.user_permissions.add(Permission.objects.get(codename="view_user"))
    users = Shop(ModelTool(User, search=["username"], fields=["username"]), user=user)
    assert users.shown("SELECT * FROM user").links == [link.format(user.pk) or None]


def test_a_long_result_has_its_total(shop):
    Region.objects.bulk_create(Region(id=n, name="r") for n in range(3, 301))
    result = shop.query("SELECT name FROM region")
    assert result["total"] == 300
    assert len(result["rows"]) == 50
    assert len(shop.ctx.reported[0].rows) == 200


def test_wide_rows_reach_the_model_whole(shop):
    Product.objects.bulk_create(Product(id=n, details="x" * 1500) for n in range(3, 43))
    result = shop.query("SELECT details, id FROM product WHERE id > 2")
    assert len(json.dumps(result)) < 20_000
    assert f"{40 - len(result['rows'])} more rows" in result["note"]


def test_nothing_found_names_the_condition_and_the_nearest_value(shop):
    note = shop.query("SELECT count(*) FROM order WHERE total > 1 AND customer.city = 'Pariss'")
    assert "No row has: customer city is Pariss. The nearest values are: 'Paris'." in note["note"]


def test_a_misspelt_value_among_good_ones_is_reported(shop):
    note = shop.query("SELECT count(*) FROM customer WHERE city IN ('Oslo', 'Pariss')")["note"]
    assert "No row has: city is Pariss." in note


def test_conditions_that_exclude_each_other_are_reported(shop):
    assert "no row meets them all" in shop.query("SELECT id FROM order WHERE id=1 AND id=2")["note"]


def test_find_keeps_each_related_rows_values_together(shop):
    orders = table(Order, fields=["lines__product__name", "lines__quantity"])
    assert Shop(orders).call("find_order", query="A-1")["lines"] == [
        {"product.name": None, "quantity": 1},
        {"product.name": "Tea", "quantity": 3},
        {"product.name": "Pot", "quantity": 1},
    ]


def test_a_relation_with_no_table_is_shown_and_compared_by_its_label(shop):
    sql = "SELECT product FROM line WHERE product IN ('pot', 'tea') ORDER BY product LIMIT 2"
    assert Shop(table(Line)).rows(sql) == [["Pot"], ["Tea"]]


@pytest.fixture
def annotated(shop):
    rows = Customer.objects.annotate(order_count=Count("orders"), spent=Sum("orders__total"))
    customers = table(Customer, fields=["name", "order_count", "spent"], queryset=lambda user: rows)
    return Shop(customers, table(Order))


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (
            "SELECT order_count, count(*) FROM customer GROUP BY order_count",
            [[0, 1], [1, 3], [2, 1]],
        ),
        ("SELECT sum(order_count) FROM customer WHERE spent = 0.3", [[2]]),
        ("SELECT id FROM order WHERE customer.order_count > 1", [[1], [2]]),
    ],
)
def test_an_annotation_is_a_column(annotated, sql, rows):
    assert annotated.rows(sql) == rows


def test_a_sum_of_many_cents_is_exact(shop):
    Line.objects.bulk_create(Line(id=n, order_id=6, price="9999999.99") for n in range(9, 3009))
    if connection.vendor == "postgresql":  # autovacuum sees no uncommitted row, and plans for none
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {Line._meta.db_table}")
    assert shop.rows("SELECT sum(price) - 29999999970 FROM line WHERE order = 6") == [["0.00"]]
    assert shop.rows("SELECT id FROM order GROUP BY id HAVING sum(lines.price) = 29999999970") == [
        [6]
    ]


def test_more_rows_take_no_more_queries(shop):
    labelled = Shop(table(Order), table(Customer, label=lambda c: f"{c.name} of {c.region}"))

    def queries():
        with CaptureQueriesContext(connection) as captured:
            labelled.query("SELECT name, customer FROM order")
        return len(captured)

    few = queries()
    Customer.objects.bulk_create(Customer(id=n, name=str(n), region_id=1) for n in range(10, 40))
    Order.objects.bulk_create(Order(id=n, customer_id=n) for n in range(10, 40))
    assert queries() == few


def test_a_slow_query_is_stopped(shop, monkeypatch):
    monkeypatch.setattr("agent.tables.query.time_limit.SECONDS", 0.3)
    Line.objects.bulk_create(Line(id=n, order_id=6) for n in range(9, 309))
    with pytest.raises(ToolFailed, match=r"more than 0\.3 seconds"):
        shop.query(
            "SELECT max(order.lines.order.lines.id + id) FROM line a WHERE "
            "(SELECT count(order.lines.id) FROM line WHERE id + order.lines.id > a.id) > 0"
        )
    monkeypatch.undo()
    assert shop.rows("SELECT count(*) FROM region") == [[2]]


def test_a_download_has_every_row(shop):
    Region.objects.bulk_create(Region(id=n, name=f"r{n}") for n in range(3, 2501))
    shown = shop.shown("SELECT name FROM region WHERE id > 2")
    assert list(all_rows(shop.access.catalog, shown)) == [[f"r{n}"] for n in range(3, 2501)]


def test_a_download_has_only_what_the_user_may_see_now(shop):
    shown = shop.shown("SELECT name FROM region")
    Region.objects.filter(name="North").update(hidden=True)
    assert list(all_rows(shop.access.catalog, shown)) == [["South"]]


def test_a_download_is_refused_rather_than_cut_short(shop, monkeypatch):
    monkeypatch.setattr("agent.tables.export.MAX_ROWS", 5)
    with pytest.raises(ToolFailed):
        list(all_rows(shop.access.catalog, shop.shown("SELECT name FROM order")))
