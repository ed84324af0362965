"""The sample site's routes: the admin, and the chat at the root."""

from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.urls import include, path

from conversations.page.login_limits import LimitedLoginForm, limited_login


class AdminLoginForm(LimitedLoginForm, AdminAuthenticationForm):
    """The admin's login, with the same limit on wrong passwords as the chat's."""


admin.site.login_form = AdminLoginForm

urlpatterns = [
    path("admin/login/", limited_login(admin.site.login)),
    path("admin/", admin.site.urls),
    path("", include("conversations.urls")),
]
