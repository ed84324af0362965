"""A list shows its admin's method, and not the annotation of the same name."""

import pytest
from django.db.models import F

from agent import AdminTools
from tests.agent.admin.library import Desk
from tests.testapp.admin import BookAdmin, site
from tests.testapp.admin_models import Book


@pytest.mark.parametrize("rest", ["WHERE title = 'Reeds'", "WHERE code LIKE 'R%' GROUP BY 1"])
def test_the_column_has_the_methods_value(boss, monkeypatch, rest):
    rows = Book.objects.annotate(code=F("title"))
    monkeypatch.setattr(BookAdmin, "get_queryset", lambda self, request: rows.all())
    monkeypatch.setattr(BookAdmin, "code", lambda self, row: row.code[:2], raising=False)
    monkeypatch.setattr(BookAdmin, "list_display", ["title", "code"])
    assert Desk(boss, AdminTools(site)).rows(f"SELECT code FROM book {rest}") == [["Re"]]
