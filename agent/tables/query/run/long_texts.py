"""Shortens long texts for the model, and tells it how to read on."""

from typing import Any

LONGEST = 2000


def shortened(value: Any, column: str, longest: int = LONGEST) -> Any:
    """A value of `column`, or the start of its text with a word on the rest."""
    if not isinstance(value, str | dict | list) or len(text := str(value)) <= longest:
        return value
    how = f"substr({column}, {longest + 1})" if isinstance(value, str) else "its keys with ->"
    return f"{text[:longest]}… [there is more: to read on, SELECT {how}]"
