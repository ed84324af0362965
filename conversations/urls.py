"""The chat's page and API, for a project to include."""

from django.urls import path, re_path

from conversations import page
from conversations.common import mcp_setup
from conversations.common.lazy_views import LazyView

app_name = "conversations"


def _api(name: str) -> LazyView:
    return LazyView(f"conversations.api.{name}")


urlpatterns = [
    *page.urlpatterns,
    *mcp_setup.routes(),
    path("chat/stream", _api("chat.ChatStreamView"), name="stream"),
    path("chat/turns/<str:turn_id>/stream", _api("turns.RejoinChatView"), name="rejoin"),
    path("chat/turns/<str:turn_id>/stop", _api("turns.StopView"), name="stop"),
    path("chat/requests/<str:key>", _api("turns.RequestView"), name="request"),
    path("api/v1/chat", _api("chat.PlainChatView"), name="plain"),
    path("api/v1/chat/stream", _api("chat.TraceStreamView"), name="trace"),
    path("api/v1/chat/stream/<str:turn_id>", _api("turns.RejoinTraceView"), name="rejoin-trace"),
    path("api/v1/agui", _api("agui.AgUiView"), name="agui"),
    path("api/v1/conversations/", _api("history.ConversationsView"), name="conversations"),
    path("api/v1/conversations/<str:key>/", _api("history.ConversationView"), name="conversation"),
    path("api/v1/conversations/<str:key>/messages/", _api("history.MessagesView"), name="messages"),
    path(
        "api/v1/conversations/<str:key>/messages/<int:message_id>/feedback/",
        _api("history.FeedbackView"),
        name="feedback",
    ),
    path(
        "api/v1/conversations/<str:key>/messages/<int:message_id>/tables/<int:index>.<str:extension>",
        _api("downloads.DownloadView"),
        name="download",
    ),
    re_path(r"^api/v1/conversations/.+/$", _api("service.NotFoundView")),
    path("api/v1/files/", _api("uploads.UploadView"), name="files"),
    path("api/v1/files/<str:file_id>/", _api("uploads.UnsentFileView"), name="file"),
    path(
        "api/v1/questions/<str:question_id>/rows.<str:extension>",
        _api("card_rows.CardRowsView"),
        name="card-rows",
    ),
    path("api/v1/saved-questions/", _api("saved.SavedQuestionsView"), name="saved-questions"),
    path(
        "api/v1/saved-questions/<str:key>/", _api("saved.SavedQuestionView"), name="saved-question"
    ),
    path("api/v1/saved-questions/<str:key>/run/", _api("saved.RunView"), name="saved-run"),
    path("api/v1/changes/", _api("feed.FeedView"), name="changes"),
    path("api/v1/schema/", _api("service.SchemaView"), name="schema"),
    path("health", _api("service.HealthView"), name="health"),
]
