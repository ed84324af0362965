from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SectConfig(AppConfig):
    name = "chatproject.sect"
    verbose_name = _("Sect")
