"""The secrets in a JSON value are kept from every result."""

import pytest

from agent import Assistant
from agent.testing import Chat, ScriptedModel, call
from tests.agent.query.shop import Shop, table
from tests.testapp.shop_models import Line, Product


@pytest.fixture(autouse=True)
def secret(shop):
    Product.objects.filter(pk=1).update(details={"api_key": "sk-1"})


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT details FROM product WHERE id = 1",
        "SELECT product.details FROM line WHERE id = 2",
        "SELECT * FROM (SELECT details FROM product WHERE id = 1)",
        "SELECT (SELECT details FROM product WHERE id = 1) FROM line LIMIT 1",
    ],
)
def test_a_result_is_masked(shop, sql):
    assert shop.rows(sql) == [['{"api_key": "***"}']]


def test_a_path_to_a_model_with_no_table_is_masked(shop):
    lines = Shop(table(Line, fields=["product__details"]))
    assert lines.rows("SELECT product.details FROM line WHERE id = 2") == [['{"api_key": "***"}']]


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE product SET name = details WHERE id = 1",
        "INSERT INTO product (name, price) VALUES ((SELECT details FROM product WHERE id = 1), 1)",
    ],
)
def test_a_change_cannot_copy_a_secret(shop, admin_user, sql):
    assistant = Assistant(tools=[table(Product, editable=["name", "price"], can_add=True)])
    chat = Chat(assistant, admin_user, ScriptedModel(call("change", sql=sql), "No."))
    assert "holds a secret" in chat.send("Copy it").steps[0].tool_output
