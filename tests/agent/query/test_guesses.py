"""The model passes the id of one 张三. Number 3 lives in Paris and spent 7.00, and 4 spent 9.00."""

from typing import Annotated

import pytest
from django.contrib.auth.models import User

from agent import Assistant, ModelTool, tool
from agent.questions import ALL_OF_THEM
from agent.tables.export import all_rows
from agent.testing import Chat, ScriptedModel, call
from tests.agent.query.shop import table
from tests.testapp.shop_models import Customer, Order, Region

customers = table(Customer, editable=["city"])


@tool
def city_of(customer: Annotated[Customer, customers]) -> str:
    """Say where a customer lives."""
    return customer.city


def total(condition):
    return call("query", sql=f"SELECT sum(total) FROM order WHERE {condition}")


@pytest.fixture
def chat(shop, admin_user):
    tools = [customers, table(Order, editable=["customer"]), table(Region), city_of]
    return lambda *script: Chat(Assistant(tools=tools), admin_user, ScriptedModel(*script, "Done."))


GUESSES = [
    call("find_customer", query="id:3"),
    call("find_customer", query="3"),
    call("find_customer", query="张三", where="id = 3"),
    call("city_of", customer="id:3"),
    total("customer = 3"),
    total("customer = 'id:3'"),
    total("customer_id IN (1, 3)"),
    total("customer.name = '张三' AND customer.id = 3"),
    call("query", sql="SELECT credit FROM customer WHERE id = 3"),
    call("change", sql="UPDATE customer SET city = 'Rome' WHERE id = 3"),
    call("change", sql="UPDATE order SET customer_id = 3 WHERE id = 1"),
    call("change", sql="UPDATE order SET customer = 'id:3' WHERE id = 1"),
]


@pytest.mark.parametrize("guess", GUESSES, ids=lambda guess: guess.json_args)
def test_a_guess_gives_cards_and_then_goes_on_with_the_choice(chat, guess):
    talk = chat(guess)
    assert [c.id for c in talk.send("查一下张三").question.candidates][:2] == ["3", "4"]
    reply = talk.choose(4)
    if reply.question:
        assert "ID 4" in reply.question.model_dump_json()
    else:
        assert reply.steps[0].status == "done"
        assert not {"7.00", "Paris"} & set(reply.steps[0].tool_output.split('"'))


@pytest.mark.parametrize(("choice", "spent"), [(4, "9.00"), (ALL_OF_THEM, "16.00")])
def test_the_answer_and_its_download_are_about_the_choice(chat, shop, choice, spent):
    talk = chat(total("customer = 3"))
    talk.send("張三花了多少")
    [shown] = talk.choose(choice).tables
    assert shown.rows == list(all_rows(shop.access.catalog, shown)) == [[spent]]


def test_an_approved_change_is_made_to_the_chosen_row(chat):
    talk = chat(call("change", sql="UPDATE customer SET city = 'Rome' WHERE id = 3"))
    talk.send("张三 has moved to Rome")
    talk.choose(4)
    talk.approve()
    assert Customer.objects.get(city="Rome").pk == 4


@pytest.mark.parametrize(
    "message",
    ["张三 (ID 3)", "编号是3的张三", "Paris的张三", "张三 from the south", "Who is second?"],
)
def test_an_id_is_taken_if_the_users_words_leave_no_doubt(chat, message):
    assert chat(total("customer = 3")).send(message).tables[0].rows == [["7.00"]]


def test_a_value_that_only_a_namesake_has_does_not_confirm_the_id(chat):
    assert chat(total("customer = 4")).send("Paris的张三").question


@pytest.mark.parametrize("message", ["张三3月花了多少", "张三's last 3 orders"])
def test_a_month_or_a_count_is_not_a_typed_id(chat, message):
    assert chat(total("customer = 3")).send(message).question


def test_users_are_namesakes_by_their_personal_names(admin_user):
    guess, _other = (User.objects.create(username=n, last_name="张", first_name="三") for n in "ab")
    names = ["username", "first_name", "last_name"]
    assistant = Assistant(tools=[ModelTool(User, search=names, fields=names)])
    model = ScriptedModel(call("find_user", query=f"id:{guess.pk}"), "Done.")
    assert Chat(assistant, admin_user, model).send("查一下张三").question.total == 2


@pytest.mark.parametrize("both", ["customer IN (3, 4)", "customer = 3 OR (customer = 4)"])
def test_a_list_of_the_namesakes_is_no_guess(chat, both):
    assert chat(total(both)).send("两个张三").tables[0].rows == [["16.00"]]


@pytest.mark.parametrize(("key", "spent"), [(4, "9.00"), (3, "7.00")])
def test_after_a_choice_nobody_is_asked_again(chat, key, spent):
    talk = chat(call("find_customer", query="张三"), "Found.", total(f"customer = {key}"))
    talk.send("查一下张三")
    talk.choose(4)
    assert talk.send("张三花了多少").tables[0].rows == [[spent]]


def test_a_name_inside_a_longer_word_is_not_mentioned(chat):
    Customer.objects.filter(name="张三").update(name="Al")
    assert chat(total("customer = 3")).send("Total of the second, also").tables


def test_rows_that_share_only_a_related_name_are_no_namesakes(shop, admin_user):
    orders = table(Order, search=["customer__name"], label=lambda order: order.customer.name)
    model = ScriptedModel(call("find_order", query="id:2"), "Done.")
    assert Chat(Assistant(tools=[orders]), admin_user, model).send("Ann's last order").steps
