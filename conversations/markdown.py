"""The one Markdown renderer, for the page and the admin. Its output is safe to insert as HTML."""

from collections.abc import Sequence
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_cjk_friendly import cjk_friendly

# An unfinished block longer than this is redone only when it has grown by a fixed share,
# which keeps both the work and the bytes sent in proportion to its length.
SMALL_TAIL = 200
GROWTH = 1.2


def _link(self: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> Any:
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}
    return self.renderToken(tokens, index, options, env)


def _cell(self: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> Any:
    # A strict Content-Security-Policy forbids the style attribute.
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = str(style).replace("text-align:", "align-")
    return self.renderToken(tokens, index, options, env)


def _is_safe_link(url: str) -> bool:
    return url.lower().startswith(("http://", "https://", "mailto:", "/"))


# Images would make requests. Link definitions would let a later block change an earlier one.
_markdown = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .use(cjk_friendly)
    .enable(["table", "strikethrough"])
    .disable(["image", "reference"])
)
_markdown.validateLink = _is_safe_link  # type: ignore[method-assign]
_markdown.add_render_rule("link_open", _link)
_markdown.add_render_rule("th_open", _cell)
_markdown.add_render_rule("td_open", _cell)


def render(text: str) -> SafeString:
    return SafeString(_markdown.render(text))


class MarkdownStream:
    """Renders a growing text. `settled` is added to the page for good; `tail` replaces the last."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0
        self._rendered_length = 0

    def feed(self, piece: str) -> dict[str, str] | None:
        """None means: show `piece` as plain text until the next rendering."""
        self._pieces.append(piece)
        self._length += len(piece)
        if SMALL_TAIL < self._length < self._rendered_length * GROWTH:
            return None
        text = "".join(self._pieces)
        # A final CR may yet become a CRLF.
        lines = text.removesuffix("\r").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        tokens = _markdown.parse(text)
        index, line = _last_fixed_boundary(tokens, lines)
        tail = "\n".join(lines[line:]) + "\r" * text.endswith("\r")
        self._pieces = [tail]
        self._length = self._rendered_length = len(tail)
        return {"settled": _html(tokens[:index]), "tail": _html(tokens[index:])}

    def finish(self) -> dict[str, str]:
        return {"settled": render("".join(self._pieces)), "tail": ""}


def _last_fixed_boundary(tokens: list[Token], lines: list[str]) -> tuple[int, int]:
    """The last block that follows a blank line and whose own first line is complete."""
    for index in range(len(tokens) - 1, 0, -1):
        token = tokens[index]
        if token.level == 0 and token.map:
            line = token.map[0]
            if line < len(lines) - 1 and not lines[line - 1].strip(" \t"):
                return index, line
    return 0, 0


def _html(tokens: list[Token]) -> str:
    return str(_markdown.renderer.render(tokens, _markdown.options, {}))
