"""The base of the commands that act for one user, under that user's tenant and permissions."""

from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.http import HttpRequest

from conversations import conf
from conversations.management.acting import as_user
from conversations.management.users import user_named
from conversations.teaching.lesson_files import BadFile


class UserCommand(BaseCommand):
    """Calls `handle_request` as the site would call a view for USERNAME."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Take the user, and the host that the site may need to tell the tenant."""
        parser.add_argument("username", metavar="USERNAME")
        parser.add_argument("--host", default="", help="Where tenants differ by host name.")

    def handle(self, *args: Any, username: str, host: str, **options: Any) -> None:
        """Refuse a user who may not chat."""
        try:
            as_user(user_named(username), partial(self._handle_permitted, options), host)
        except (BadFile, ImproperlyConfigured) as error:
            raise CommandError(str(error)) from None

    def _handle_permitted(self, options: dict[str, Any], request: HttpRequest) -> None:
        if not (request.user.is_active and conf.assistant().has_permission(request)):
            raise CommandError(f"{request.user} may not use the assistant.")
        self.handle_request(request, **options)

    def handle_request(self, request: HttpRequest, *args: Any, **options: Any) -> None:
        """Do the command's work."""
        raise NotImplementedError
