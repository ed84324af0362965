"""What a card may hold."""

from agent import AdminTools
from agent.tools.showing import MAX_CELL_LENGTH
from tests.agent.admin.library import Desk, book
from tests.testapp.admin import site
from tests.testapp.admin_models import Book


def test_a_card_cuts_long_values_and_the_change_does_not(boss):
    Book.objects.update(blurb="x" * 50_000)
    desk = Desk(boss, AdminTools(site))
    card = desk.card("UPDATE book SET blurb = upper(blurb) WHERE title = 'Tides'")
    [field] = card.effect.rows[0].fields
    assert [field.old, field.new] == [letter * (MAX_CELL_LENGTH - 1) + "…" for letter in "xX"]
    desk.approve()
    assert book().blurb == "X" * 50_000
