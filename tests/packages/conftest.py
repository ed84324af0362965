"""These run only with `--ds tests.packages.settings`."""

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.utils import translation

from agent import AdminTools, ModelTool
from tests.agent.admin.library import Desk

collect_ignore_glob = [] if apps.is_installed("tests.packages.store") else ["*"]

FIELDS = {
    "Client": "name city tags",
    "Invoice": "name client total fee",
    "Job": "name client hours",
    "Dish": "name price",
    "Employee": "name note salary extra",
    "Trip": "name home stops phone",
    "Contract": "name version",
    "Vehicle": "name wheels",
    "Truck": "name wheels load",
    "Place": "name",
    "Cafe": "name seats",
    "Ticket": "name state code opened points double spent",
    "Team": "name",
    "Booking": "name guests rooms days budget",
}


def model_tool(model, **options):
    fields = FIELDS[model.__name__].split()
    editable = [name for name in fields if name not in ("double", "version")]
    usual = {"search": ["name"], "fields": fields, "editable": editable}
    return ModelTool(model, can_add=True, can_delete=True, **usual | options)


class OpenAdminTools(AdminTools):
    def is_secret(self, field):
        return False


@pytest.fixture(autouse=True)
def english(settings):
    settings.LANGUAGE_CODE = "en"
    with translation.override("en"):
        yield


@pytest.fixture
def boss(db):
    return User.objects.create_superuser("boss")


@pytest.fixture(params=["ModelTool", "AdminTools"])
def desk(request, boss):
    if request.param == "AdminTools":
        from tests.packages.store.admin import site

        return Desk(boss, OpenAdminTools(site))
    models = apps.get_app_config("store").get_models()
    return Desk(boss, *(model_tool(model) for model in models if model.__name__ in FIELDS))
