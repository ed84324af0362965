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
def credit_of(customer: Annotated[Customer, customers]) -> str:
    """Say how much credit a customer has."""
    return str(customer.credit)


def total(condition):
    return call("query", sql=f"SELECT sum(total) FROM order WHERE {condition}")


@pytest.fixture
def chat(shop, admin_user):
    tools = [customers, table(Order, editable=["customer"]), table(Region), credit_of]
    return lambda *script: Chat(Assistant(tools=tools), admin_user, ScriptedModel(*script, "Done."))


# Each guess, and what it tells of number 4 once the user has chosen him.
READS = [
    (call("find_customer", query="id:3"), '"id": "4"'),
    (call("find_customer", query="3"), '"id": "4"'),
    (call("find_customer", query="张三", where="id = 3"), '"id": "4"'),
    (call("credit_of", customer="id:3"), "5.00"),
    (total("customer = 3"), '[["9.00"]]'),
    (total("customer = 'id:3'"), '[["9.00"]]'),
    (total("customer_id IN (1, 3)"), '[["9.30"]]'),
    (total("customer.name = '张三' AND customer.id = 3"), '[["9.00"]]'),
    (call("query", sql="SELECT credit FROM customer WHERE id = 3"), '[["5.00"]]'),
]
CHANGES = {
    "UPDATE customer SET city = 'Rome' WHERE id = 3": {"city": "Rome"},
    "UPDATE order SET customer_id = 3 WHERE id = 1": {"orders": 1},
    "UPDATE order SET customer = 'id:3' WHERE id = 1": {"orders": 1},
}


def asked_which(talk):
    assert [c.id for c in talk.send("查一下张三").question.candidates][:2] == ["3", "4"]
    return talk


@pytest.mark.parametrize(("guess", "told"), READS, ids=[guess.json_args for guess, _ in READS])
def test_a_guess_gives_cards_and_then_reads_the_chosen_row(chat, guess, told):
    assert told in asked_which(chat(guess)).choose(4).steps[0].tool_output


@pytest.mark.parametrize(("sql", "changed"), CHANGES.items())
def test_a_guess_gives_cards_and_then_changes_the_chosen_row(chat, sql, changed):
    talk = asked_which(chat(call("change", sql=sql)))
    talk.choose(4)
    talk.approve()
    assert Customer.objects.get(**changed).pk == 4


@pytest.mark.parametrize(("choice", "spent"), [(4, "9.00"), (ALL_OF_THEM, "16.00")])
def test_the_answer_and_its_download_are_about_the_choice(chat, shop, choice, spent):
    talk = chat(total("customer = 3"))
    talk.send("張三花了多少")
    [shown] = talk.choose(choice).tables
    assert shown.rows == list(all_rows(shop.access.catalog, shown)) == [[spent]]


@pytest.mark.parametrize(
    "message",
    ["张三 (ID 3)", "编号是3的张三", "Paris的张三", "张三 from the south", "Who is second?"],
)
def test_an_id_is_taken_if_the_users_words_leave_no_doubt(chat, message):
    assert chat(total("customer = 3")).send(message).tables[0].rows == [["7.00"]]


def test_a_value_that_only_a_namesake_has_does_not_confirm_the_id(chat):
    assert chat(total("customer = 4")).send("Paris的张三").question.total == 2


@pytest.mark.parametrize(
    ("message", "key"),
    [
        ("张三3月花了多少", 3),
        ("张三5号3点花了多少", 3),
        ("张三's last 3 orders", 3),
        ("张三's number 3 order", 3),
        ("张三花了超过500吗", 500),
    ],
)
def test_a_date_a_count_or_an_amount_is_not_a_typed_id(chat, message, key):
    Customer.objects.create(pk=500, name="张三")
    assert chat(total(f"customer = {key}")).send(message).question.total == 3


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
    assert chat(total("customer = 3")).send("Total of the second, also").tables[0].rows == [
        ["7.00"]
    ]


def test_rows_that_share_only_a_related_name_are_no_namesakes(shop, admin_user):
    orders = table(Order, search=["customer__name"], label=lambda order: order.customer.name)
    model = ScriptedModel(call("find_order", query="id:2"), "Done.")
    reply = Chat(Assistant(tools=[orders]), admin_user, model).send("Ann's last order")
    assert '"name": "A-2"' in reply.steps[0].tool_output


def test_a_click_is_put_to_the_model_in_the_users_language(chat):
    talk = asked_which(chat(total("customer = 3")))
    talk.choose(4)
    clicked = talk.model.requests[-1][-1].parts[-1].content
    assert clicked.startswith("(The user chose the option with ID 4) 张三")
