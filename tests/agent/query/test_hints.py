"""A call that misses part of the question is held back once, and a better one is offered."""

from contextlib import suppress
from datetime import date

import pytest
from django.contrib.auth.models import User
from pydantic_ai import ToolFailed

from agent import Assistant, SubAgent
from agent.providers import Provider
from agent.tables.hints.periods import period_in
from agent.testing import Chat, ScriptedModel, call
from conversations import conf
from tests.agent.query.shop import FIELDS, Shop, table
from tests.testapp.shop_models import Customer, Order, Region

COUNT = "SELECT count(*) FROM order"
SUM = "SELECT sum(total) FROM order"
OF_ANN = f"{COUNT} WHERE customer = 'Ann'"


def tables():
    orders = table(Order, fields=["name", "customer", "status", "total", "placed"])
    return [orders, *(table(model) for model in FIELDS if model is not Order)]


def small(model):
    provider = Provider(model)
    provider.gets_hints = True
    return provider


@pytest.fixture
def offer(shop):
    """What the model is offered in place of a call, if anything."""
    desk = Shop(*tables())

    def make(question, sql="", tool="query", **arguments):
        with suppress(ToolFailed):
            desk.call(tool, question=question, **({"sql": sql} if sql else {}), **arguments)
        return desk.ctx.follow_up.partition("sql: ")[2]

    return make


@pytest.fixture
def turn(shop):
    def run(question, *script, wrap=small):
        model = ScriptedModel(*script)
        chat = Chat(Assistant(tools=tables()), User.objects.create_user("reader"), wrap(model))
        return chat.send(question), model

    return run


TOP = "SELECT customer, sum(total) FROM order GROUP BY 1 ORDER BY 2 DESC LIMIT 3"
OFFERS = [
    ("How many orders has Ann?", COUNT, OF_ANN),
    ("How many are Ann's?", COUNT, OF_ANN),
    ("张三有多少订单", COUNT, f"{COUNT} WHERE customer = '张三'"),
    ("How many shipped orders has Ann?", OF_ANN, f"{OF_ANN} AND status = 'Shipped'"),
    ("Orders in North", COUNT, f"{COUNT} WHERE customer.region = 'North'"),
    ("How many are shipped?", f"{COUNT} WHERE status = 'p'", f"{COUNT} WHERE status = 'Shipped'"),
    ("How many has Ann?", f"{COUNT} WHERE status = 'Ann'", OF_ANN),
    ("How many orders has Ann?", f"{COUNT} WHERE status = 'orders'", OF_ANN),
    ("Sales in March 2025", SUM, f"{SUM} WHERE placed = '2025-03'"),
    ("2025年3月卖了多少", f"{SUM} WHERE placed = '2026-01-09'", f"{SUM} WHERE placed = '2025-03'"),
    ("How much did we sell?", "SELECT total FROM order", SUM),
    ("The average sale?", "SELECT total FROM order", "SELECT avg(total) FROM order"),
    ("Top 3 customers", "SELECT customer, total FROM order ORDER BY total DESC LIMIT 3", TOP),
    ("Sales in Q1 2025", SUM, f"{SUM} WHERE placed BETWEEN '2025-01-01' AND '2025-03-31'"),
    ("Top 3 customers", "SELECT name FROM customer ORDER BY total DESC LIMIT 3", TOP),
    ("Which customer bought most?", SUM, TOP.replace("3", "1")),
    ("Orders by status", COUNT, "SELECT status, count(*) FROM order GROUP BY 1"),
    ("Sales per region", SUM, "SELECT customer.region, sum(total) FROM order GROUP BY 1"),
]


@pytest.mark.parametrize(("question", "sent", "better"), OFFERS)
def test_a_query_that_misses_the_question_gets_a_better_one(offer, question, sent, better):
    assert offer(question, sent) == better


