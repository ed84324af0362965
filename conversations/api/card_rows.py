"""All the rows of an approval card that shows only its first ones."""

from functools import partial

from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from conversations.api.base import ChatAPIView, as_uuid
from conversations.api.described import described
from conversations.api.downloads import CONTENT_TYPES, make_file, write_file
from conversations.api.files import file_response
from conversations.api.serializers import responses
from conversations.common.tenants import under
from conversations.models import Question
from conversations.turns.questions import all_rows
from conversations.turns.refusals import Refusal
from conversations.turns.threads import request_threads


class CardRowsView(ChatAPIView):
    """Sends what approving one of the caller's cards does, or did, as CSV or XLSX."""

    @described(
        operation_id="questions_rows",
        summary="Download all the rows of an import's card",
        parameters=[OpenApiParameter("extension", str, "path", enum=list(CONTENT_TYPES))],
        responses={(200, name): OpenApiTypes.BINARY for name in CONTENT_TYPES.values()}
        | responses.refused(),
    )
    async def get(self, request: Request, question_id: str, extension: str) -> HttpResponseBase:
        """They are stored with the card, and not worked out again."""
        own = Question.objects.filter(under(self.tenant, "conversation__"))
        own = own.filter(conversation__user=self.user, pk=as_uuid(question_id))
        table = await request_threads.run(all_rows, own)
        if not table or extension not in CONTENT_TYPES:
            raise Refusal("NOT_FOUND", _("There is no such table."))
        file = await make_file(self.user, partial(write_file, table, table.rows, extension))
        name = f"import.{extension}"
        return file_response(request._request, file, name, CONTENT_TYPES[extension])
