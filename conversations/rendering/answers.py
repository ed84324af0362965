"""A whole answer: its Markdown, with each table from the database in the place of its own."""

from collections.abc import Iterable
from typing import Any

from django.utils.safestring import SafeString

from agent.events import DataTable, TableShown, Text
from conversations.rendering.markdown import MarkdownStream, Update
from conversations.rendering.tables import Downloads, render_table

# Even the worst text of this length renders in a few hundredths of a second.
QUICK_LENGTH = 1000


def render_answer(
    content: str,
    tables: Iterable[dict[str, Any]] = (),
    *,
    downloads: Downloads | None = None,
    show_query: bool = False,
) -> SafeString:
    """The HTML of a stored message, from its `content` and `metadata["tables"]`."""
    stream = AnswerStream(downloads=downloads, show_query=show_query)
    html = stream.append(content, map(DataTable.model_validate, tables))
    return SafeString(html + stream.finish()["settled"])


class AnswerStream:
    """Renders an answer as it arrives. Its settled parts add up to what `render_answer` gives.

    Tables get links to `downloads`, if given, and with `show_query` the query that made them.
    """

    def __init__(
        self,
        *,
        downloads: Downloads | None = None,
        show_query: bool = False,
        show_links: bool = True,
    ) -> None:
        self._downloads = downloads
        self._show_query = show_query
        self._show_links = show_links
        self._start_over()

    def _start_over(self) -> None:
        self._markdown = MarkdownStream()
        self._length = self._table_count = 0

    def is_slow(self, event: Text | TableShown | None) -> bool:
        """Whether `add(event)` or, with None, `finish()` is better kept off the event loop."""
        if isinstance(event, TableShown) or (event and event.replace):
            return True
        return self._markdown.length_to_render(event.content if event else None) > QUICK_LENGTH

    def add(self, event: Text | TableShown) -> Update | None:
        """Add an event. Returns None if its content should show as plain text for now."""
        tables = [event.table] if isinstance(event, TableShown) else event.tables or []
        if isinstance(event, Text) and event.replace:
            self._start_over()
        if not tables:
            self._length += len(event.content)
            return self._markdown.feed(event.content)
        settled = self.append(event.content, tables)
        update = self._markdown.feed("")
        if update:
            update["settled"] = settled + update["settled"]
        return update

    def append(self, text: str, tables: Iterable[DataTable]) -> str:
        """Add `text`, in which `tables` stand. Returns the HTML up to the last of them."""
        html, position = [], 0
        for table in tables:
            start, end = (max(offset - self._length, position) for offset in table.span)
            self._markdown.append(text[position:start])
            html.append(self._markdown.finish()["settled"])
            links = self._downloads.links(self._table_count) if self._downloads else {}
            shown = table if self._show_links else table.model_copy(update={"links": []})
            html.append(render_table(shown, downloads=links, show_query=self._show_query))
            self._table_count += 1
            position = end
        self._markdown.append(text[position:])
        self._length += len(text)
        return "".join(html)

    def finish(self) -> Update:
        """Settle all that is still open."""
        return self._markdown.finish()
