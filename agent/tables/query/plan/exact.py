"""A database's value as Python should hold it."""

from datetime import timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from agent.tables.query.plan.terms import Term

WIDE = Context(prec=100, rounding=ROUND_HALF_UP)


def exact_value(term: Term, value: Any) -> Any:
    """A decimal on its places, a duration, or else the value as it came."""
    if value is None or term.kind not in ("number", "duration"):
        return bool(value) if term.kind == "boolean" and value is not None else value
    if term.kind == "duration":
        return timedelta(seconds=float(value))
    if term.places == 0:
        return int(value)
    if isinstance(value, float) and term.node:
        return value
    number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
    if not number.is_finite():
        return float(number)
    if term.places is not None:
        return WIDE.plus(WIDE.quantize(number, Decimal(1).scaleb(-term.places)))
    return WIDE.normalize(number)
