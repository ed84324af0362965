"""The entries for INSTALLED_APPS. They import nothing heavy, so that `django.setup()` is quick."""

from importlib import import_module

from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

from conversations.checks import check_chat, check_mysql, check_project


class ConversationsConfig(AppConfig):
    """The chat's tables, routes, page and admin."""

    name = "conversations"
    verbose_name = _("Chat")
    default_auto_field = "django.db.models.BigAutoField"

    def import_models(self) -> None:
        """Add the teaching package's. They build on `conversations.models`, so it cannot."""
        super().import_models()
        import_module("conversations.teaching.models")

    def ready(self) -> None:
        """Register the system checks, and listen for approved changes."""
        from agent.approvals.signals import values_changed
        from conversations.management.after_migrate import check_stored_queries
        from conversations.panel.changed_rows import remember

        values_changed.connect(remember)
        post_migrate.connect(check_stored_queries, sender=self)
        checks.register(check_project, "xiuxian_chat")
        checks.register(check_chat, "xiuxian_chat")
        checks.register(check_mysql, checks.Tags.database)


class DaphneConfig(AppConfig):
    """List this in place of "daphne" to get its `runserver`, which can stream.

    daphne's own entry imports Twisted into every process, cron jobs included.
    """

    name = "daphne"
    default = False
