"""Two customers are called 张三. Order 4 (7.00) is the first's, and order 5 (9.00) the second's."""

from decimal import Decimal

import pytest
from pydantic_ai import ToolFailed

from agent.questions import ALL_OF_THEM, Paused
from agent.tables.export import all_rows
from agent.tables.query.compile.compiler import compile_rows, matching_rows
from agent.tables.query.parse.parser import parse, parse_condition
from agent.tables.query.run.rows import row_values
from agent.tables.query.scope import Statement
from agent.tools.call_context import CallContext
from tests.agent.query.shop import Shop, table
from tests.testapp.shop_models import Order

ONE_PERSONS_TOTAL = [
    "SELECT sum(total) FROM order WHERE customer = '张三'",
    "SELECT sum(total) FROM order WHERE customer.name = '张三'",
    "SELECT sum(total) FROM order WHERE lower(customer.name) IN ('张三')",
    "SELECT sum(total) FROM order WHERE customer.name LIKE '张三'",
    "SELECT sum(orders.total) FROM customer WHERE name = '张三'",
    "SELECT sum(o.total) FROM customer c JOIN order o ON o.customer = c.id WHERE c.name = '张三'",
    "SELECT sum(total) FROM order WHERE customer IN (SELECT id FROM customer WHERE name = '张三')",
]


def choose(shop, sql, choice):
    with pytest.raises(Paused) as paused:
        shop.query(sql)
    assert [c.id for c in paused.value.pause.cards.candidates] == ["3", "4", ALL_OF_THEM]
    shop.answers[paused.value.pause.key] = choice
    return shop.query(sql)


@pytest.mark.parametrize("sql", ONE_PERSONS_TOTAL)
def test_a_shared_name_gives_cards_and_then_one_persons_total(shop, sql):
    assert choose(shop, sql, "4")["rows"] == [["9.00"]]


def test_all_of_them_are_added_up_and_the_caption_says_so(shop):
    result = choose(shop, ONE_PERSONS_TOTAL[0], ALL_OF_THEM)
    assert result["rows"] == [["16.00"]]
    assert "张三 (all 2 of that name)" in result["caption"]


@pytest.mark.parametrize(("choice", "total"), [("4", "9.00"), (ALL_OF_THEM, "16.00")])
def test_namesakes_that_have_no_table_give_cards_too(shop, choice, total):
    assert choose(Shop(table(Order)), ONE_PERSONS_TOTAL[0], choice)["rows"] == [[total]]


def test_a_limit_does_not_pick_a_namesake(shop):
    sql = "SELECT credit FROM customer WHERE name = '张三'"
    assert len(shop.rows(sql)) == 2
    assert shop.rows(f"{sql} ORDER BY credit DESC NULLS LAST LIMIT 1") == [["5.00"]]
    assert choose(shop, f"{sql} LIMIT 1", "4")["rows"] == [["5.00"]]


def test_another_condition_on_the_same_person_saves_the_question(shop):
    assert shop.rows(f"{ONE_PERSONS_TOTAL[0]} AND customer.city = 'Paris'") == [["7.00"]]


def test_a_condition_on_their_orders_does_not_pick_a_namesake(shop):
    sql = "SELECT sum(orders.total) FROM customer WHERE name = '张三' AND orders.total > 8"
    assert choose(shop, sql, "3")["rows"] == [[None]]


def test_a_name_that_nobody_has_is_no_total_of_zero(shop):
    with pytest.raises(ToolFailed, match="No customer matches"):
        shop.query("SELECT count(*) FROM order WHERE customer = 'Xerxes'")


def test_grouping_by_a_relation_keeps_namesakes_apart(shop):
    rows = shop.rows("SELECT customer, sum(total) FROM order WHERE id IN (4, 5) GROUP BY 1")
    assert len({label for label, _total in rows}) == 2


@pytest.mark.parametrize(("where", "is_said"), [("id > 0", True), ("id < 5", False)])
def test_grouping_by_name_says_when_it_merged_namesakes(shop, where, is_said):
    result = shop.query(f"SELECT customer.name, sum(total) FROM order WHERE {where} GROUP BY 1")
    assert ("same name are added together" in result["caption"]) == is_said


def test_a_download_keeps_the_choice(shop):
    choose(shop, ONE_PERSONS_TOTAL[0], "3")
    assert list(all_rows(shop.access.catalog, shop.ctx.reported[-1])) == [["7.00"]]


def test_a_download_never_asks(shop):
    choose(shop, ONE_PERSONS_TOTAL[0], "3")
    unsettled = shop.ctx.reported[-1].model_copy(update={"answers": {}})
    with pytest.raises(ToolFailed):
        list(all_rows(shop.access.catalog, unsettled))


def rows_to_change(shop, name, where):
    catalog = shop.access.catalog
    tables = {table.name: table for table in catalog.tables.values()}
    ctx = CallContext(shop.request)
    statement = Statement(ctx, catalog, list(tables.values()), one_row_per_name=True)
    return compile_rows(statement, tables[name], parse_condition(where))


def test_a_change_is_never_offered_all_namesakes(shop):
    with pytest.raises(Paused) as paused:
        rows_to_change(shop, "customer", "name = '张三'")
    assert [c.id for c in paused.value.pause.cards.candidates] == ["3", "4"]


def test_a_change_asks_about_namesakes_that_have_no_table(shop):
    with pytest.raises(Paused) as paused:
        rows_to_change(Shop(table(Order)), "order", "customer = '张三'")
    cards = paused.value.pause.cards.candidates
    assert [(c.label, c.description) for c in cards] == [("张三", "ID 3"), ("张三", "ID 4")]


def test_an_expression_has_a_value_for_each_row(shop):
    scope = rows_to_change(shop, "order", "customer = 'Ann'")
    keys = [row.pk for row in matching_rows(scope)]
    values = row_values(scope, parse("SELECT total * 1.1").expressions, keys)
    assert values == {1: [Decimal("0.11")], 2: [Decimal("0.22")]}
