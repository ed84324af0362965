"""`manage.py export_lessons`"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.http import HttpRequest

from conversations.common.tenants import tenant_of
from conversations.management.user_command import UserCommand
from conversations.teaching.lesson_files import as_csv


class Command(UserCommand):
    """Writes what staff have taught to a file that a team can keep in git."""

    help = "Write the definitions and verified questions of USERNAME's tenant to a CSV file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Take the file's path."""
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE.csv")

    def handle_request(self, request: HttpRequest, *, file: Path, **options: Any) -> None:
        """Replace the file."""
        if file.suffix.lower() != ".csv":
            raise CommandError("The file's name must end in .csv.")
        try:
            file.write_bytes("".join(as_csv(tenant_of(request))).encode())
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error}") from None
        self.stdout.write(f"Wrote {file}.")
