import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from agent.events import DataTable, TableShown, Text
from conversations.rendering.answers import AnswerStream, render_answer
from conversations.rendering.tables import Downloads
from tests.conversations.rendering.stored import MARKDOWN, rendered, table, texts, with_class

ATTACK = '"><img src=x onerror=y>'
DOWNLOADS = Downloads("key", 7)


def cell(value, kind):
    return texts(rendered(table([[value]], [kind])).iter("td"))[0]


@given(
    st.lists(st.sampled_from([None, "张三😀", "\n\n", "```\n", "- a\n", "**b", "\r"]), max_size=9)
)
def test_a_streamed_answer_renders_as_the_stored_one_does(pieces):
    stream, content, tables, updates = AnswerStream(downloads=DOWNLOADS), "", [], []
    for piece in pieces:
        if piece is None:
            start = len(content) + 2
            tables.append(table([["a", start]], span=[start, start + len(MARKDOWN)]))
            event = TableShown(content=f"\n\n{MARKDOWN}\n", table=DataTable(**tables[-1]))
        else:
            event = Text(content=piece)
        content += event.content
        updates.append(stream.add(event))
    html = "".join(update["settled"] for update in [*updates, stream.finish()] if update)
    assert html == render_answer(content, tables, downloads=DOWNLOADS)
    assert html.count("<figure") == pieces.count(None)
    assert "own Markdown" not in html


@pytest.mark.parametrize(
    ("value", "kind", "shown"),
    [
        ("12345678901234567890.10", "number", "12345678901234567890.10"),
        (2**63 + 1, "number", "9223372036854775809"),
        (0.1, "number", "0.1"),
        (1e-7, "number", "0.0000001"),
        ("NaN", "number", "NaN"),
        ("hidden", "number", "hidden"),
        ("007", "text", "007"),
        (None, "number", "—"),
        (False, "boolean", "No"),
        ("2026-11-01", "month", "November 2026"),
        ("2026-11-03", "date", "11/03/2026"),
        ("2026-11-03T23:05:09-05:00", "datetime", "11/03/2026 23:05:09"),
    ],
)
def test_a_value_is_shown_exactly(value, kind, shown):
    assert cell(value, kind) == shown


def test_numbers_are_in_the_readers_format(settings):
    settings.USE_THOUSAND_SEPARATOR = True
    with translation.override("de"):
        assert cell("-1234567.50", "number") == "-1.234.567,50"


def test_a_columns_decimal_points_line_up():
    assert texts(rendered(table([[1], [2.25]], ["number"])).iter("td")) == ["1.00", "2.25"]


@pytest.mark.parametrize("chart", [None, "bar", "line"])
def test_every_text_stays_text(chart):
    rows = [[f"{ATTACK}{n}", f"{ATTACK}{m}", 1] for n in range(2) for m in range(2)]
    names = {"caption": ATTACK, "columns": [ATTACK] * 3, "query": ATTACK, "links": [f"/{ATTACK}"]}
    tree = rendered(table(rows, ["text", "text", "number"], chart=chart, **names), show_query=True)
    assert list(tree.iter("img")) == []


def test_only_safe_addresses_become_links():
    tree = rendered(table([["a", 1]] * 3, links=["/records/1/", "javascript:x", None]))
    assert [link.get("href") for link in tree.iter("a")] == ["/records/1/"]


@pytest.mark.parametrize(
    ("fields", "note", "links"),
    [
        ({}, "2 rows", 2),
        ({"total": 900, "query": "q"}, "Only the first 2 of 900 rows are shown.", 2),
        ({"total": 900}, "A download has only the first 2.", 2),
        ({"total": 100_001, "query": "q"}, "More than 100000 rows cannot be downloaded.", 0),
        ({"rows": [], "total": 0}, "No rows.", 0),
    ],
)
def test_the_footer_says_what_is_shown_and_what_can_be_downloaded(fields, note, links):
    tree = rendered(table([["a", 1], ["b", 2]]) | fields, downloads=DOWNLOADS)
    assert note in texts(with_class(tree, "result-notes"))[0]
    assert len(with_class(tree, "result-download")) == links


@pytest.mark.parametrize(("show_query", "shown"), [(True, ["SELECT 1"]), (False, [])])
def test_the_query_is_shown_only_on_request(show_query, shown):
    tree = rendered(table([["a", 1]], query="SELECT 1"), show_query=show_query)
    assert texts(tree.iter("pre")) == shown


def test_the_detail_of_a_caption_opens_and_stays_text():
    [fold] = rendered(table([[1]], details=["Step 1", ATTACK])).iter("details")
    assert (fold.get("open"), texts(fold.iter("li"))) == (None, ["Step 1", ATTACK])
