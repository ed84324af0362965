"""The routes by which a file arrives, before the message that sends it."""

from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import HttpResponse, HttpResponseBase
from django.http.multipartparser import MultiPartParserError
from django.utils.translation import gettext as _
from rest_framework.request import Request

from agent.files.attached import clean_name
from agent.files.refusals import MAX_BYTES, FileTooLarge, UnreadableFile, too_many_bytes
from agent.threads import FairThreads, UsersThreads, run_on
from conversations.api.base import ChatAPIView, as_uuid, json_response
from conversations.api.described import described
from conversations.api.serializers import responses
from conversations.api.serializers.files import UploadedFile, UploadRequest
from conversations.models import Attachment
from conversations.turns import attachments, refusals
from conversations.turns.refusals import Refusal
from conversations.turns.threads import request_threads

MULTIPART = "multipart/form-data"

# Few, and one a user: reading a large file takes a second and some memory.
upload_threads = FairThreads("upload", 2, share=1)


class UploadView(ChatAPIView):
    """Reads and keeps one file."""

    def read_body(self) -> dict[str, Any]:
        """The form is read later, for a caller who may be here."""
        return {}

    @described(
        operation_id="files_upload",
        summary="Upload a CSV or XLSX file, to send with a message",
        request={MULTIPART: UploadRequest},
        responses={201: UploadedFile} | responses.refused(413, 415, 422),
    )
    async def post(self, request: Request) -> HttpResponseBase:
        """The file is read at once, so that its user learns of a problem before they send it."""
        file = await run_on(UsersThreads(upload_threads, self.user.pk), self._store)
        return json_response(attachments.as_json(file), 201)

    def _store(self) -> Attachment:
        request = self.request._request
        if request.content_type != MULTIPART:
            raise Refusal("UNSUPPORTED_MEDIA_TYPE", _("Send the file as multipart/form-data."))
        try:
            [file] = request.FILES.getlist("file")
        except (ValueError, MultiPartParserError, SuspiciousOperation):
            raise refusals.invalid("file", _("Send one file in this field.")) from None
        try:
            if (file.size or 0) > MAX_BYTES:
                raise too_many_bytes()
            name = clean_name(file.name or "")
            return attachments.store_upload(self.user, self.tenant, name, file.read())
        except UnreadableFile as error:
            code = "TOO_LARGE" if isinstance(error, FileTooLarge) else "UNREADABLE_FILE"
            raise Refusal(code, str(error)) from None


class UnsentFileView(ChatAPIView):
    """An upload that no message has sent."""

    @described(
        operation_id="files_delete",
        summary="Delete an upload that was not sent",
        responses={204: None} | responses.refused(),
    )
    async def delete(self, request: Request, file_id: str) -> HttpResponseBase:
        """One that was sent goes only with its conversation."""
        own = Attachment.objects.filter(user=self.user, tenant=self.tenant, conversation=None)
        deleted, _by_model = await request_threads.run(own.filter(pk=as_uuid(file_id)).delete)
        if not deleted:
            raise Refusal("NOT_FOUND", _("There is no such file."))
        return HttpResponse(status=204)