LEFT_ALONE = [
    ("How many orders has Ann?", f"{COUNT} WHERE customer_id = 1"),
    ("How many orders has Ann?", f"{COUNT} WHERE customer.name = 'ann'"),
    ("How many orders has Ann?", f"{COUNT} WHERE customer_name LIKE 'An%'"),
    ("How many orders has Ann?", "SELECT customer, count(*) FROM order GROUP BY 1"),
    ("How many orders has Ann?", "SELECT count(*) FROM order o WHERE o.customer = 1"),
    ("How many orders has Ann?", f"{COUNT} WHERE id IN (SELECT id FROM order)"),
    ("How many orders has Annabel?", COUNT),
    ("How many are shipped?", f"{COUNT} WHERE status = 's'"),
    ("How many are shipped?", "SELECT count(*) FILTER (WHERE status = 's') FROM order"),
    ("How many are paid and shipped?", COUNT),
    ("What share of the orders is Ann's?", COUNT),
    ("Mark Ann's orders as shipped", OF_ANN),
    ("How many orders are there? How many has Ann?", COUNT),
    ("The one in North", f"{COUNT} WHERE customer = 'id:1'"),
    ("除了张三还有多少订单", COUNT),
    ("And the shipped ones?", f"{OF_ANN} AND status = 'Shipped'"),
    ("Sales in March 2025", f"{SUM} WHERE placed >= '2025-03-01' AND placed < '2025-04-01'"),
    ("Sales in March 2025", f"{SUM} WHERE placed = '2025-03'"),
    ("How much is A-1?", "SELECT total FROM order WHERE name = 'A-1'"),
    ("The top 3 orders", "SELECT customer, total FROM order ORDER BY total DESC LIMIT 3"),
    ("Top 3 customers", TOP),
    ("How many are waiting to be shipped?", f"{COUNT} WHERE status = 'Paid'"),
    ("Sales by customer city", "SELECT customer.city, sum(total) FROM order GROUP BY 1"),
    (
        "Orders shipped each month",
        "SELECT date_trunc('month', placed), count(*) FROM order GROUP BY 1",
    ),
    ("How many orders shipped since May?", f"{COUNT} WHERE placed >= '2025-05-01'"),
    ("How many have a paid total under 20?", f"{COUNT} WHERE total < 20"),
    ("Sales by region", "SELECT region, sum(total) FROM order GROUP BY 1"),
    ("List the orders by status", "SELECT name, total FROM order ORDER BY status"),
    ("Orders by status", "SELECT status, count(*) AS n FROM order GROUP BY status ORDER BY n"),
]


@pytest.mark.parametrize(("question", "sent"), LEFT_ALONE)
def test_a_query_that_may_be_right_is_run(shop, question, sent):
    assert Shop(*tables()).query(sent, question=question)["columns"]


def test_a_query_whose_result_is_not_shown_is_run(offer):
    assert not offer("How many orders has Ann?", COUNT, show="none")


def test_a_hidden_rows_name_is_not_recognised(offer):
    Customer.objects.filter(name="Ann").update(hidden=True)
    assert not offer("How many orders has Ann?", COUNT)


def test_the_longer_of_two_names_counts(offer):
    Customer.objects.create(id=9, name="张三丰")
    assert offer("张三丰有多少订单", COUNT) == f"{COUNT} WHERE customer = '张三丰'"


def test_a_name_is_no_period(offer):
    Customer.objects.create(id=9, name="April")
    assert offer("Orders of April in 2025", COUNT).endswith("'April' AND placed = '2025'")


def test_a_name_is_no_negation(offer):
    Customer.objects.create(id=9, name="周不疑")
    assert offer("周不疑有多少订单", COUNT) == f"{COUNT} WHERE customer = '周不疑'"


def test_a_name_that_took_in_the_next_word_is_cut(offer):
    better = offer("张三Paid有多少", f"{COUNT} WHERE customer = '张三Paid'")
    assert better == f"{COUNT} WHERE customer = '张三' AND status = 'Paid'"


def test_a_value_that_no_row_has_is_never_dropped(offer):
    better = offer("Ann's refunded orders", f"{COUNT} WHERE status = 'refunded'")
    assert "status = 'refunded'" in better


def test_a_period_is_not_guessed_among_two_dates(shop):
    assert shop.query(SUM, question="Sales in March 2025")["rows"] == [["56.30"]]


def test_a_long_text_is_never_repeated_in_the_users_voice(offer):
    text = "A passage that was read in some record or other"
    assert not offer("How many orders has Ann?", f"{COUNT} WHERE name = '{text}'")


@pytest.mark.parametrize(
    ("question", "better"),
    [
        ("Who is in North?", "SELECT name FROM customer WHERE region = 'North'"),
        (
            "How many customers are in North?",
            "SELECT count(*) FROM customer WHERE region = 'North'",
        ),
        ("Look up North", ""),
    ],
)
def test_a_list_or_a_count_is_offered_for_a_row_with_only_a_name(shop, question, better):
    desk = Shop(table(Region), table(Customer))
    with suppress(ToolFailed):
        desk.call("find_region", question=question, query="North")
    assert desk.ctx.follow_up.partition("sql: ")[2] == better


def test_a_look_up_of_something_that_nobody_named_gets_a_query(offer):
    better = offer("How many tags are there?", tool="find_tag", query="Asia/Shanghai")
    assert better == "SELECT count(*) FROM tag"


def test_a_name_that_is_not_there_gets_no_other_query(offer):
    assert not offer("How many orders has Zedd Low?", tool="find_customer", query="Zed Low")


def test_a_look_up_of_a_value_is_no_count(offer):
    assert not offer("Ann的电话是多少", tool="find_customer", query="Ann")


