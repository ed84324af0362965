"""Changes to rows that have other packages' fields, or Django's less usual ones."""

from datetime import date, timedelta
from decimal import Decimal

import pytest
from django import forms
from django.utils import translation
from djmoney.money import Money

from agent import ModelTool
from tests.agent.admin.library import Desk, fields
from tests.packages.conftest import model_tool
from tests.packages.store import models
from tests.packages.store.models import Client, Dish, Invoice, Ticket, Vehicle

needs_postgres = pytest.mark.skipif(not hasattr(models, "Booking"), reason="needs PostgreSQL")


@pytest.fixture
def ann(db):
    client = Client.objects.create(name="Ann")
    client.tags.add("vip", "new york")
    return client


@pytest.fixture
def invoice(ann):
    return Invoice.objects.create(name="A", client=ann, total=Money(500, "JPY"), fee_currency="USD")


@pytest.mark.parametrize(
    ("assignment", "amount", "currency"),
    [
        ("total = 600", "600.00", "JPY"),
        ("total = total * 1.1", "550.00", "JPY"),
        ("total = '12.5 eur'", "12.50", "EUR"),
        ("total = 'ＵＳＤ 1,200'", "1200.00", "USD"),
        ("total = 7, total_currency = 'USD'", "7.00", "USD"),
        ("total_currency = 'USD'", "500.00", "USD"),
    ],
)
def test_money_keeps_its_currency_unless_another_is_named(
    desk, invoice, assignment, amount, currency
):
    card = desk.card(f"UPDATE invoice SET {assignment}")
    assert fields(card) == [f"Total: 500.00 JPY → {amount} {currency}"]
    desk.approve()
    assert Invoice.objects.get().total == Money(amount, currency)


def test_an_empty_amount_keeps_its_currency_when_it_is_set(desk, invoice):
    desk.change("UPDATE invoice SET fee = 2")
    assert Invoice.objects.get().fee == Money(2, "USD")


def test_money_stays_as_it_is_when_another_field_changes(desk, invoice):
    desk.change("UPDATE invoice SET name = 'B'")
    stored = Invoice.objects.values_list("total", "total_currency", "fee", "fee_currency")
    assert stored.get() == (500, "JPY", None, "USD")


def test_copied_rows_keep_their_currency(desk, invoice):
    columns = "client, total, total_currency"
    desk.change(f"INSERT INTO invoice (name, {columns}) SELECT 'B', {columns} FROM invoice")
    assert Invoice.objects.get(name="B").total == Money(500, "JPY")


def test_amounts_are_not_copied_into_the_default_currency(desk, invoice):
    sql = "INSERT INTO invoice (name, client, total) SELECT 'B', client, total FROM invoice"
    assert "Copy total_currency" in desk.refusal(sql)


def test_new_money_has_the_default_currency(desk, ann):
    desk.change("INSERT INTO invoice (name, client, total) VALUES ('A', 'Ann', 5)")
    assert Invoice.objects.get().total == Money(5, "EUR")


@pytest.mark.parametrize("value", ["'5 GBP'", "'$5'", "(5, 'GBP')", "1.234"])
def test_money_that_cannot_be_stored_as_written_is_refused(desk, invoice, value):
    assert "total" in desk.refusal(f"UPDATE invoice SET total = {value}")


@pytest.mark.parametrize(
    ("value", "tags"),
    [
        ("tags + 'old friend'", ["new york", "old friend", "vip"]),
        ("tags - 'VIP'", ["new york"]),
        ("tags + 'a，b' - 'new york'", ["a", "b", "vip"]),
        ("'late payer'", ["late payer"]),
        ("('a, b', 'VIP')", ["a, b", "vip"]),
        ("NULL", []),
    ],
)
def test_tags_are_added_removed_and_replaced(desk, ann, value, tags):
    card = desk.card(f"UPDATE client SET tags = {value}")
    assert fields(card) == [f"Tags: new york, vip → {', '.join(tags) or '—'}"]
    desk.approve()
    assert sorted(ann.tags.names()) == tags


def test_tags_stay_when_another_field_changes(desk, ann):
    desk.change("UPDATE client SET city = 'Oslo'")
    assert sorted(ann.tags.names()) == ["new york", "vip"]


def test_a_tag_that_the_form_would_garble_is_refused(desk, ann):
    assert "cannot take" in desk.refusal("""UPDATE client SET tags = tags + ('a"b"c', 'd')""")


def test_a_tag_added_after_the_card_is_not_lost(desk, ann):
    desk.card("UPDATE client SET tags = tags + 'a'")
    ann.tags.add("late")
    desk.approve()
    assert "late" in ann.tags.names()


