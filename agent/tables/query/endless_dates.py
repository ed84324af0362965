"""PostgreSQL's dates `infinity` and `-infinity`, at which psycopg 3 would fail the whole result."""

from datetime import UTC, date, datetime
from functools import cache
from typing import Any

from django.conf import settings

# In any time zone, these are still dates that Python can hold.
ENDS = {b"infinity": (9999, 12, 31), b"-infinity": (1, 1, 2)}


class _Endless:
    year: Any

    def isoformat(self, *args: Any, **kwargs: Any) -> str:
        return "infinity" if self.year > 1 else "-infinity"


class _EndlessDate(_Endless, date):
    pass


class _EndlessTime(_Endless, datetime):
    pass


def read_endless_dates(execute: Any, sql: str, params: Any, many: bool, context: Any) -> Any:
    """An execute wrapper. They come as the last and the first date, and are written by name."""
    if adapters := getattr(context["cursor"].cursor, "adapters", None):
        for name in ("date", "timestamp", "timestamptz"):
            usual = adapters.get_loader(adapters.types[name].oid, 0)
            adapters.register_loader(name, _loader(usual, name))
    return execute(sql, params, many, context)


@cache
def _loader(usual: Any, name: str) -> Any:
    from psycopg.adapt import Loader

    class EndlessLoader(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            if not (day := ENDS.get(bytes(data))):
                return self._usual.load(data)
            if name == "date":
                return _EndlessDate(*day)
            return _EndlessTime(*day, tzinfo=UTC if settings.USE_TZ and "tz" in name else None)

    return usual if usual.__name__ == EndlessLoader.__name__ else EndlessLoader
