"""Clients and their parcels, as tables."""

from datetime import UTC, datetime

from agent import ModelTool
from agent.questions import Paused
from tests.agent.query.shop import Shop
from tests.testapp.indexed_models import Client, Parcel

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
FIELDS = {
    Client: ["name", "surname", "email", "username", "town"],
    Parcel: ["code", "client", "sent", "weight"],
}


def table(model, *search):
    return ModelTool(
        model,
        search=search,
        fields=FIELDS[model],
        view_permission=False,
        queryset=lambda user: model.objects.filter(hidden=False),
    )


def depot(clients=("name", "surname", "email"), parcels=("code",)):
    return Shop(table(Client, *clients), table(Parcel, *parcels))


def parcel(code, **values):
    return Parcel.objects.create(code=code, sent=NEW_YEAR, **values)


def found(shop, name, text):
    """The id that `find` gives, or the set of ids on its cards."""
    try:
        return int(shop.call(f"find_{name}", query=text)["id"])
    except Paused as paused:
        return {int(card.id) for card in paused.pause.cards.candidates}
