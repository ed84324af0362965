"""`run_action` fills in the admin's action form, and runs the actions of a row's page."""

import django
import pytest
from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import ActionForm
from django.utils import timezone

from agent import AdminTools
from tests.agent.admin.library import Desk, book
from tests.testapp.admin import BookAdmin, site
from tests.testapp.admin_models import Book, Genre


class OfferForm(ActionForm):
    amount = forms.IntegerField(min_value=1)
    unit = forms.ChoiceField(choices={"p": "Percent", "e": "Euros"}, initial="p")
    genre = forms.ModelChoiceField(Genre.objects.all(), required=False)
    until = forms.SplitDateTimeField(initial=timezone.now, label="Valid until")
    notify = forms.BooleanField(required=False, initial=True)


@pytest.fixture
def posted(monkeypatch):
    seen = []

    def offer(self, request, queryset):
        seen.append({name: request.POST[name] for name in request.POST})

    monkeypatch.setattr(BookAdmin, "action_form", OfferForm)
    monkeypatch.setattr(BookAdmin, "actions", [offer])
    return seen


@pytest.fixture
def desk(boss):
    return Desk(boss, AdminTools(site, only=[Book]))


def offer(desk, **inputs):
    return desk.call("run_action", table="book", action="offer", where="true", inputs=inputs)


def test_the_model_is_told_the_fields(desk, posted):
    told = "inputs: amount number required, unit [Percent|Euros], genre -> a name, until"
    assert told in desk.tools()["run_action"]


def test_the_action_gets_its_inputs(desk, posted):
    offer(desk, amount="４０", unit="euros", genre="prose", until="2026-05-01 18:00", notify=False)
    desk.approve()
    genre = str(Genre.objects.get(name="Prose").pk)
    wanted = {
        "amount": "40",
        "unit": "e",
        "genre": genre,
        "until_0": "2026-05-01",
        "until_1": "18:00:00",
    }
    assert {name: posted[0].get(name) for name in [*wanted, "notify"]} == wanted | {"notify": None}


def test_the_card_shows_every_input(desk, posted):
    card = offer(desk, amount=40, until="2026-05-01 18:00").question
    assert {detail.title: detail.value for detail in card.details} == {
        "Amount": "40",
        "Unit": "Percent",
        "Genre": "—",
        "Valid until": "May 1, 2026, 6 p.m.",
        "Notify": "Yes",
    }


def test_those_left_out_keep_the_initial_values_that_the_card_showed(desk, posted, monkeypatch):
    until = OfferForm.base_fields["until"]
    monkeypatch.setattr(until, "initial", book().released)
    offer(desk, amount=40)
    monkeypatch.setattr(until, "initial", timezone.now)
    desk.approve()
    assert [posted[0][name] for name in ("unit", "notify", "until_0")] == ["p", "on", "2026-03-01"]


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({}, "amount: This field is required."),
        ({"amount": 0}, "greater than or equal to 1"),
        ({"amount": "lots"}, "amount needs a number"),
        ({"amount": {"a": 1}}, "takes a text, a number or a list"),
        ({"amount": 1, "unit": "Yen"}, "It is one of: Percent, Euros."),
        ({"amount": 1, "select_across": 1}, "These can: amount, unit, genre, until, notify."),
    ],
)
def test_a_wrong_input_is_refused_before_any_card(desk, posted, inputs, said):
    assert said in offer(desk, **inputs).steps[0].tool_output


def test_inputs_for_an_admin_that_has_none_are_refused(desk):
    reply = desk.call("run_action", table="book", action="withdraw", where="true", inputs={"a": 1})
    assert "take no inputs" in reply.steps[0].tool_output


@pytest.mark.parametrize("field", [forms.FileField(), forms.CharField(widget=forms.PasswordInput)])
def test_an_action_that_needs_a_file_or_a_password_is_handed_over(desk, posted, monkeypatch, field):
    monkeypatch.setattr(BookAdmin, "action_form", type("Form", (ActionForm,), {"proof": field}))
    assert "has a page of its own" in offer(desk).steps[0].tool_output


@pytest.mark.skipif(django.VERSION < (6, 1), reason="A row's page has actions since Django 6.1")
class TestOnARowsPage:
    @pytest.fixture(autouse=True)
    def shelve(self, monkeypatch):
        @admin.action(location=admin.ActionLocation.CHANGE_FORM)
        def shelve(self, request, queryset):
            queryset.update(shelf=request.POST["CHANGE_FORM-shelf"])

        form = type("Form", (ActionForm,), {"shelf": forms.IntegerField()})
        monkeypatch.setattr(BookAdmin, "actions", [shelve])
        monkeypatch.setattr(BookAdmin, "action_form", form)

    def run(self, desk, where):
        return desk.call(
            "run_action", table="book", action="shelve", where=where, inputs={"shelf": 7}
        )

    def test_it_runs_on_one_row(self, desk):
        self.run(desk, "title = 'Reeds'")
        assert desk.approve().status == "done"
        assert Book.objects.get(shelf=7).title == "Reeds"

    def test_it_is_refused_for_several(self, desk):
        assert "one row at a time" in self.run(desk, "true").steps[0].tool_output
