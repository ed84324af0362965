"""Tells a user's open tabs which of their conversations changed."""

from django.http import HttpRequest, HttpResponseBase
from django_eventstream.views import events
from rest_framework.request import Request

from conversations.api.base import ChatAPIView
from conversations.api.described import described
from conversations.api.serializers import responses
from conversations.api.streaming import event_stream
from conversations.turns.broadcast import feed_channel
from conversations.turns.worker import worker


class FeedView(ChatAPIView):
    """A stream of the caller's changed conversations."""

    @described(
        summary="Follow changes to your conversations",
        responses=responses.EVENT_STREAM | responses.refused(),
    )
    async def get(self, request: Request) -> HttpResponseBase:
        """It stays open until the client leaves."""
        worker()  # it is the worker that hears of changes made in other processes
        # A blank request, so that nothing the client sent has a say in which channel it gets.
        feed = events(HttpRequest(), channels=[feed_channel(self.user)])
        return event_stream(feed.streaming_content)
