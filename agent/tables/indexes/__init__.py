"""Finds text through the project's own indexes, in whatever spelling it is stored."""

from agent.tables.indexes.text_index import TextIndex, index_of, is_text_column
from agent.tables.indexes.unique import held_exactly, is_one_of
from agent.tables.indexes.walk import stored_spellings

__all__ = [
    "TextIndex",
    "held_exactly",
    "index_of",
    "is_one_of",
    "is_text_column",
    "stored_spellings",
]
