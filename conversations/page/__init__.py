"""The chat page, with its login, logout and language switch."""

from django.contrib.auth.decorators import login_not_required
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_POST
from django.views.i18n import set_language

from conversations.common.lazy_views import LazyView

chat_page = LazyView("conversations.page.chat.chat_page")

# Nothing here takes an address such as login/, which the host project may be using.
urlpatterns = [
    path("", chat_page, name="page"),
    re_path(r"^c/(?P<key>[^/]+)/?$", chat_page, name="page-conversation"),
    path("chat/saved", chat_page, {"template": "conversations/saved/page.html"}, name="saved"),
    path("chat/panel", LazyView("conversations.panel.views.panel_document"), name="panel"),
    path("chat/session", LazyView("conversations.page.session.current_session"), name="session"),
    path("chat/logged-out", LazyView("conversations.page.session.logged_out"), name="logged-out"),
    path("chat/login", LazyView("conversations.page.login.LoginView"), name="login"),
    path("chat/logout", LazyView("conversations.page.login.LogoutView"), name="logout"),
    path(
        "chat/language",
        login_not_required(require_POST(csrf_protect(set_language))),
        name="language",
    ),
]
