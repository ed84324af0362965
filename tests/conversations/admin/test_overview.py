from datetime import timedelta

from django.utils import timezone

from tests.conversations.admin.rows import LIST, add_turn, ask, conversation


def figures(client, query=""):
    context = client.get(f"{LIST}overview/{query}").context
    return [panel["figure"] for panel in context["panels"]], context


def test_an_empty_overview_claims_no_rates(boss):
    assert figures(boss, "?days=x")[0] == ["0", "—", "—", "0", "—"]


def test_the_figures_cover_the_chosen_period(boss):
    row = conversation(turn={"first_token_ms": 100, "input_tokens": 1000, "rating": "up"})
    add_turn(row, first_token_ms=100, output_tokens=5, rating="up")
    add_turn(row, first_token_ms=9000, status="failed", rating="down")
    add_turn(row, status="interrupted", created_at=timezone.now() - timedelta(days=2))
    add_turn(row, status="stopped", input_tokens=7, created_at=timezone.now() - timedelta(days=20))
    week, context = figures(boss, "?days=7")
    assert week == ["4", "50.0%", "100 ms", "1,005", "66.7%"]
    assert "9.0 s" in context["panels"][2]["remark"]
    bars = [len(slot["bars"]) for slot in context["panels"][0]["chart"]["slots"]]
    assert bars == [0, 0, 0, 0, 1, 0, 1]
    assert figures(boss)[0] == ["5", "40.0%", "100 ms", "1,012", "66.7%"]


def test_ambiguous_names_are_ranked_and_approvals_left_out(boss):
    row = conversation()
    for query in "李四", "张三", "张三", "":
        ask(row, "answered", query=query)
    names = figures(boss)[1]["names"]
    assert [(name["name"], name["count"]) for name in names] == [("张三", 2), ("李四", 1)]


def test_a_project_without_time_zones_gets_every_page(boss, settings):
    settings.USE_TZ = False
    row = conversation()
    ask(row, kind="approval", expiresAt="2025-01-01T00:00:00Z")
    assert figures(boss)[0][0] == "2"
    assert row.title in boss.get(f"{LIST}?from=2025-01-01").text
    assert ">expired<" in boss.get(f"{LIST}{row.pk}/change/").text
