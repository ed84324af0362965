"""Each dialect maps a turn's events to the frames that one kind of client reads."""

from collections.abc import Iterator
from typing import Any, Protocol

from conversations.turns.events import Entry

# The `event:` name, if the dialect has names, and the `data:`.
Frame = tuple[str | None, dict[str, Any]]


class Dialect(Protocol):
    """Sees every entry of one turn, in order."""

    def frames(self, entry: Entry) -> Iterator[Frame]:
        """What the client is sent for this entry, which may be nothing."""

    def is_slow(self, entry: Entry) -> bool:
        """Whether `frames` would take so long that it must run off the event loop."""
        return False
