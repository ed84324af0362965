from django.urls import include, path

from chatproject import urls

urlpatterns = [path("", include("oauth2_provider.urls")), *urls.urlpatterns]
