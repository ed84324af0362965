"""Signals around one approved change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.dispatch import Signal

# Sent in the change's transaction, with `digests` as changed_values.py makes them.
values_changed = Signal()
_receivers: ContextVar[tuple[object, ...]] = ContextVar("receivers", default=())


@contextmanager
def listening(signal: Signal, receiver: Callable[..., None]) -> Iterator[None]:
    """Call `receiver` whenever the code inside sends the signal, on whichever thread."""

    def receive(**kwargs: Any) -> None:
        if receive in _receivers.get():
            receiver(**kwargs)

    token = _receivers.set((*_receivers.get(), receive))
    signal.connect(receive)
    try:
        yield
    finally:
        signal.disconnect(receive)
        _receivers.reset(token)