def test_a_new_row_takes_tags(desk):
    desk.change("INSERT INTO client (name, tags) VALUES ('Bob', ('a', 'b c'))")
    assert sorted(Client.objects.get().tags.names()) == ["a", "b c"]


def test_a_translated_field_is_written_in_the_users_language(desk):
    Dish.objects.create(name_en="Soup", name_de="Suppe")
    with translation.override("de"):
        [change] = desk.card("UPDATE dish SET name = 'Brühe'").effect.rows[0].fields
        desk.approve()
    assert (change.old, change.new) == ("Suppe", "Brühe")
    assert Dish.objects.values_list("name_en", "name_de").get() == ("Soup", "Brühe")


def test_a_fallback_is_not_stored_as_a_translation(boss):
    Dish.objects.create(name_en="Soup")
    form = forms.modelform_factory(Dish, fields=["name", "price"])
    with translation.override("de"):
        Desk(boss, model_tool(Dish, form=form)).change("UPDATE dish SET price = 2")
    assert Dish.objects.values_list("name_en", "name_de").get() == ("Soup", None)


@pytest.mark.parametrize("desk", ["AdminTools"], indirect=True)
def test_a_form_that_opens_in_another_language_is_not_used(desk):
    page = models.Page.objects.language("en").create(title="Home")
    page.create_translation("de", title="Start")
    with translation.override("de"):
        assert "another language" in desk.refusal("UPDATE page SET title = 'Anfang'")


def test_an_encrypted_field_is_on_the_card_only_if_it_changes(desk):
    models.Employee.objects.create(name="Eve", note="calm", salary=10)
    assert fields(desk.card("UPDATE employee SET salary = 20")) == ["Salary: 10 → 20"]
    desk.approve()
    assert models.Employee.objects.values_list("note", "salary").get() == ("calm", 20)


@pytest.mark.parametrize(
    ("assignment", "stops"),
    [("name = 'B'", "FR"), ("stops = stops + 'Japan'", "FR,JP"), ("stops = 'Peru, CL'", "CL,PE")],
)
def test_several_choices_in_one_column_are_kept_or_written(desk, assignment, stops):
    models.Trip.objects.create(name="A", stops=["FR"])
    desk.change(f"UPDATE trip SET {assignment}")
    assert sorted(map(str, models.Trip.objects.get().stops)) == stops.split(",")


def test_a_versioned_row_is_added_and_changed(desk):
    desk.change("INSERT INTO contract (name) VALUES ('A')")
    desk.change("UPDATE contract SET name = 'B'")
    assert models.Contract.objects.values_list("name", "version").get() == ("B", 2)


@pytest.mark.filterwarnings("ignore:.*log_(deletion|action)")  # ConcurrentModelAdmin's
def test_a_versioned_row_is_deleted(desk):
    models.Contract.objects.create(name="A")
    desk.change("DELETE FROM contract")
    assert not models.Contract.objects.exists()


@pytest.fixture
def vehicles(db):
    models.Truck.objects.create(name="Big", load=9)
    models.Bike.objects.create(name="Small", gears=7)


def test_polymorphic_rows_are_changed_through_their_parent(desk, vehicles):
    desk.change("UPDATE vehicle SET wheels = 3")
    truck, bike = Vehicle.objects.order_by("name")
    assert (truck.wheels, truck.load, bike.wheels, bike.gears) == (3, 9, 3, 7)


def test_polymorphic_rows_are_deleted_through_their_parent(desk, vehicles):
    desk.change("DELETE FROM vehicle")
    assert not Vehicle.objects.exists()


@pytest.mark.parametrize("desk", ["AdminTools"], indirect=True)
def test_an_add_page_that_first_asks_for_a_type_is_refused_before_a_card(desk):
    assert "that type's table" in desk.refusal("INSERT INTO vehicle (name) VALUES ('A')")


def test_a_polymorphic_child_is_added_changed_and_deleted(desk):
    desk.change("INSERT INTO truck (name, load) VALUES ('Big', 1)")
    desk.change("UPDATE truck SET load = 2, wheels = 6")
    assert Vehicle.objects.get().load == 2
    desk.change("DELETE FROM truck")
    assert not Vehicle.objects.exists()


def test_an_inheriting_row_is_added_changed_and_deleted(desk):
    desk.change("INSERT INTO cafe (name, seats) VALUES ('Blue', 4)")
    desk.change("UPDATE cafe SET name = 'Red', seats = seats + 1 WHERE name = 'Blue'")
    assert models.Cafe.objects.values_list("name", "seats").get() == ("Red", 5)
    desk.change("DELETE FROM cafe")
    assert not models.Place.objects.exists()


def test_deleting_a_parent_row_shows_its_child(desk):
    models.Cafe.objects.create(name="Blue")
    assert desk.card("DELETE FROM place").effect.also_deleted == ["1 cafe (Blue)"]
    assert desk.approve().status == "done"
    assert not models.Place.objects.exists()


