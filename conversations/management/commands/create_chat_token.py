from argparse import ArgumentParser
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction


class Command(BaseCommand):
    help = "Print a user's API token, creating it if there is none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--replace", action="store_true", help="Revoke the old token first.")

    @transaction.atomic
    def handle(self, *args: Any, username: str, replace: bool, **options: Any) -> None:
        if not apps.is_installed("rest_framework.authtoken"):
            raise CommandError("Add 'rest_framework.authtoken' to INSTALLED_APPS and migrate.")
        tokens, users = apps.get_model("authtoken.Token").objects, get_user_model()
        try:
            user = users._default_manager.get_by_natural_key(username)
        except users.DoesNotExist:
            raise CommandError(f"There is no user {username!r}.") from None
        if replace:
            tokens.filter(user=user).delete()
        self.stdout.write(tokens.get_or_create(user=user)[0].key)
