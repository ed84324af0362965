"""What the review admin looks up about an answer, copied out of its metadata when its turn ends.

Searching and counting inside the JSON of every message would be too slow.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from typing import Any

from conversations.models import Problem, Question, TableText, Turn

MAX_SUBJECT_LENGTH = 1000
MAX_REASON_LENGTH = 300
Kind = Problem.Kind


def index_answer(turn: Turn, metadata: dict[str, Any]) -> None:
    """Store the problems of an ended turn, and the words on the cards and tables that it showed."""
    Problem.objects.bulk_create(
        Problem(conversation_id=turn.conversation_id, created_at=turn.created_at, **fields)
        for fields in problems_in(metadata)
    )
    if "candidates" in metadata:
        Question.objects.filter(message=turn.answer_id).update(text=text_of_cards(metadata))
    if text := text_of_tables(metadata):
        TableText.objects.create(message_id=turn.answer_id, text=text)


def problems_in(metadata: dict[str, Any]) -> Iterator[dict[str, str]]:
    """The fields of a Problem for each thing that got in the way of one answer."""
    if metadata.get("match") == "namesakes" and metadata.get("name"):
        yield _problem(Kind.AMBIGUOUS_NAME, metadata["name"])
    yield from _in_steps(metadata.get("steps", []))


setbacks_in = problems_in  # a released migration imports it by this name


def _in_steps(steps: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
    for step in steps:
        if name := step.get("unmatched"):  # the tool itself worked
            yield _problem(Kind.UNMATCHED_NAME, name)
        elif step.get("status") == "error":
            reason = step.get("toolOutput", "")
            yield _problem(Kind.REFUSED_TOOL, step["toolName"], reason)
            if sql := step.get("toolInput", {}).get("sql"):
                yield _problem(Kind.REFUSED_QUERY, str(sql), reason)
        yield from _in_steps(step.get("subSteps", []))


def _problem(kind: str, subject: str, reason: str = "") -> dict[str, str]:
    folded = "".join(unicodedata.normalize("NFKC", subject).casefold().split())
    return {
        "kind": kind,
        "key": hashlib.sha256(f"{kind}:{folded}".encode()).hexdigest()[: Problem.KEY_LENGTH],
        "subject": " ".join(subject.split())[:MAX_SUBJECT_LENGTH],
        "reason": reason[:MAX_REASON_LENGTH],
    }


def text_of_cards(metadata: dict[str, Any]) -> str:
    """All that a question showed, a line for each part."""
    lines = [metadata.get("question", "")]
    for candidate in metadata["candidates"]:
        lines += [candidate["label"], candidate.get("description", "")]
        if metadata.get("kind") != "approval":  # whose ids are random
            lines.append(candidate["id"])
    lines += [detail["value"] for detail in metadata.get("details", [])]
    for row in metadata.get("effect", {}).get("rows", []):
        lines.append(row["label"])
        lines += [field.get(side) for field in row.get("fields", []) for side in ("old", "new")]
    return "\n".join(dict.fromkeys(line for line in lines if line))


def text_of_tables(metadata: dict[str, Any]) -> str:
    """Each different value in an answer's tables, a line for each."""
    rows = (row for table in metadata.get("tables", []) for row in table["rows"])
    return "\n".join(dict.fromkeys(str(cell) for row in rows for cell in row if cell is not None))
