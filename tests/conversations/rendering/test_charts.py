import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from tests.conversations.rendering.stored import rendered, table, texts, with_class

BY_DATE = ("date", "number")
MONTHS = [["2026-01-01", 1], ["2026-02-01", 2], ["2026-04-01", 4]]
VALUES = {
    "text": st.sampled_from(["", "张三", "很长的名字" * 9]),
    "number": st.one_of(st.integers(), st.floats(), st.decimals().map(str), st.booleans()),
    "duration": st.timedeltas().map(str),
    "month": st.dates().map(str),
    "date": st.dates().map(str),
    "datetime": st.datetimes().map(str),
}


def numbers(nodes, attribute):
    return [float(node.get(attribute).removesuffix("%")) for node in nodes]


def legends(tree):
    return [texts(legend) for legend in with_class(tree, "plot-legend")]


def test_bars_are_in_proportion_and_a_negative_one_ends_at_zero():
    bars = with_class(rendered(table([["a", "30.0"], ["b", -10]], chart="bar")), "plot-bar")
    assert numbers(bars, "width") == [75, 25]
    assert numbers(bars, "x") == [25, 0]


def test_lengths_of_time_are_drawn_in_a_unit_that_the_title_names():
    rows = [["a", "1 day, 6:00:00"], ["b", "1:30:00"], ["c", None]]
    with translation.override("en"):
        tree = rendered(table(rows, ("text", "duration"), chart="bar"))
    assert texts(with_class(tree, "plot-reading")) == ["30", "1.5", "—"]
    assert "B (hours)" in "".join(tree.itertext())


def test_namesakes_keep_a_bar_each_and_an_empty_value_has_none():
    tree = rendered(table([["张三", 1], ["张三", 2], ["李四", None]], chart="bar"))
    assert texts(with_class(tree, "plot-reading")) == ["1", "2", "—"]
    assert len(with_class(tree, "plot-bar")) == 2


@pytest.mark.parametrize("rows", [MONTHS, MONTHS[::-1]], ids=["oldest first", "newest first"])
def test_a_missing_month_leaves_a_gap(rows):
    tree = rendered(table(rows, BY_DATE, chart="line"))
    assert numbers(tree.iter("circle"), "cx") == [12.5, 37.5, 87.5]
    assert [path.get("d") for path in with_class(tree, "plot-gap")] == ["M37.50 50.00L87.50 0.00"]


def test_every_other_month_is_not_drawn_as_every_month():
    tree = rendered(table(MONTHS[1:], ("month", "number"), chart="line"))
    assert len(with_class(tree, "plot-gap")) == 1


def test_a_chart_has_both_axes_and_its_table():
    tree = rendered(table(MONTHS, BY_DATE, chart="line"))
    assert texts(tree.iter("text")) == [*"01234", "2026-01", "2026-02", "2026-04"]
    assert texts(tree.iter("td"))[1::2] == ["1", "2", "4"]


def test_months_that_are_ranked_by_value_keep_their_rank():
    tree = rendered(table([MONTHS[1], MONTHS[2], MONTHS[0]], BY_DATE, chart="bar"))
    assert texts(with_class(tree, "plot-reading")) == ["2", "4", "1"]


def test_a_row_with_no_date_is_said_to_be_missing():
    tree = rendered(table([*MONTHS, [None, 9]], BY_DATE, chart="line"))
    assert texts(with_class(tree, "plot-note")) == ["Rows with no “A” are only in the table."]


def test_a_second_grouping_gives_a_line_for_each_group():
    rows = [[peak, month, value] for peak in ("剑峰", "丹峰") for month, value in MONTHS]
    tree = rendered(table(rows, ["text", *BY_DATE], chart="line"))
    assert legends(tree) == [["C", "剑峰", "丹峰"]]


def test_columns_of_very_different_sizes_get_a_chart_each():
    rows = [["a", 2, 3, 5000], ["b", 1, 1, 9000]]
    tree = rendered(table(rows, ["text", *["number"] * 3], chart="bar"))
    assert legends(tree) == [["B", "C"], ["D"]]


def test_a_year_and_a_month_are_labels_and_not_values():
    rows = [[2025, 12, 5], [2026, 1, 6], [2026, 2, 7]]
    tree = rendered(table(rows, ["number"] * 3, chart="bar"))
    assert texts(with_class(tree, "plot-name")) == ["2025 · 12", "2026 · 1", "2026 · 2"]


def test_positions_do_not_follow_the_readers_number_format():
    with translation.override("de"):
        tree = rendered(table(MONTHS, BY_DATE, chart="bar"))
    assert [value for node in tree.iter() for value in node.attrib.values() if "," in value] == []


@pytest.mark.parametrize(
    ("rows", "kinds"), [([["a"], ["b"]], ["text"]), ([["a", None]], ["text", "number"])]
)
def test_rows_with_no_numbers_are_a_table_that_says_so(rows, kinds):
    tree = rendered(table(rows, kinds, chart="bar"))
    assert "cannot be drawn" in texts(with_class(tree, "result-notes"))[0]


@given(st.data(), st.lists(st.sampled_from(list(VALUES)), max_size=3), st.booleans())
def test_any_rows_give_a_table_and_marks_within_the_plot(data, kinds, is_line):
    kinds = [*kinds, "number"]
    row = st.tuples(*(st.none() | VALUES[kind] for kind in kinds)).map(list)
    rows = data.draw(st.lists(row, min_size=1, max_size=5))
    tree = rendered(table(rows, kinds, chart="line" if is_line else "bar"))
    assert len(list(tree.iter("td"))) == len(rows) * len(kinds)
    places = [*numbers(with_class(tree, "plot-bar"), "x"), *numbers(tree.iter("circle"), "cy")]
    assert all(-1 <= place <= 101 for place in places)
