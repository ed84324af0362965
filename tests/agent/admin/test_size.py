"""What tables and their writes cost in the first request."""

import json
from types import ModuleType

import pytest
from django.contrib import admin
from django.db import models
from django.test.utils import isolate_apps
from django.urls import path

from agent import AdminTools
from agent.runtime.prompt import system_prompt
from tests.agent.admin.library import Desk
from tests.agent.query.shop import FIELDS, table
from tests.testapp.admin import site
from tests.testapp.shop_models import Customer, Line, Order, Product, Region


def first_request(desk):
    """The system prompt and the tools, as an OpenAI-compatible provider is sent them."""
    access = desk.access()
    tools = [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.definition.description,
                "parameters": tool.definition.parameters_json_schema,
            },
        }
        for tool in access.toolkit.tools
    ]
    messages = [
        {"role": "system", "content": system_prompt(access.toolkit, access.user_line, None)}
    ]
    return json.dumps({"messages": messages, "tools": tools}, ensure_ascii=False).encode()


@pytest.fixture
def large_site(settings):
    large, previous = admin.AdminSite(name="large"), "self"
    with isolate_apps("tests.testapp"):
        for number in range(100):
            fields = {f"detail_{n}": models.CharField(max_length=9) for n in range(10)}
            fields["parent"] = models.ForeignKey(previous, models.CASCADE)
            fields["__module__"] = "tests.testapp.models"
            previous = type(f"WarehouseRecord{number}", (models.Model,), fields)
            large.register(previous, search_fields=["detail_0"])
        settings.ROOT_URLCONF = urls = ModuleType("large_urls")
        urls.urlpatterns = [path("large/", large.urls)]
        yield large


def test_a_shop_with_five_tables_and_their_writes_fits_7_kb(boss):
    shop = [
        table(model, editable=FIELDS[model], can_add=True, can_delete=True)
        for model in (Region, Customer, Product, Order, Line)
    ]
    assert len(first_request(Desk(boss, *shop))) <= 7000


def test_a_hundred_models_fit_16_kb(boss, large_site):
    assert len(first_request(Desk(boss, AdminTools(large_site)))) < 16_000


def test_a_table_is_one_call_away(boss):
    reply = Desk(boss, AdminTools(site)).call("describe", tables=["genre", "nothing"])
    assert "INSERT, UPDATE (name)" in reply.steps[0].tool_output


def test_a_small_admins_columns_are_in_the_first_request(boss):
    assert b"genre(id, name)" in first_request(Desk(boss, AdminTools(site, only=["testapp.Genre"])))


def test_the_request_stays_the_same_from_turn_to_turn(boss):
    desk = Desk(boss, AdminTools(site, only=["testapp.Book", "testapp.Writer"]))
    before = first_request(desk)
    desk.change("INSERT INTO book (title, writer, state, price) VALUES ('A', 'Ann', 'p', 1)")
    assert first_request(desk) == before
