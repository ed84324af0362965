"""A look-up that can only mean one other thing gets that thing."""

import json
import re

import pytest
from pydantic_ai import ToolFailed

from tests.agent.query.shop import Shop, table
from tests.testapp.shop_models import Customer, Line, Order, Product, Region, Tag


def names(result):
    return [row[result["columns"].index("name")] for row in result["rows"]]


def test_a_select_given_as_a_name_is_run(shop):
    assert shop.call("find_order", query="SELECT count(*) FROM order")["rows"] == [[6]]


def test_the_name_of_another_tables_row_gives_that_row(shop):
    assert shop.call("find_region", query="Ann")["city"] == "Zürich"


def test_the_model_is_told_whose_row_it_got(shop):
    assert shop.call("find_region", query="Ann")["instead"] == "Ann is this customer."


def test_a_name_that_was_found_elsewhere_is_not_unmatched(shop):
    shop.call("find_region", query="Ann")
    assert shop.ctx.unmatched is None


def test_the_name_of_a_related_row_lists_those_that_point_to_it(shop):
    assert names(shop.call("find_customer", query="North")) == ["Ann", "Bob"]


def test_a_choice_lists_the_rows_that_have_it(shop):
    assert names(shop.call("find_order", query="paid")) == ["A-1", "A-4"]


def test_another_tables_choice_lists_that_tables_rows(shop):
    assert names(shop.call("find_region", query="paid")) == ["A-1", "A-4"]


def test_such_a_list_keeps_the_condition(shop):
    assert names(shop.call("find_order", query="Paid", where="WHERE total > 1")) == ["A-4"]


def test_a_name_that_two_other_tables_have_is_not_guessed(shop):
    Tag.objects.create(id=3, name="Tea")
    with pytest.raises(ToolFailed, match="No region matches"):
        shop.call("find_region", query="Tea")


def test_a_name_that_only_resembles_another_tables_is_not_taken(shop):
    with pytest.raises(ToolFailed, match="No region matches"):
        shop.call("find_region", query="Te")


def test_a_row_that_the_condition_rules_out_stays_unfound(shop):
    with pytest.raises(ToolFailed, match="No customer matches"):
        shop.call("find_customer", query="Ann", where="city = 'Paris'")


def test_a_hidden_row_of_another_table_stays_hidden(shop):
    Product.objects.filter(name="Tea").update(hidden=True)
    with pytest.raises(ToolFailed, match="No region matches"):
        shop.call("find_region", query="Tea")


def test_a_name_given_as_sql_is_looked_up(shop):
    assert shop.query("Ann")["city"] == "Zürich"


def test_other_text_given_as_sql_is_refused(shop):
    with pytest.raises(ToolFailed, match="call query again"):
        shop.query("Nobody")


def test_a_condition_on_no_known_column_is_refused_and_never_dropped(shop):
    with pytest.raises(ToolFailed, match="height"):
        shop.call("find_customer", query="Ann", where="height > 2")


def test_a_bare_column_as_the_condition_is_the_column_asked_for(shop):
    assert shop.call("find_customer", query="Ann", where="city")["city"] == "Zürich"


def test_a_bare_flag_stays_a_condition(shop):
    Customer.objects.filter(name="Ann").update(vip=False)
    with pytest.raises(ToolFailed, match="No customer matches"):
        shop.call("find_customer", query="Ann", where="vip")


def offered(text):
    return text.partition("with this sql: ")[2]


COUNT = "SELECT count(*) FROM order"
MENDED = {
    f"{COUNT} WHERE customer = 'Shipped'": f"{COUNT} WHERE status = 'Shipped'",
    f"{COUNT} WHERE status = 'Ann'": f"{COUNT} WHERE customer = 'Ann'",
    f"{COUNT} WHERE customer = 'North'": f"{COUNT} WHERE customer.region = 'North'",
    "SELECT id FROM customer WHERE region = 'Ann'": "SELECT id FROM customer WHERE name = 'Ann'",
    "SELECT sum(quantity) FROM line WHERE product = 'Paid'": (
        """SELECT sum(quantity) FROM line WHERE "order".status = 'Paid'"""
    ),
}


@pytest.mark.parametrize(("wrong", "right"), MENDED.items())
def test_a_wrong_column_gets_the_mended_query_but_no_figure(shop, wrong, right):
    with pytest.raises(ToolFailed) as refusal:
        shop.query(wrong)
    assert shop.rows(offered(refusal.value.message)) == shop.rows(right)


def test_a_column_that_only_one_relation_has_is_read_there(shop):
    assert shop.rows("SELECT COUNT(*) FROM order WHERE city = 'Zürich'") == [[2]]


def test_such_a_query_still_loses_no_part_that_is_not_understood(shop):
    with pytest.raises(ToolFailed):
        shop.query("SELECT city FROM order FOR UPDATE")


def test_a_column_that_two_relations_have_is_not_guessed(shop):
    with pytest.raises(ToolFailed, match="has no column name"):
        Shop(table(Line, search=[]), table(Order), table(Product)).query("SELECT name FROM line")


def test_a_period_is_spelled_out_over_the_only_date(shop):
    orders = Shop(table(Order, fields=["name", "placed"]))
    with pytest.raises(ToolFailed, match=r"sql: SELECT date_trunc\('month', placed\), count"):
        orders.query("SELECT month, count(*) FROM order GROUP BY month")


def test_a_period_is_not_guessed_among_two_dates(shop):
    with pytest.raises(ToolFailed, match="has no column month"):
        shop.query("SELECT month, count(*) FROM order GROUP BY month")


def test_an_empty_result_stands_and_offers_the_column_that_has_the_value(shop):
    result = shop.query("SELECT count(*) FROM customer WHERE city = 'North'")
    assert result["rows"] == [[0]]
    assert offered(result["note"]) == "SELECT count(*) FROM customer WHERE region = 'North'"


def test_no_query_is_offered_for_a_hidden_rows_name(shop):
    Customer.objects.filter(name="Ann").update(hidden=True)
    with pytest.raises(ToolFailed, match="is never 'Ann'"):
        shop.query(f"{COUNT} WHERE status = 'Ann'")


def test_a_single_row_comes_with_the_columns_that_were_not_selected(shop):
    assert "Zürich" in shop.query("SELECT credit FROM customer WHERE name = 'Ann'")["note"]


def test_a_single_figure_comes_without_a_number_of_rows(shop):
    assert "total" not in shop.query("SELECT count(*) FROM order")


def test_every_example_runs(shop):
    text = Shop(*map(table, [Customer, Order, Region])).tools["query"].examples
    text = re.sub("Jane Doe|John Roe|Sam Poe", "Ann", text)
    text = text.replace("East customer", "Ann").replace("East region", "North")
    calls = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    queries = [call["arguments"]["sql"] for call in calls if call["name"] == "query"]
    assert [bool(shop.query(sql)["columns"]) for sql in queries] == [True] * 8


def test_tables_with_writes_leave_room_by_giving_two_examples(shop, admin_user):
    editable = Shop(table(Customer), table(Order, editable=["total"]), user=admin_user)
    assert editable.tools["query"].examples.count("User: ") == 2
