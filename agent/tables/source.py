"""What gives an assistant its tables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from django.db.models import Model
from django.http import HttpRequest

from agent.tables.table import Table
from agent.tables.tables import Entry


class TableSource(ABC):
    """Something in `Assistant(tools=…)` that stands for models, such as a ModelTool."""

    # Whether it gives way to another source that is listed for the same model.
    is_fallback = False

    @abstractmethod
    def get_models(self) -> list[type[Model]]:
        """The models that it has tables for. A relation to one shows only rows of that table."""

    @abstractmethod
    def get_tables(self, request: HttpRequest) -> Mapping[object, Table | Entry]:
        """The tables that this request may read, each under the object that declared it."""
