"""The command that sets up the sample sect and serves it."""

import os
import secrets
from argparse import ArgumentParser
from typing import Any

from daphne.server import Server
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import connection, connections, transaction

from chatproject.sect.accounts import create_sample_accounts, sample_accounts
from chatproject.sect.models import Cultivator, DemoMark
from chatproject.sect.sample import load_sample
from chatproject.sect.sample.ledger import fill_ledger
from chatproject.sect.sample.lessons import load_lessons
from conversations import conf
from conversations.common import mcp_setup


class Command(BaseCommand):
    """`manage.py demo`."""

    help = "Set up the sample sect and serve it on this machine, with no login needed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Only the port can be chosen."""
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        """Refuse a database with real users; otherwise add what is missing, and serve."""
        if not conf.config().mock_users:
            raise CommandError("Start the demo with `manage.py demo` or `xiuxian-chat demo`.")
        if not 0 < port < 65536:
            raise CommandError("--port must be from 1 to 65535.")
        if _has_rows(User) and not _has_rows(DemoMark):
            raise CommandError(
                "This database has users and was not set up by demo, which would open it to "
                "callers with no login. Point CHAT_DATA_DIR or DATABASE_URL at an empty one."
            )
        call_command("migrate", verbosity=0)
        # Printed before serving: a new password must not be lost if the port is taken.
        self.stdout.write(f"Admin login: {_set_up()}")
        connections.close_all()
        self._serve(port)

    def _serve(self, port: int) -> None:
        from chatproject.asgi import application

        def announce() -> None:
            address = f"http://127.0.0.1:{port}/"
            self.stdout.write(f"Model: {conf.provider().name}")
            self.stdout.write(f"Chat:  {address}\nAdmin: {address}admin/")
            mcp = f"{address}mcp" if conf.config().mcp else f"off; it needs {mcp_setup.INSTALL_SDK}"
            self.stdout.write(f"MCP:   {mcp}\nStop with Ctrl+C.")
            self.stdout.flush()

        endpoint = f"tcp:port={port}:interface=127.0.0.1:backlog=1024"
        server = Server(application, [endpoint], ready_callable=announce)
        server.run()
        if server.abort_start:
            raise CommandError(f"Port {port} is not free. Choose another with --port.")


def _has_rows(model: type[User | DemoMark]) -> bool:
    return model._meta.db_table in connection.introspection.table_names() and model.objects.exists()


@transaction.atomic
def _set_up() -> str:
    """Add what is missing, and say how to log in."""
    DemoMark.objects.get_or_create()
    if not Cultivator.objects.exists():
        load_sample()
    fill_ledger()
    create_sample_accounts()
    load_lessons(list(sample_accounts().values()))
    if User.objects.filter(username="admin").exists():
        return "admin, with the same password as before (`changepassword admin` sets a new one)"
    given = os.environ.get("DJANGO_SUPERUSER_PASSWORD")
    password = given or secrets.token_urlsafe(12)
    User.objects.create_superuser("admin", password=password)
    return "admin, with DJANGO_SUPERUSER_PASSWORD" if given else f"admin, password: {password}"
