"""What clients may send. `null` and "" are dropped before these see it."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers as s
from rest_framework.settings import api_settings

from agent.files.attached import MAX_FILES
from conversations.models import TITLE_LENGTH, XiuxianChatMessage
from conversations.panel.focus import NO_ROWS, Focus
from conversations.turns.refusals import Refusal

MAX_MESSAGE_LENGTH = 32_000
KEY_PATTERN = r"^(?!\.+\Z)[A-Za-z0-9._~-]{1,64}\Z"
MAX_FOCUS_IDS = 2000


class FocusRequest(s.Serializer[Any]):
    """The rows that the user is looking at: a `model` with `ids` or `list`, or `empty`."""

    empty = s.BooleanField(required=False, help_text="The page shows no saved record.")
    model = s.CharField(required=False, max_length=200, help_text="Such as shop.order.")
    ids = s.ListField(
        child=s.CharField(max_length=255, trim_whitespace=False),
        required=False,
        allow_null=True,
        max_length=MAX_FOCUS_IDS,
    )
    list = s.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        max_length=8000,
        help_text="The path and query string of a list in the admin.",
    )
    shown = s.IntegerField(
        required=False, allow_null=True, min_value=0, help_text="How many rows that list had."
    )

    def validate(self, attrs: dict[str, Any]) -> Focus:
        """The same rows give the same focus, in whatever order they are named."""
        if attrs.get("empty"):
            return NO_ROWS
        if "model" not in attrs:
            raise s.ValidationError({"model": [self.error_messages["required"]]})
        ids, address = tuple(sorted(set(attrs.get("ids") or ()))), attrs.get("list")
        if bool(ids) == bool(address):
            raise s.ValidationError(_("Give either ids or list."))
        rows = {"ids": ids} if ids else {"list": address, "shown": attrs.get("shown")}
        return Focus.model_validate({"model": attrs["model"].lower(), **rows})

    def run_validation(self, data: Any = empty) -> Any:
        """Give one line as the error, as a plain field does."""
        try:
            return super().run_validation(data)
        except s.ValidationError as error:
            raise s.ValidationError(_first_problem(error.detail)) from None


def _first_problem(detail: Any) -> str:
    if isinstance(detail, dict):
        part, inner = next(iter(detail.items()))
        is_whole = part == api_settings.NON_FIELD_ERRORS_KEY
        return _first_problem(inner) if is_whole else f"{part}: {_first_problem(inner)}"
    return str(detail[0])


class TurnRequest(s.Serializer[Any]):
    """What every route that starts a turn takes."""

    message = s.CharField(
        required=False, trim_whitespace=False, help_text="Optional with selectedId."
    )
    selectedId = s.CharField(source="selected_id", required=False, trim_whitespace=False)
    confirmationId = s.CharField(source="confirmation_id", required=False)
    replaceTurnId = s.UUIDField(
        source="replace_turn_id",
        required=False,
        help_text="The last turn, to answer it again or, with message, to edit it.",
    )
    undoTurnId = s.UUIDField(
        source="undo_turn_id",
        required=False,
        help_text="In place of message: a turn whose write is undoable. It gives an approval card.",
    )
    focus = FocusRequest(required=False, help_text="What “this one” and “these” mean.")
    files = s.ListField(
        child=s.UUIDField(),
        required=False,
        max_length=MAX_FILES,
        help_text="The ids of uploads, which become tables of the conversation.",
    )
    enableThinking = s.BooleanField(source="thinking", required=False)
    resumable = s.BooleanField(required=False)
    mockUserId = s.CharField(required=False, help_text="In the demo only.")

    def validate_message(self, message: str) -> str:
        """Refuse one that is too long; a blank one is none."""
        if len(message) > MAX_MESSAGE_LENGTH:
            text = _("The message is longer than %(limit)d characters.")
            raise Refusal("TOO_LARGE", text % {"limit": MAX_MESSAGE_LENGTH})
        return message if message.strip() else ""

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """There must be something to answer."""
        if attrs.get("files") and "selected_id" in attrs:
            raise s.ValidationError({"files": _("They cannot go with selectedId.")})
        if "undo_turn_id" in attrs:
            others = ("message", "selected_id", "replace_turn_id", "files")
            if any(map(attrs.get, others)) or not attrs.get("conversation_key"):
                problem = _("It needs the conversation's id, and goes in place of a message.")
                raise s.ValidationError({"undoTurnId": problem})
            attrs["may_invent_key"] = False
        elif "replace_turn_id" in attrs:
            if "selected_id" in attrs or not attrs.get("conversation_key"):
                problem = _("It needs the conversation's id, and cannot go with selectedId.")
                raise s.ValidationError({"replaceTurnId": problem})
            attrs["may_invent_key"] = False
        elif not (attrs.get("message") or attrs.get("selected_id")):
            raise s.ValidationError({"message": _("A message or a selectedId is needed.")})
        attrs.pop("mockUserId", None)
        return attrs


class ChatRequest(TurnRequest):
    """A turn of the six-type stream."""

    conversationId = s.CharField(source="conversation_key", required=False)


class TraceRequest(TurnRequest):
    """A turn of the trace stream or the plain route."""

    sessionId = s.RegexField(KEY_PATTERN, source="conversation_key", required=False)
    conversationId = s.CharField(
        required=False, help_text="Another name for an existing sessionId."
    )
    topicId = s.CharField(source="topic_id", required=False, max_length=128)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Only a sessionId may name a conversation that does not exist yet."""
        attrs["may_invent_key"] = "conversation_key" in attrs
        attrs.setdefault("conversation_key", attrs.pop("conversationId", None))
        return super().validate(attrs)


class StreamOptions(s.Serializer[Any]):
    """What the six-type stream adds on request."""

    html = s.BooleanField(default=False, help_text="Add rendered Markdown.")
    steps = s.BooleanField(default=False, help_text="Report each finished step.")
    trace = s.BooleanField(default=False, help_text="Plan first, and report each finished step.")


class MessageOptions(s.Serializer[Any]):
    """What the messages add on request."""

    html = s.BooleanField(default=False, help_text="Add rendered Markdown.")


class ConversationFilter(s.Serializer[Any]):
    """Which conversations to list."""

    search = s.CharField(required=False, max_length=200, help_text="In titles and messages.")
    archived = s.BooleanField(default=False)


class ConversationChange(s.Serializer[Any]):
    """The fields of a conversation that its owner may change."""

    title = s.CharField(required=False, max_length=TITLE_LENGTH)
    archived = s.BooleanField(required=False)


class Feedback(s.Serializer[Any]):
    """The user's opinion of an answer."""

    rating = s.ChoiceField(
        XiuxianChatMessage.Rating.values, required=False, help_text="Omit to withdraw it."
    )
    comment = s.CharField(required=False, max_length=2000)
