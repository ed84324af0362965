"""Copies the review history out of the admin's log, and indexes the tables that are stored."""

from typing import Any

from django.apps import apps as installed
from django.contrib.auth import get_user_model
from django.db import migrations

BATCH = 500
CHANGE = 2


def copy_history(apps: Any, schema_editor: Any) -> None:
    """The admin is optional, so this migration cannot depend on it, and looks for its table."""
    connection = schema_editor.connection
    if not installed.is_installed("django.contrib.admin"):
        return
    log = installed.get_model("admin.LogEntry")
    if log._meta.db_table not in connection.introspection.table_names():
        return
    conversations = apps.get_model("conversations.Conversation").objects.using(connection.alias)
    if not (kept := {str(pk) for pk in conversations.values_list("pk", flat=True)}):
        return
    entries = log.objects.using(connection.alias).filter(
        content_type__app_label="conversations",
        content_type__model="conversation",
        action_flag=CHANGE,
    )
    login = f"user__{get_user_model().USERNAME_FIELD}"
    rows = entries.order_by("pk").values_list("object_id", login, "change_message", "action_time")
    event = apps.get_model("conversations.ReviewEvent")
    events = [
        event(conversation_id=pk, reviewer_name=name, change_message=change, created_at=time)
        for pk, name, change, time in rows
        if pk in kept
    ]
    event.objects.using(connection.alias).bulk_create(events, BATCH)


def name_authors(apps: Any, schema_editor: Any) -> None:
    """Give each note its author's login."""
    database, users = schema_editor.connection.alias, get_user_model()
    notes = apps.get_model("conversations.ReviewNote").objects.using(database).order_by()
    for pk in notes.exclude(author=None).values_list("author", flat=True).distinct():
        author = users._base_manager.using(database).filter(pk=pk)
        name = author.values_list(users.USERNAME_FIELD, flat=True).get()
        notes.filter(author=pk).update(author_name=name)


def index_tables(apps: Any, schema_editor: Any) -> None:
    """Do for each stored answer what the end of a turn does from now on."""
    database = schema_editor.connection.alias
    messages = apps.get_model("conversations.XiuxianChatMessage").objects.using(database)
    table_text = apps.get_model("conversations.TableText")
    answers = messages.filter(metadata__has_key="tables").exclude(status="running")
    answers, last = answers.order_by("pk").values_list("pk", "metadata"), 0
    while batch := list(answers.filter(pk__gt=last)[:BATCH]):
        last = batch[-1][0]
        table_text.objects.using(database).bulk_create(
            table_text(message_id=pk, text=_cells(metadata["tables"])) for pk, metadata in batch
        )


def _cells(tables: list[dict[str, Any]]) -> str:
    cells = (cell for table in tables for row in table["rows"] for cell in row)
    return "\n".join(dict.fromkeys(str(cell) for cell in cells if cell is not None))


def empty(apps: Any, schema_editor: Any) -> None:
    """Leave nothing that would be stored twice when migrating forward again."""
    for name in "ReviewEvent", "TableText":
        apps.get_model("conversations", name).objects.using(schema_editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [("conversations", "0013_review_events_and_table_text")]

    operations = [
        migrations.RunPython(copy_history, empty),
        migrations.RunPython(name_authors, migrations.RunPython.noop),
        migrations.RunPython(index_tables, empty),
    ]
