from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class ConversationsConfig(AppConfig):
    name = "conversations"
    verbose_name = _("Chat")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from conversations.checks import check_setup

        checks.register(check_setup, "xiuxian_chat")
