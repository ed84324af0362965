"""Undoing changes to other packages' fields, and Django's less usual ones."""

from datetime import timedelta

import pytest
from django.db.models import QuerySet
from django.utils import translation
from djmoney.money import Money

from tests.packages.store import models
from tests.packages.store.models import Client, Dish, Invoice, Page


def undo(desk):
    asked = desk.chat.undo()
    assert asked.question, asked.text
    done = desk.chat.approve()
    assert done.write, done.text


def stored(model):
    return list(QuerySet(model).values())


@pytest.mark.parametrize(
    "assignment", ["total = 6", "total = '12.5 eur'", "total_currency = 'USD'", "fee = 3"]
)
def test_money(desk, assignment):
    ann = Client.objects.create(name="Ann")
    Invoice.objects.create(name="A", client=ann, total=Money(500, "JPY"), fee_currency="USD")
    before = stored(Invoice)
    desk.change(f"UPDATE invoice SET {assignment}")
    undo(desk)
    assert stored(Invoice) == before


@pytest.mark.parametrize("tags", [[], ["new york"], ["a, b", "vip"]])
def test_tags(desk, tags):
    ann = Client.objects.create(name="Ann")
    ann.tags.add(*tags)
    desk.change("UPDATE client SET tags = ('other')")
    undo(desk)
    assert sorted(ann.tags.names()) == tags


@pytest.mark.parametrize("german", ["Suppe", None])
def test_a_translation_from_another_language(desk, german):
    Dish.objects.create(name_en="Soup", name_de=german)
    with translation.override("de"):
        desk.change("UPDATE dish SET name = 'Brühe'")
    undo(desk)
    assert Dish.objects.values_list("name_en", "name_de").get() == ("Soup", german)


@pytest.mark.parametrize("desk", ["AdminTools"], indirect=True)
def test_a_translation_in_a_table_of_its_own(desk):
    Page.objects.language("en").create(title="Home")
    desk.change("UPDATE page SET title = 'Start'")
    undo(desk)
    assert Page.objects.values_list("translations__title", flat=True).get() == "Home"


@pytest.mark.parametrize(
    ("model", "values", "assignment"),
    [
        ("Employee", {"salary": 10}, "salary = 20, note = 'calm'"),
        ("Trip", {"stops": ["FR"], "phone": "+12025550123"}, "stops = 'Peru', phone = NULL"),
        ("Trip", {}, "home = 'Peru', stops = 'Peru, CL', phone = '+12025550123'"),
        ("Ticket", {"spent": timedelta(hours=1)}, "points = 9, spent = NULL"),
        ("Truck", {"load": 1}, "load = 2, wheels = 6"),
        (
            "Booking",
            {"rooms": [1], "budget": (1, 2)},
            "rooms = ARRAY[2], guests = 'a', budget = NULL",
        ),
    ],
)
def test_other_kinds(desk, model, values, assignment):
    if not hasattr(models, model):
        pytest.skip("needs PostgreSQL")
    model = getattr(models, model)
    model.objects.create(name="A", **values)
    before = stored(model)
    desk.change(f"UPDATE {model.__name__.lower()} SET {assignment}")
    undo(desk)
    assert stored(model) == before


def test_a_versioned_row(desk):
    models.Contract.objects.create(name="A")
    desk.change("UPDATE contract SET name = 'B'")
    undo(desk)
    assert models.Contract.objects.get().name == "A"


@pytest.mark.parametrize(
    "model_and_values",
    [
        "Client (name, tags) VALUES ('A', ('a', 'b'))",
        "Ticket (name) VALUES ('A')",
        "Cafe (name) VALUES ('A')",
    ],
)
def test_a_new_row_is_deleted(desk, model_and_values):
    desk.change(f"INSERT INTO {model_and_values}")
    undo(desk)
    assert not getattr(models, model_and_values.split()[0]).objects.exists()
