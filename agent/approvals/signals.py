"""Listens to a model signal for one change, while other threads go on sending it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.dispatch import Signal


@contextmanager
def listening(signal: Signal, receiver: Callable[..., None]) -> Iterator[None]:
    """Call `receiver` whenever this thread sends the signal inside."""
    thread = threading.current_thread()

    def receive(**kwargs: Any) -> None:
        if threading.current_thread() is thread:
            receiver(**kwargs)

    signal.connect(receive)
    try:
        yield
    finally:
        signal.disconnect(receive)
