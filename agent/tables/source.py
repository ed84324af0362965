"""What gives an assistant its tables."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from agent.tables.secrets import Secrets, is_secret_field
from agent.tables.table import Table
from agent.tables.tables import Entry, Tables


class TableSource(ABC):
    """Something in `Assistant(tools=…)` that stands for models, such as a ModelTool."""

    # Whether it gives way to another source that is listed for the same model.
    is_fallback = False

    def is_secret(self, field: Any) -> bool:
        """Whether a model's field is kept from the assistant."""
        return is_secret_field(field)

    @abstractmethod
    def get_models(self) -> list[type[Model]]:
        """The models that it has tables for. A relation to one shows only rows of that table."""

    @abstractmethod
    def get_tables(self, request: HttpRequest) -> Mapping[object, Table | Entry]:
        """The tables that this request may read, each under the object that declared it."""

    def get_history(self, request: HttpRequest, tables: Tables, secrets: Secrets) -> Entry | None:
        """A table of who changed the rows of an agent's `tables`, if this source has a log."""
        return None


def secrets_of(sources: Collection[TableSource]) -> Secrets:
    """One policy for all tables. A source that departs from the default decides for that field."""

    def is_secret(field: Any) -> bool:
        usual = is_secret_field(field)
        return usual != any(bool(source.is_secret(field)) != usual for source in sources)

    return Secrets(is_secret)
