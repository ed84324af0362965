"""Valid SQL gives SQL's answer, or is refused with rewrites that run."""
# ruff: noqa: E501

import pytest
from pydantic_ai import ToolFailed

from tests.testapp.shop_models import Customer

ANSWERS = {
    # A join gives SQL's rows
    "SELECT sum(p.price), count(p.id) FROM line l JOIN product p ON p.id = l.product_id": [["37.50", 4]],
    "WITH t AS (SELECT c.city FROM customer c JOIN order o ON o.customer_id = c.id) SELECT count(*) FROM t": [[5]],
    "SELECT c.name FROM customer c JOIN order o ON o.customer_id = c.id WHERE c.id = 1": [["Ann"], ["Ann"]],
    "SELECT count(*) FROM customer c JOIN order o ON o.customer_id = c.id JOIN tag t ON c.tags = t.id": [[5]],
    "SELECT sum(o.total) FROM order o JOIN line l ON l.order_id = o.id WHERE o.id > 1": [["7.20"]],
    "SELECT sum(lines.product.price) FROM order": [["37.50"]],
    # A subquery's order
    "SELECT name FROM (SELECT name, total FROM order ORDER BY total DESC NULLS LAST) t LIMIT 2": [["A-3"], ["A-5"]],
    "SELECT string_agg(name, '') FROM (SELECT name FROM region ORDER BY id DESC) t": [["SouthNorth"]],
    "SELECT DISTINCT (SELECT max(name) FROM region) FROM order": [["South"]],
    # Names
    "SELECT (SELECT name FROM customer WHERE id = customer_id) FROM order WHERE id = 3": [["Bob"]],
    "SELECT left(name, 1) AS name, count(*) FROM order WHERE id < 3 GROUP BY name": [["A", 1], ["A", 1]],
    "SELECT o.name FROM order o JOIN customer c ON c.id = o.customer_id ORDER BY name DESC LIMIT 1": [["A-5"]],
    # Text
    "SELECT id FROM customer WHERE name <> lower(name)": [[1], [2]],
    "SELECT upper(city), lower('ÄÖ' || name), name || NULL, concat(name, NULL, 1.50) FROM customer WHERE id = 1": [["ZÜRICH", "äöann", None, "Ann1.50"]],
    "SELECT coalesce(split_part(name, '-', 3), 'none'), coalesce(left(NULL, 1), '') IS NULL FROM order WHERE id = 1": [["", False]],
    "SELECT count(city), count(coalesce(city, '')), count(*) FILTER (WHERE coalesce(city, '') = '') FROM customer": [[4, 5, 1]],
    "SELECT o.id FROM order o LEFT JOIN customer c ON c.id = o.customer_id WHERE o.id > 3 AND trim(c.city || ' ') <> ''": [[4]],
    "SELECT id FROM customer WHERE trim(city || ' ') = ''": [[4]],
    "SELECT status FROM order GROUP BY 1 ORDER BY array_position(ARRAY['Shipped', 'New'], status) LIMIT 2": [["Shipped"], ["New"]],
    # Numbers
    "SELECT sum(n) / 4 FROM (SELECT count(*) AS n FROM order GROUP BY status) t": [["1.5"]],
    "SELECT to_char(price, '99.999'), to_char(price, 'FM$999.99'), to_char(-id, 'FM000'), to_char(price / 10, '9.9') FROM line WHERE id = 2": [["  2.500", "$2.5", "-002", "  .3"]],
    "SELECT percentile_cont(ARRAY[0.25, 0.5]) WITHIN GROUP (ORDER BY id) FROM order": [["[2.25, 3.5]"]],
    "SELECT status FROM order GROUP BY 1 ORDER BY count(*) DESC FETCH FIRST 1 ROW WITH TIES": [["New"], ["Paid"]],
    "SELECT floor(quantity / 7) * 7, round(quantity / 7.0, 2), (quantity / 7)::int, 7 / 2, quantity / 1e3 FROM line WHERE id = 5": [[29995, "4285.71", 4285, 3, "30"]],
    "SELECT price::numeric(10), price::numeric(10, 1), round(price::float), floor(price / 0.1) FROM line WHERE id = 2": [[3, "2.5", 2, 25]],
    "SELECT total > 1, NOT (total > 1) FROM order WHERE id = 6": [[None, True]],
    # Dates
    "SELECT extract(second FROM placed + INTERVAL '1.5 seconds'), extract(second FROM packing / 800), (due + INTERVAL '1 day')::text FROM order WHERE id = 1": [["1.5", "4.5", "2026-11-03 00:00:00"]],
    "SELECT CAST(julianday(due) - julianday(placed) AS INTEGER), strftime('%m', due - 90), to_char(placed, 'FMDay, DD Mon') FROM order WHERE id = 4": [[24, "09", "Monday, 30 Nov"]],
    "SELECT date('2026-01-31', '+1 month'), due + INTERVAL '1 month - 1 day', extract(hour FROM packing) FROM order WHERE id = 1": [["2026-03-03", "2026-12-01", 1]],
    "SELECT extract(isoyear FROM due + 7), extract(week FROM due + 7), count(*) FROM order WHERE id = 4 GROUP BY 1, 2": [[2026, 53, 1]],
    "SELECT id FROM order WHERE placed > '2026-11-29'": [[4], [5]],
    "SELECT id FROM order WHERE placed > DATE '2026-11-02' - INTERVAL '1 day' AND due >= TIMESTAMP '2026-11-01 09:00'": [[4]],
    "SELECT id FROM order WHERE placed > due": [[2]],
    "SELECT id FROM order WHERE (placed, due) OVERLAPS (DATE '2026-12-01', INTERVAL '1 day')": [[4], [5]],
}  # fmt: skip
JOIN = "FROM order o JOIN line l ON l.order_id = o.id"
BY_CITY = "FROM customer c JOIN customer d ON d.city = c.city"
# A query, and for each piece of its refusal a query that follows the advice, with its answer.
REWRITES = {
    f"SELECT sum(o.total) {JOIN}": {
        "SELECT sum(x) FROM (SELECT DISTINCT o.id, o.total AS x FROM …) AS t": (f"SELECT sum(x) FROM (SELECT DISTINCT o.id, o.total AS x {JOIN}) AS t", "7.30"),
        "SELECT sum(x) FROM (SELECT o.total AS x FROM …) AS t": (f"SELECT sum(x) FROM (SELECT o.total AS x {JOIN}) AS t", "7.50"),
    },
    f"SELECT count(o.id) {JOIN}": {
        "count(DISTINCT o.id)": (f"SELECT count(DISTINCT o.id) {JOIN}", 3),
        "count(*)": (f"SELECT count(*) {JOIN}", 5),
    },
    f"SELECT sum(c.credit) {BY_CITY}": {
        "SELECT DISTINCT c.id, c.credit AS x": (f"SELECT sum(x) FROM (SELECT DISTINCT c.id, c.credit AS x {BY_CITY}) AS t", "100.30"),
    },
    "SELECT (quantity / 7) * 7 FROM line WHERE id = 2": {
        "floor(quantity / 7)": ("SELECT (floor(quantity / 7)) * 7 FROM line WHERE id = 2", 0),
        "quantity * 1.0 / 7": ("SELECT (quantity * 1.0 / 7) * 7 FROM line WHERE id = 2", "3"),
    },
    "SELECT round(quantity / 7, 2) FROM line WHERE id = 2": {
        "quantity * 1.0 / 7": ("SELECT round(quantity * 1.0 / 7, 2) FROM line WHERE id = 2", "0.43"),
    },
    "SELECT due + INTERVAL '1 year' / 2 FROM order": {
        "Use days here": ("SELECT due + INTERVAL '4 days' / 2 FROM order", "2026-11-04T00:00:00+08:00"),
    },
    "SELECT count(*) FROM order WHERE placed <= coalesce(due, 'infinity')": {
        "DATE '9999-01-01'": ("SELECT count(*) FROM order WHERE placed <= coalesce(due, DATE '9999-01-01')", 5),
    },
    "SELECT count(*) / 4 FROM order": {
        "floor(count(*) / 4)": ("SELECT floor(count(*) / 4) FROM order", 1),
        "count(*) * 1.0 / 4": ("SELECT count(*) * 1.0 / 4 FROM order", "1.5"),
    },
    "SELECT extract(hour FROM s) FROM (SELECT sum(packing * 10) AS s FROM order) t": {
        "extract(epoch FROM x) / 3600": ("SELECT extract(epoch FROM sum(packing * 10)) / 3600 FROM order", "30"),
    },
    "SELECT count(*) FROM order WHERE placed > '2026-11-01'": {
        "placed >= '2026-11-02'": ("SELECT count(*) FROM order WHERE placed >= '2026-11-02'", 2),
        "placed >= '2026-11-01'": ("SELECT count(*) FROM order WHERE placed >= '2026-11-01'", 4),
    },
    "SELECT city FROM order": {"write customer.city": ("SELECT customer.city FROM order", "Zürich")},
    "SELECT o.city FROM order o": {"customer.city in place of city": ("SELECT o.customer.city FROM order o", "Zürich")},
    "SELECT date(placed, '+8 hours') FROM order": {"leave out the hours": ("SELECT date(placed) FROM order", "2026-10-31")},
    "SELECT placed AT TIME ZONE 'UTC' FROM order": {"Leave AT TIME ZONE out": ("SELECT placed FROM order", "2026-10-31T23:30:00+08:00")},
    "SELECT count(*) FROM order GROUP BY extract(year FROM due), extract(week FROM due)": {
        "extract(isoyear FROM x)": ("SELECT count(*) FROM order GROUP BY extract(isoyear FROM due), extract(week FROM due)", 1),
    },
    "SELECT id FROM order WHERE rank() OVER (ORDER BY total) = 1": {
        "SELECT * FROM (SELECT id, rank() OVER (ORDER BY x) AS r FROM t) AS ranked WHERE r = 1": ("SELECT * FROM (SELECT id, rank() OVER (ORDER BY total) AS r FROM order) AS ranked WHERE r = 1", 1),
    },
    "SELECT id FROM order WHERE total = NULL": {"IS NULL": ("SELECT id FROM order WHERE total IS NULL", 6)},
    "SELECT count(*), string_agg(orders.name, ',') FROM customer WHERE id = 1": {
        "(SELECT string_agg(x, ', ') FROM b WHERE b.a_id = a.id)": ("SELECT (SELECT string_agg(name, ', ') FROM order b WHERE b.customer_id = a.id) FROM customer a", "A-1, A-2"),
    },
    "SELECT name::int FROM order": {
        "CASE WHEN x ~ '^[0-9]+$' THEN x::int END": ("SELECT CASE WHEN name ~ '^[0-9]+$' THEN name::int END FROM order", None),
    },
    "SELECT id FROM order WHERE name ~ '\\bA'": {"\\y": ("SELECT id FROM order WHERE name ~ '\\yA'", 1)},
    "SELECT id FROM order WHERE name ~ '^(?!B)A'": {"x ~ 'a' AND x !~ 'b'": ("SELECT id FROM order WHERE name ~ '^A' AND name !~ '^B'", 1)},
    "SELECT avg(total) || '%' FROM order": {"round(x, 2)": ("SELECT round(avg(total), 2) || '%' FROM order", "11.26%")},
    "SELECT id FROM product WHERE details = 'x'": {"x ->> 'key'": ("SELECT id FROM product WHERE details ->> 'leaf' = '绿'", 1)},
    "SELECT o.id FROM order o JOIN tag l ON l.name = o.id": {"x::text": ("SELECT count(*) FROM order o JOIN tag l ON l.name = o.id::text", 0)},
    "SELECT (SELECT id FROM line WHERE order_id = o.id) FROM order o": {"LIMIT 1": ("SELECT (SELECT id FROM line WHERE order_id = o.id LIMIT 1) FROM order o", 1)},
}  # fmt: skip


