"""A ModelTool's running total or rank has the value that its queryset gives."""

import pytest
from django.db.models import Sum, Window
from pydantic_ai import ToolFailed

from agent.tables import computed
from tests.agent.query.shop import Shop, table
from tests.testapp.shop_models import Line


@pytest.fixture
def running(shop):
    Line.objects.filter(pk=1).update(hidden=True)
    Line.objects.filter(pk=4).update(name="Fourth")
    rows = Line.objects.filter(hidden=False).annotate(so_far=Window(Sum("quantity"), order_by="id"))
    return Shop(table(Line, fields=["name", "quantity", "so_far"], queryset=lambda user: rows))


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT so_far FROM line WHERE id = 4", [[6]]),
        ("SELECT quantity FROM line WHERE so_far = 4", [[1]]),
        ("SELECT max(so_far) FROM line WHERE quantity < 9", [[6]]),
    ],
)
def test_it_counts_the_other_rows(running, sql, rows):
    assert running.rows(sql) == rows


def test_a_row_that_is_found_by_name_has_it(running):
    assert running.call("find_line", query="Fourth")["so_far"] == 6


def test_in_a_large_table_it_is_refused_in_a_condition_by_its_name(running, monkeypatch):
    monkeypatch.setattr(computed, "MAX_ROWS", 3)
    with pytest.raises(ToolFailed, match="so_far is worked out row by row"):
        running.rows("SELECT quantity FROM line WHERE so_far = 4")
