"""The overview's figures and rankings, and the lists that they lead to."""

import re
import statistics
from collections import Counter
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from conversations.admin.views.overview import Tally
from conversations.models import Problem
from tests.conversations.admin.rows import (
    LIST,
    add_turn,
    ask,
    conversation,
    namesakes,
    refused,
)
from tests.support.provider import calls, says

OVERVIEW = f"{LIST}overview/"


def days_ago(count):
    return timezone.now() - timedelta(days=count)


def figures(client, query=""):
    panels = client.get(OVERVIEW + query).context["panels"]
    return {panel["title"]: panel["figure"] for panel in panels}


def ranked(client, kind):
    """The subject of each row, in how many conversations it occurs, and how often."""
    [ranking] = (one for one in client.get(OVERVIEW).context["rankings"] if one["kind"] == kind)
    return [(r["latest"].subject, r["conversations"], r["times"]) for r in ranking["rows"]]


def follow(client, label):
    """The conversations behind a link on the 7-day overview."""
    [address] = re.findall(rf'href="([^"]*)">{label}</a>', client.get(f"{OVERVIEW}?days=7").text)
    return list(client.get(unescape(address)).context["cl"].result_list)


def with_steps(*steps, **turn):
    return conversation(turn={"metadata": {"steps": list(steps)}} | turn)


def test_an_empty_overview_claims_no_rates(boss):
    assert list(figures(boss, "?days=x").values()) == ["0", "—", "—", "0", "—", "—"]


def test_the_figures_cover_the_chosen_period(boss):
    row = conversation(turn={"first_token_ms": 100, "input_tokens": 1000, "rating": "up"})
    add_turn(row, first_token_ms=100, output_tokens=5, cached_tokens=250, rating="up")
    add_turn(row, first_token_ms=9000, status="failed", rating="down")
    add_turn(row, status="interrupted", created_at=days_ago(2))
    add_turn(row, status="stopped", input_tokens=7, created_at=days_ago(20))
    assert figures(boss, "?days=7") == {
        "Turns": "4",
        "Failure rate": "50.0%",
        "Time to first token": "100 ms",
        "Token usage": "1,005",
        "Cached input": "25.0%",
        "Positive feedback": "66.7%",
    }
    assert figures(boss)["Turns"] == "5"


def test_a_chart_has_a_bar_on_each_day_with_turns(boss):
    add_turn(conversation(), created_at=days_ago(2))
    chart = boss.get(f"{OVERVIEW}?days=7").context["panels"][0]["chart"]
    assert [len(slot["bars"]) for slot in chart["slots"]] == [0, 0, 0, 0, 1, 0, 1]


def test_the_median_of_an_even_number_of_waits_lies_between_the_middle_two(boss):
    for wait in 52, 80, 201, 217:
        conversation(turn={"first_token_ms": wait})
    assert figures(boss)["Time to first token"] == "140 ms"


@given(st.lists(st.integers(0, 20), min_size=2), st.sampled_from([50, 95]))
def test_percentiles_agree_with_the_standard_library(waits, percent):
    expected = statistics.quantiles(waits, n=100, method="inclusive")[percent - 1]
    assert Tally(waits=Counter(waits)).wait(percent / 100) == pytest.approx(expected)


@pytest.mark.parametrize("event", [{"rating": "down"}, {"status": "failed"}])
def test_a_figures_link_lists_the_conversations_that_it_counted(boss, event):
    twice = conversation(turn=event)
    add_turn(twice, **event)
    active_today = conversation()
    add_turn(active_today, created_at=days_ago(20), **event)
    assert follow(boss, "in 1 conversation") == [twice]


def test_namesakes_are_ranked_by_the_stored_name_and_other_cards_left_out(boss):
    for typed in "张三", "張三", "zhangsan":
        ask(conversation(), query=typed, **namesakes("张三"))
    ask(conversation(), **namesakes("John Smith"))
    ask(conversation(), match="loose", name="李四")
    ask(conversation(), kind="approval")
    assert ranked(boss, "ambiguous") == [("张三", 3, 3), ("John Smith", 1, 1)]


def test_an_unmatched_name_is_one_row_however_it_was_typed_and_blames_no_tool(boss):
    for typed in "ＪＯＨＮ  doe", "John Doe":
        with_steps(refused("find") | {"unmatched": typed})
    assert ranked(boss, "unmatched") == [("John Doe", 2, 2)]
    assert ranked(boss, "tool") == []


def test_tools_are_ranked_by_conversations_and_a_sub_agents_calls_count(boss):
    with_steps(*[refused("stubborn")] * 5)
    with_steps(refused("common"))
    with_steps({"toolName": "research", "status": "done", "subSteps": [refused("common")]})
    assert ranked(boss, "tool") == [("common", 2, 2), ("stubborn", 1, 5)]


def test_a_refused_query_shows_why_and_leads_to_its_conversations_of_the_period(boss):
    step = refused("query", "No column age.", sql="SELECT age FROM peak")
    row = with_steps(step)
    with_steps(step, created_at=days_ago(20))
    with_steps(refused("query", sql="SELECT 1"))
    assert "No column age." in boss.get(OVERVIEW).text
    assert follow(boss, "SELECT age FROM peak") == [row]


def test_real_turns_fill_the_rankings(api, provider, boss):
    for name in "张三", "張三", "zhangsan":
        provider.script(calls(("find_cultivator", {"query": name})))
        api.send("who?")
    provider.script(
        calls(
            ("find_cultivator", {"query": "无此人"}),
            ("no_such_tool", {}),
            ("query", {"sql": "SELECT age FROM cultivator"}),
        ),
        says("no"),
    )
    api.send("who?")
    assert ranked(boss, "ambiguous") == [("张三", 3, 3)]
    assert ranked(boss, "unmatched") == [("无此人", 1, 1)]
    assert set(ranked(boss, "tool")) == {("no_such_tool", 1, 1), ("query", 1, 1)}
    assert ranked(boss, "query") == [("SELECT age FROM cultivator", 1, 1)]


def test_a_rejected_approval_is_no_problem(demo):
    approval = demo.send("把王五调到剑峰")
    demo.reply(approval, selectedId=approval.candidate_ids[1])
    assert not Problem.objects.exists()


def test_a_project_without_time_zones_gets_every_page(boss, settings):
    settings.USE_TZ = False
    row = conversation(note="odd")
    ask(row, selectedBy="click", selectedAt="2025-01-01T00:00:00Z")
    assert figures(boss)["Turns"] == "2"
    assert row.title in boss.get(f"{LIST}?from=2025-01-01&outcome=open&since=2025-01-01").text
    assert "by a click at 2025-01-01 08:00" in boss.get(f"{LIST}{row.pk}/change/").text


def test_a_ranking_can_be_read_to_its_end(boss):
    steps = [refused(f"tool_{number}") for number in range(110)]
    conversation(turn={"metadata": {"steps": steps}})
    address, lengths = f"{LIST}overview/", []
    more = [""]
    while more:
        text = boss.get(address + unescape(more[0])).text
        lengths.append(text.count(">tool_"))
        more = re.findall(r'href="(.*?)">Show more', text)
    assert lengths == [8, 100, 10]
