"""Brings back the rows that an earlier release stored."""

from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader


@contextmanager
def rows_of_then(migration, file_name):
    """Load a file into the tables of `migration`, yield their models, and migrate forward."""
    node = ("conversations", migration)
    call_command("migrate", *node, verbosity=0)
    try:
        loader = MigrationLoader(connection)
        models = loader.project_state([node, *loader.graph.leaf_nodes("auth")]).apps
        models.get_model("auth.User").USERNAME_FIELD = "username"  # rows name their user
        with mock.patch("django.core.serializers.python.apps", models):
            call_command("loaddata", Path(__file__).with_name(file_name), verbosity=0)
        yield models
    finally:
        call_command("migrate", "conversations", verbosity=0)
