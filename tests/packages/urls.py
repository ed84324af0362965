from django.urls import path

from chatproject.urls import urlpatterns
from tests.packages.store.admin import site

urlpatterns = [path("store/", site.urls), *urlpatterns]
