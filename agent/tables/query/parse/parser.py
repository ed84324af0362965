"""Reads one SQL statement, in any common dialect and as a model may type it."""

import re
import unicodedata
from itertools import accumulate
from typing import Any, NoReturn

from pydantic_ai import ToolFailed
from sqlglot import exp, parser, tokens
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import TokenType

MAX_LENGTH = 4000
MAX_NESTING = 12
MAX_DEPTH = 100
QUOTED_LENGTH = 80

_FENCE = re.compile(r"\A```(?:\w*sql\w*)?(.*)```\Z|\A`([^`]*)`\Z", re.DOTALL | re.IGNORECASE)
_PIECE = re.compile(
    r"""(?P<plain>'(?:[^']|'')*'|"[^"]*")|[‘’＇“「](?P<curly>[^‘’＇“”「」]*)[’＇”」]|.""", re.DOTALL
)
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "≠": "!=", "、": ",", "。": ";", "×": "*", "÷": "/"})


class Lenient(Dialect):
    """Takes every style of quoted name, and leaves functions as their names and arguments."""

    NULL_ORDERING = "nulls_are_last"

    class Tokenizer(tokens.Tokenizer):
        """Also knows `TOP 5`."""

        IDENTIFIERS = ['"', "`", ("[", "]")]
        KEYWORDS = {**tokens.Tokenizer.KEYWORDS, "TOP": TokenType.TOP}
        COMMANDS = set()

    class Parser(parser.Parser):
        """Parses specially only the functions that have keywords between their brackets."""

        FUNCTIONS = {}
        FUNCTION_PARSERS = {
            name: parser.Parser.FUNCTION_PARSERS[name] for name in ("CAST", "EXTRACT")
        }
        NO_PAREN_FUNCTION_PARSERS = {"CASE": parser.Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}

        def _warn_unsupported(self) -> None:
            """What is not supported is refused later, and needs no line in the log."""


def parse(text: str) -> Any:
    """The syntax tree of one statement. Raises ToolFailed."""
    if len(text) > MAX_LENGTH:
        raise ToolFailed(f"A statement may have at most {MAX_LENGTH} characters.")
    text, dialect = _tidy(text), Lenient()
    try:
        words = dialect.tokenize(text)
        opens = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
        if max(accumulate(opens.get(w.token_type, 0) for w in words), default=0) > MAX_NESTING:
            raise RecursionError
        parsed = dialect.parser().parse(words, text)
    except ParseError as error:
        near = next((e["highlight"] for e in error.errors if e["highlight"]), text)[:QUOTED_LENGTH]
        raise ToolFailed(f"Syntax error near: {near}. Write plain SQL.") from None
    except SqlglotError:
        raise ToolFailed("Syntax error: a quote or a comment is not closed.") from None
    except RecursionError:
        raise ToolFailed("The statement is nested too deeply. Simplify it.") from None
    statements = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
    if len(statements) != 1:
        raise ToolFailed("Send exactly one statement in each call.")
    if any(node.depth > MAX_DEPTH for node in statements[0].walk()):
        raise ToolFailed("The statement is nested too deeply. Use IN (…) for many values.")
    return statements[0]


def parse_condition(text: str) -> Any:
    """The syntax tree of what would follow WHERE."""
    text = re.sub(r"(?i)\Awhere\b", "", _tidy(text))
    statement = parse(f"SELECT 1 WHERE {text}")
    check_parts(statement, "expressions", "where")
    return statement.args["where"].this


def written(node: Any) -> str:
    """A piece of the statement, for an error message."""
    text: str = node.sql(dialect=Lenient, normalize_functions="lower", comments=False)
    return text[:QUOTED_LENGTH] + "…" * (len(text) > QUOTED_LENGTH)


def refuse(node: Any, advice: str = "") -> NoReturn:
    """Refuse a piece of the statement by name."""
    raise ToolFailed(f"Not supported: {written(node)}. {advice}".strip())


def check_parts(node: Any, *understood: str) -> None:
    """Refuse a node that has any other part, which would otherwise be dropped."""
    for name, part in node.args.items():
        if part and name not in understood:
            raise ToolFailed(f"Not supported: {name.strip('_').upper()} in {written(node)}.")


def unwrap(node: Any) -> Any:
    """A node without the brackets around it."""
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _tidy(text: str) -> str:
    text = text.strip()
    if fenced := _FENCE.match(text):
        text = fenced[1] or fenced[2] or ""
    return _PIECE.sub(_plain_piece, text).strip()


def _plain_piece(piece: re.Match[str]) -> str:
    if piece["curly"] is not None:
        return "'" + piece["curly"].replace("'", "''") + "'"
    return piece["plain"] or unicodedata.normalize("NFKC", piece[0].translate(_SIGNS))
