"""`manage.py describe_assistant`"""

from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.http import HttpRequest

from conversations import conf
from conversations.management.users import user_named, with_request


class Command(BaseCommand):
    """Shows a developer what one user's assistant has, and what it lacks."""

    help = "Print a user's tables, columns, changes and actions, and what is withheld and why."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """The user, and the host name under which they use the site."""
        parser.add_argument("username")
        parser.add_argument("--host", default="", help="By default, the first of ALLOWED_HOSTS.")

    def handle(self, *args: Any, username: str, host: str, **options: Any) -> None:
        """Request each list as that user would. Nothing is written."""
        user = user_named(username)
        self.stdout.write("\n".join(with_request(user, host, partial(_describe, username))))


def _describe(username: str, request: HttpRequest) -> list[str]:
    from agent.description import describe_access

    assistant = conf.assistant()
    if not assistant.has_permission(request):
        raise CommandError(f"{username} may not chat: the Assistant's permission refuses them.")
    return list(describe_access(assistant, request))
