"""A listed field, perhaps across relations."""

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db.models import Model

from agent.tables.field_kinds import kind_of


class Column:
    """The field at the end of a `__` path, and the models of the relations on the way."""

    def __init__(self, model: type[Model], path: str) -> None:
        """Raises FieldDoesNotExist, naming the step of `path` that is wrong."""
        self.relations: dict[str, type[Model]] = {}
        names = path.split("__")
        current: Any = model
        for depth, name in enumerate(names, 1):
            if current is None:
                raise FieldDoesNotExist(f"'{names[depth - 2]}' is not a relation")
            self.field = current._meta.get_field(name)
            if self.field.name != name:
                raise FieldDoesNotExist(f"write '{self.field.name}' rather than '{name}'")
            current = self.field.related_model
            if current:
                self.relations["__".join(names[:depth])] = current
            elif not self.field.concrete:
                raise FieldDoesNotExist(f"'{name}' has no column that a query could read")

    @property
    def is_text(self) -> bool:
        """Whether a name can be matched against it."""
        return not self.field.is_relation and kind_of(self.field) == "text"
