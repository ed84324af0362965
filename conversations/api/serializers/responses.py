"""What clients get as JSON."""

from typing import Any

from drf_spectacular.utils import OpenApiResponse
from rest_framework import serializers as s

from conversations.models import Status, XiuxianChatMessage
from conversations.rendering.answers import render_answer
from conversations.rendering.tables import Downloads
from conversations.turns.refusals import STATUSES


class Error(s.Serializer[Any]):
    """Why a request was refused."""

    code = s.CharField()
    message = s.CharField()


class ConversationSummary(s.Serializer[Any]):
    """A conversation, without its messages."""

    id = s.CharField(source="key")
    title = s.CharField()
    topicId = s.CharField(source="topic_id")
    archived = s.BooleanField()
    createdAt = s.DateTimeField(source="created_at", format="iso-8601")
    updatedAt = s.DateTimeField(source="updated_at", format="iso-8601")


class Message(s.Serializer[Any]):
    """One message of the user's or the assistant's."""

    id = s.IntegerField()
    role = s.ChoiceField(XiuxianChatMessage.Role.values)
    content = s.CharField()
    status = s.ChoiceField(Status.values)
    metadata = s.DictField()
    createdAt = s.DateTimeField(source="created_at", format="iso-8601")
    rating = s.CharField(help_text="up, down or empty.")
    ratingComment = s.CharField(source="rating_comment")
    html = s.CharField(required=False, help_text="With ?html=true, on the assistant's messages.")

    def to_representation(self, instance: XiuxianChatMessage) -> dict[str, Any]:
        """Add `html` to an answer, if the context asks for it."""
        data = super().to_representation(instance)
        if self.context.get("html") and instance.role == XiuxianChatMessage.Role.ASSISTANT:
            mock_user_id = self.context.get("mock_user_id", "")
            downloads = Downloads(instance.conversation.key, instance.pk, mock_user_id)
            tables = instance.metadata.get("tables", [])
            data["html"] = render_answer(instance.content, tables, downloads=downloads)
        return data


class ConversationPage(s.Serializer[Any]):
    """Some conversations, and the address of the next ones."""

    results = ConversationSummary(many=True)
    next = s.URLField(allow_null=True)


class MessagePage(s.Serializer[Any]):
    """Some messages, and the address of the ones before them."""

    results = Message(many=True)
    next = s.URLField(allow_null=True)


class Started(s.Serializer[Any]):
    """The turn that a request started."""

    conversationId = s.CharField(source="conversation__key")
    turnId = s.UUIDField(source="id")


class Stopped(s.Serializer[Any]):
    """The state of a turn after a request to stop it."""

    turnId = s.UUIDField()
    status = s.ChoiceField(Status.values)


class Result(s.Serializer[Any]):
    """A finished turn, for a client that does not stream."""

    sessionId = s.CharField()
    answer = s.CharField()
    steps = s.ListField(child=s.DictField())
    totalSteps = s.IntegerField()
    planSummary = s.CharField()
    durationMs = s.IntegerField()
    model = s.CharField()
    status = s.ChoiceField(Status.values)
    messageId = s.IntegerField()
    usage = s.DictField()
    confirmation = s.DictField(required=False)
    write = s.DictField(required=False)
    tables = s.ListField(child=s.DictField(), required=False)


class Health(s.Serializer[Any]):
    """Whether this worker can serve turns."""

    database = s.BooleanField()
    eventLog = s.BooleanField()
    runningTurns = s.IntegerField()


def refused(*statuses: int) -> dict[Any, OpenApiResponse]:
    """Describe the refusals that any route can give, and those with `statuses`."""
    return {
        status: OpenApiResponse(Error, ", ".join(c for c, s in STATUSES.items() if s == status))
        for status in (400, 401, 403, 404, *statuses)
    }


TURN_REFUSED = refused(409, 413, 415, 429, 503)
EVENT_STREAM: dict[Any, OpenApiResponse] = {
    (200, "text/event-stream"): OpenApiResponse(str, "Server-sent events; see docs/api.md.")
}