def test_a_choices_key_is_recognised_in_any_case(offer):
    assert not offer("How many are shipped?", f"{COUNT} WHERE status = 'S'")


def test_other_models_get_no_hints(turn):
    reply, _model = turn("How many orders has Ann?", call("query", sql=COUNT), "6", wrap=Provider)
    assert [step.status for step in reply.steps] == ["done"]


@pytest.mark.parametrize(
    ("model", "setting", "gets_hints"),
    [
        ("llamacpp:granite", {}, True),
        ("ollama:qwen3", {}, True),
        ("ollama:qwen3", {"QUERY_HINTS": "false"}, False),
        ("vllm:qwen3", {}, False),
        ("vllm:qwen3", {"QUERY_HINTS": "true"}, True),
    ],
)
def test_hints_are_for_the_servers_of_small_models(settings, model, setting, gets_hints):
    settings.XIUXIAN_CHAT = {"MODEL": model, **setting}
    assert conf.provider().gets_hints is gets_hints


def test_a_held_query_shows_no_figure(turn):
    script = call("query", sql=COUNT), call("query", sql=OF_ANN), "Two."
    reply, _model = turn("How many orders has Ann?", *script)
    assert [shown.rows for shown in reply.tables] == [[[2]]]


def test_the_offer_comes_in_the_users_voice_for_one_request(turn):
    script = call("query", sql=COUNT), call("query", sql=OF_ANN), "Two."
    _reply, model = turn("How many orders has Ann?", *script)
    parts = [[part for message in sent for part in message.parts] for sent in model.requests]
    prompts = [[p.content for p in sent if p.part_kind == "user-prompt"] for sent in parts]
    assert [any(OF_ANN in text for text in texts) for texts in prompts] == [False, True, False]


def test_a_query_that_is_sent_again_is_run(turn):
    script = call("query", sql=COUNT), call("query", sql=COUNT), "Six."
    reply, _model = turn("How many orders has Ann?", *script)
    assert [step.status for step in reply.steps] == ["error", "done"]


def test_a_third_query_is_never_held(turn):
    script = [call("query", sql=COUNT + " " * n) for n in range(3)]
    reply, _model = turn("How many orders has Ann?", *script, "Six.")
    assert [step.status for step in reply.steps] == ["error", "error", "done"]


def test_calls_that_share_the_question_are_run(turn):
    calls = [call("query", sql=COUNT), call("query", sql=OF_ANN)]
    reply, _model = turn("How many orders has Ann?", calls, "Two of six.")
    assert len(reply.tables) == 2


def test_a_call_after_one_that_worked_is_run(turn):
    script = call("query", sql=OF_ANN), call("query", sql=COUNT), "Two of six."
    reply, _model = turn("How many orders has Ann?", *script)
    assert len(reply.tables) == 2


def test_a_sub_agents_query_is_run(shop):
    helper = SubAgent("helper", description="counts", instructions="Count.", tools=tables())
    task = call("dispatch_sub_agent", agent_type="helper", task="How many orders has Ann?")
    model = ScriptedModel(task, call("query", sql=COUNT), "Six.", "Six.")
    reply = Chat(Assistant(sub_agents=[helper]), User.objects.create_user("a"), model).send("Go")
    assert [step.status for step in reply.steps[0].sub_steps] == ["done"]


PERIODS = {
    "sales last month": "2026-01",
    "这个月的收入": "2026-02",
    "去年花了多少": "2025",
    "what came in yesterday?": "2026-02-09",
    "sales in 2024": "2024",
    "sales in January": "2026-01",
    "sales in May": "2025-05",
    "十一月的支出": "2025-11",
    "去年1月份": "2025-01",
    "March 2024": "2024-03",
    "each month this year": "2026",
    "May I see the sales?": None,
    "orders over 2000": None,
    "since March": None,
    "March 5": None,
    "3月5日": None,
    "3月以来": None,
    "1月到3月": None,
    "最近3个月": None,
    "上上个月": None,
    "今年上半年": "2026-01-01 2026-07-01",
    "去年第三季度": "2025-07-01 2025-10-01",
    "sales in Q4": "2025-10-01 2026-01-01",
    "last quarter": "2025-10-01 2026-01-01",
    "上周": "2026-02-02 2026-02-09",
    "上周三": None,
    "in the last 7 days": "2026-02-04 2026-02-11",
    "in the last month": None,
    "this month and last month": None,
}


@pytest.mark.parametrize(("question", "value"), PERIODS.items())
def test_a_period_is_read_only_if_it_is_certain(question, value):
    period = period_in(question, date(2026, 2, 10))
    assert (period and (period.value or f"{period.start} {period.end}")) == value