@pytest.mark.parametrize("sql", ANSWERS)
def test_a_query_gives_sqls_answer(shop, sql):
    assert shop.rows(sql) == ANSWERS[sql]


@pytest.mark.parametrize(("sql", "advice"), [(s, a) for s in REWRITES for a in REWRITES[s]])
def test_a_refusal_gives_a_rewrite_that_runs(shop, sql, advice):
    with pytest.raises(ToolFailed) as refusal:
        shop.query(sql)
    rewritten, first_value = REWRITES[sql][advice]
    assert advice in str(refusal.value)
    assert shop.rows(rewritten)[0][0] == first_value


@pytest.mark.parametrize(("where", "is_said"), [("l.id > 0", True), ("l.id < 4", False)])
@pytest.mark.parametrize("on", ["p.id = l.product_id", "p.id + 0 = l.product_id"])
def test_the_user_and_the_model_are_told_of_a_row_that_was_taken_twice(shop, on, where, is_said):
    result = shop.query(f"SELECT sum(p.price) FROM line l JOIN product p ON {on} WHERE {where}")
    told = [result["caption"], result["note"]]
    assert ["taken more than once" in text for text in told] == [is_said, is_said]


@pytest.mark.parametrize(
    ("where", "ids"),
    [("trim(name) <> name", [[6]]), ("name = city", [[7]]), ("upper(name) = city", [[7]])],
)
def test_two_columns_compare_alike_on_every_database(shop, where, ids):
    Customer.objects.bulk_create([Customer(id=6, name="é "), Customer(id=7, name="é", city="É")])
    assert shop.rows(f"SELECT id FROM customer WHERE {where}") == ids


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT date_trunc('week', placed) FROM order WHERE id = 2",
        "SELECT date_trunc('week', max(placed) OVER ()) FROM order WHERE id = 2",
    ],
)
def test_weeks_begin_where_the_project_says(shop, settings, sql):
    assert shop.rows(sql) == [["2026-10-26"]]
    settings.FIRST_DAY_OF_WEEK = 0
    shown = shop.shown(sql)
    assert (shown.rows, "week, from Sunday" in shown.columns[0]) == ([["2026-11-01"]], True)
