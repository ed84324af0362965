"""The AG-UI route. Of the client's messages only the last is read; the rest is in our database."""

import hashlib
import re
from typing import Any

from ag_ui.core import RunAgentInput, UserMessage
from django.http import HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from pydantic import ValidationError
from rest_framework.request import Request

from conversations.api.chat import IDEMPOTENCY_KEY, TurnView
from conversations.api.described import described
from conversations.api.serializers import requests, responses
from conversations.api.streaming import turn_stream
from conversations.dialects import sse
from conversations.dialects.agui import AgUi, refused_run
from conversations.models import Turn
from conversations.turns import refusals
from conversations.turns.refusals import Refusal

FORWARDED = ("enableThinking", "topicId", "replaceTurnId", "undoTurnId", "files")
# AG-UI reports a resume that cannot be accepted inside the run, and not with an HTTP status.
RESUME_ERRORS = {
    "INVALID_REQUEST",
    "INVALID_SELECTION",
    "NOT_FOUND",
    "OTHER_TENANT",
    "QUESTION_CLOSED",
}


class AgUiView(TurnView):
    """Starts a turn for an AG-UI client."""

    @described(
        summary="Start a turn: AG-UI 1.0",
        description="The body is AG-UI's RunAgentInput.",
        request={"application/json": OpenApiTypes.OBJECT},
        parameters=[IDEMPOTENCY_KEY],
        responses=responses.EVENT_STREAM | responses.TURN_REFUSED,
    )
    async def post(self, request: Request) -> HttpResponseBase:
        """Stream the run that the input asks for."""
        try:
            run = RunAgentInput.model_validate(self.body)
        except ValidationError as error:
            problem = error.errors()[0]
            raise refusals.invalid(".".join(map(str, problem["loc"])), problem["msg"]) from None
        if not re.match(requests.KEY_PATTERN, run.thread_id):
            raise refusals.invalid("threadId", _("Use up to 64 URL-safe characters."))
        try:
            turn = await self._start_run(run)
        except Refusal as refusal:
            if not run.resume or refusal.code not in RESUME_ERRORS:
                raise
            frames = refused_run(run.thread_id, run.run_id, refusal.code, refusal.message)
            text = "".join(sse.encode(name, 0, data) for name, data in frames)
            return HttpResponse(text, content_type="text/event-stream; charset=utf-8")
        return turn_stream(turn, AgUi(turn, run.run_id))

    async def _start_run(self, run: RunAgentInput) -> Turn:
        extras = run.forwarded_props if isinstance(run.forwarded_props, dict) else {}
        body = {name: extras.get(name) for name in FORWARDED}
        body |= {"sessionId": run.thread_id}
        if run.resume or not body["undoTurnId"]:
            body |= _what_the_user_said(run) | {"undoTurnId": None}
        fields, key = self.validated(requests.TraceRequest, body), ""
        if run.resume:
            if len(run.resume) > 1:
                raise refusals.invalid("resume", _("Only one question is open at a time."))
            # A resume must be safe to replay, so the same one joins the turn that it started.
            said = [run.thread_id, run.resume[0].model_dump_json(), body]
            key = hashlib.sha256(repr(said).encode()).hexdigest()
            if run.resume[0].status == "cancelled":
                fields["declined_id"] = run.resume[0].interrupt_id
        return await self.start(key, **fields)


def _what_the_user_said(run: RunAgentInput) -> dict[str, Any]:
    for answer in run.resume or []:
        if answer.status == "resolved":
            selected = (
                answer.payload.get("selectedId") if isinstance(answer.payload, dict) else None
            )
            if selected in (None, ""):
                raise refusals.invalid("resume.payload", _("A selectedId is needed."))
            return {"selectedId": selected, "confirmationId": answer.interrupt_id}
    last = run.messages[-1] if run.messages else None
    if isinstance(last, UserMessage):
        if isinstance(last.content, str):
            return {"message": last.content}
        texts = [part.text for part in last.content if part.type == "text"]
        if len(texts) < len(last.content):
            raise refusals.invalid("messages", _("Only text is supported."))
        return {"message": "\n".join(texts)}
    if run.resume:
        return {"message": _("None of these")}
    raise refusals.invalid("messages", _("The last message must be the user's."))
