"""The sample site's routes, but the plain view answers messages."""

from django.urls import path

from benchmarks.plain_django.view import chat
from chatproject import urls

urlpatterns = [path("chat/stream", chat), *urls.urlpatterns]
