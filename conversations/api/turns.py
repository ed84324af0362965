"""The routes that find, rejoin or stop a turn."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from agent.record import storable
from conversations.api.base import ChatAPIView, as_uuid, json_response
from conversations.api.chat import SixTypeMixin
from conversations.api.described import described
from conversations.api.serializers import requests, responses
from conversations.api.streaming import turn_stream
from conversations.common.tenants import under
from conversations.dialects import Dialect
from conversations.dialects.trace import Trace
from conversations.models import Turn
from conversations.turns import refusals
from conversations.turns.following import has_read_everything
from conversations.turns.threads import request_threads
from conversations.turns.worker import worker

LAST_EVENT_ID = OpenApiParameter("Last-Event-ID", int, OpenApiParameter.HEADER)
REJOINED = responses.EVENT_STREAM | {204: None} | responses.refused()


def _own_turn(user: Any, tenant: str, turn_id: str) -> Turn:
    turns = Turn.objects.select_related("conversation").defer("memory")
    try:
        return turns.get(under(tenant, "conversation__"), user=user, pk=as_uuid(turn_id))
    except Turn.DoesNotExist:
        raise refusals.not_found() from None


class RejoinView(ChatAPIView):
    """A route that reads a turn which has already started."""

    async def rejoin(self, turn: Turn, dialect: Dialect) -> HttpResponseBase:
        """Stream what follows `Last-Event-ID`; 204 if nothing does."""
        try:
            after = int(self.request.headers.get("Last-Event-ID") or -1)
        except ValueError:
            raise refusals.invalid("Last-Event-ID", _("A whole number is expected.")) from None
        if await request_threads.run(has_read_everything, turn, after):
            return HttpResponse(status=204)
        return turn_stream(turn, dialect, after)


class RejoinChatView(SixTypeMixin, RejoinView):
    """Rejoins a turn as the six-type stream."""

    @described(
        summary="Rejoin a turn: the six-type stream",
        parameters=[requests.StreamOptions, LAST_EVENT_ID],
        responses=REJOINED,
    )
    async def get(self, request: Request, turn_id: str) -> HttpResponseBase:
        """Any worker can serve it."""
        options = self.validated(requests.StreamOptions, request.query_params)
        turn = await request_threads.run(_own_turn, self.user, self.tenant, turn_id)
        return await self.rejoin(turn, self.six_type(turn, options))


class RejoinTraceView(RejoinView):
    """Rejoins a turn as the trace stream."""

    @described(
        summary="Rejoin a turn: the trace stream", parameters=[LAST_EVENT_ID], responses=REJOINED
    )
    async def get(self, request: Request, turn_id: str) -> HttpResponseBase:
        """Any worker can serve it."""
        turn = await request_threads.run(_own_turn, self.user, self.tenant, turn_id)
        return await self.rejoin(turn, Trace(turn))


class StopView(ChatAPIView):
    """Stops a turn."""

    @described(
        summary="Stop a turn",
        request=None,
        responses={200: responses.Stopped} | responses.refused(),
    )
    async def post(self, request: Request, turn_id: str) -> HttpResponseBase:
        """Repeating it is harmless."""
        turn = await request_threads.run(_own_turn, self.user, self.tenant, turn_id)
        return json_response({"turnId": turn.pk, "status": await worker().stop(turn.pk)})


class RequestView(ChatAPIView):
    """Tells a client that got no response whether its request arrived."""

    @described(
        summary="Find the turn that an Idempotency-Key started",
        responses={200: responses.Started, 204: None} | responses.refused(),
    )
    async def get(self, request: Request, key: str) -> HttpResponseBase:
        """204 if it started none."""
        turns = Turn.objects.filter(under(self.tenant, "conversation__"), user=self.user)
        keyed = turns.filter(idempotency_key=storable(key), has_idempotency_key=True)
        found = await request_threads.run(keyed.values("id", "conversation__key").first)
        return json_response(responses.Started(found).data) if found else HttpResponse(status=204)
