"""JSON for formats that are read line by line: server-sent events and JSON Lines."""

import json
from typing import Any

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def json_line(value: Any) -> str:
    """JSON that every reader takes for one line, with Chinese left as it is."""
    text = _to_json(value)
    for separator in "\u2028\u2029\x85":  # many readers split lines at these too
        if separator in text:
            text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text
