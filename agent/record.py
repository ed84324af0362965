"""Data that leaves the process: camelCase JSON whose text every database accepts."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """A value that is stored or sent as JSON."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    def as_json(self) -> dict[str, Any]:
        """Its fields in camelCase, without those that are None."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def storable(value: Any) -> Any:
    """Drop NUL, which PostgreSQL refuses, and replace lone surrogates, which UTF-8 cannot hold."""
    if isinstance(value, str):
        return value.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


def as_note_data(value: Any) -> str:
    """A user's text or data as JSON for the model, in which nothing can end the note around it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
