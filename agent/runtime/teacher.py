"""What a turn may learn from the site's staff. The app that stores their lessons provides it."""

from typing import Protocol


class Teacher(Protocol):
    """The lessons that one user may be given."""

    async def advice(self, message: str) -> str:
        """What the model is told behind this message, or nothing."""

    def is_verified(self, sql: str) -> bool:
        """Whether staff have verified this query."""