def test_a_soft_delete_reports_the_rows_that_it_leaves(desk, ann):
    models.Job.objects.create(name="Roof", client=ann, hours=1).steps.create(name="Tiles")
    assert desk.change("DELETE FROM job")["not_deleted"] == ["1 step"]
    assert models.Job.deleted_objects.count() == 1


def test_fields_that_an_insert_leaves_out_get_the_databases_defaults(desk):
    desk.change("INSERT INTO ticket (name) VALUES ('A')")
    stored = Ticket.objects.values_list("state", "code", "points", "double")
    assert stored.get() == ("open", "new", 3, 6)


def test_a_generated_field_follows_its_source(desk):
    Ticket.objects.create(name="A")
    desk.change("UPDATE ticket SET points = double + 1")
    assert Ticket.objects.get().double == 14


def test_a_generated_field_cannot_be_set(desk):
    Ticket.objects.create(name="A")
    assert "double of ticket cannot be set" in desk.refusal("UPDATE ticket SET double = 1")


@pytest.mark.parametrize("value", ["INTERVAL '90 minutes'", "'1:30:00'", "spent * 1.5"])
def test_a_duration_is_written(desk, value):
    Ticket.objects.create(name="A", spent=timedelta(hours=1))
    desk.change(f"UPDATE ticket SET spent = {value}")
    assert Ticket.objects.get().spent == timedelta(minutes=90)


def test_a_table_with_a_composite_key_is_not_written(boss):
    names = ["portions"]
    desk = Desk(boss, ModelTool(models.Serving, search=[], fields=names, editable=names))
    assert "composite primary key" in desk.refusal("UPDATE serving SET portions = 1")


def test_rows_with_a_composite_key_go_with_their_owner(desk):
    Dish.objects.create(name="Soup").servings.create(day=date(2026, 1, 1), portions=1)
    assert desk.card("DELETE FROM dish").effect.also_deleted == ["1 serving"]
    desk.approve()
    assert not models.Serving.objects.exists()


@pytest.mark.skipif(not hasattr(models, "Team"), reason="needs Django 6.1")
def test_a_delete_shows_what_the_database_resets(desk):
    models.Player.objects.create(name="Kim", team=models.Team.objects.create(name="Red"))
    assert desk.card("DELETE FROM team").details[0].value == "team of 1 player"


@needs_postgres
@pytest.mark.parametrize(
    ("name", "value", "stored"),
    [
        ("guests", "ARRAY['a, b', 'c']", ["a, b", "c"]),
        ("guests", """'{a,"b, c"}'""", ["a", "b, c"]),
        ("guests", """'["a", "b"]'""", ["a", "b"]),
        ("guests", "guests || 'c'", ["x, y", "c"]),
        ("guests", "array_remove(guests, 'x, y')", []),
        ("guests", "'{}'", []),
        ("rooms", "array_append(rooms, 3)", [1, 3]),
        ("rooms", "'{4,5}'::int[]", [4, 5]),
    ],
)
def test_an_array_is_written(desk, name, value, stored):
    models.Booking.objects.create(name="A", guests=["x, y"], rooms=[1])
    desk.change(f"UPDATE booking SET {name} = {value}")
    assert getattr(models.Booking.objects.get(), name) == stored


@needs_postgres
@pytest.mark.parametrize(
    "value",
    [
        "'[2026-01-01,2026-01-05)'",
        "'[2026-01-01, 2026-01-04]'::daterange",
        "daterange('2025-12-31', '2026-01-04', '(]')",
    ],
)
def test_a_range_is_written(desk, value):
    desk.change(f"INSERT INTO booking (name, days) VALUES ('A', {value})")
    days = models.Booking.objects.get().days
    assert (days.lower, days.upper) == (date(2026, 1, 1), date(2026, 1, 5))


@needs_postgres
@pytest.mark.parametrize("assignment", ["budget = '[1,2]'", "days = '2026-01-01'", "rooms = 'a'"])
def test_a_list_or_range_that_cannot_be_stored_as_written_is_refused(desk, assignment):
    models.Booking.objects.create(name="A")
    assert desk.refusal(f"UPDATE booking SET {assignment}").startswith(assignment.split()[0])


@needs_postgres
def test_arrays_and_ranges_stay_when_another_field_changes(desk):
    models.Booking.objects.create(name="A", guests=["x, y"], budget=(Decimal(1), Decimal(2)))
    before = models.Booking.objects.values_list("guests", "budget", "days").get()
    desk.change("UPDATE booking SET name = 'B'")
    assert models.Booking.objects.values_list("guests", "budget", "days").get() == before
