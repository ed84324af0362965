"""What reviewers see of attached files, and of the rows of an import's card.

They download the table as it was read, and never the user's own file, whose cells could be
formulas.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib.admin import ModelAdmin
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.http import content_disposition_header

from conversations.models import Conversation
from conversations.rendering.spreadsheets import csv_chunks
from conversations.turns.attachments import files_of
from conversations.turns.questions import all_rows

SHOWN_ROWS = 200


def table_page(
    model_admin: "ModelAdmin[Any]", request: HttpRequest, conversation: Conversation, table: str
) -> HttpResponse:
    """The first rows of the table `file1` or the like; with `?csv`, all of them."""
    file = next((file for file in files_of(conversation) if table in file.table_names), None)
    if file is None:
        raise Http404
    sheet = file.sheet(file.table_names.index(table))
    header, values = [c.name for c in sheet.columns], [c.values for c in sheet.columns]
    if "csv" in request.GET:
        return _download(table, header, zip(*values, strict=True))
    request.current_app = model_admin.admin_site.name
    context = model_admin.admin_site.each_context(request) | {
        "opts": model_admin.opts,
        "title": " · ".join(filter(None, [file.name, sheet.name])),
        "conversation": conversation,
        "table": table,
        "sheet": sheet,
        "rows": list(zip(sheet.lines[:SHOWN_ROWS], *values, strict=False)),
    }
    return TemplateResponse(request, "admin/conversations/file.html", context)


def card_rows(conversation: Conversation, message_id: int) -> HttpResponse:
    """All the rows of the card that ended a message."""
    if not (table := all_rows(conversation.questions.filter(message=message_id))):
        raise Http404
    return _download("import", table.columns, table.rows)


def _download(name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.csv")}
    text = "".join(csv_chunks(header, rows))
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)
