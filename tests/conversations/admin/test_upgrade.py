"""Notes and answers that were stored before there were lists of notes and of problems."""

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from conversations.models import Conversation
from tests.conversations.admin.rows import LIST, listed, refused, staff

BEFORE = ("conversations", "0003_same_rules_on_every_database")


def cards(typed, *labels):
    candidates = [{"id": label, "label": label, "description": "天灵根"} for label in labels]
    return {"kind": "choice", "question": "?", "query": typed, "candidates": candidates}


ANSWERS = [
    cards("张三", "张三（丹峰）", "张三（剑峰）"),
    cards("zhangsan", "张三（丹峰）", "张三（剑峰）"),
    cards("ann lee", "#1 - Ann Lee", "#2 - Ann Lee"),
    cards("张", "张三（丹峰）", "张伟（剑峰）"),
    cards("lisi", "李四（丹峰）"),
    {"steps": [refused("find", "没有找到与“无名”匹配的修士。"), refused("transfer")]},
    {"steps": [refused("find", "No cultivator matches “无名”.")]},
]


def store_as_before():
    models = MigrationLoader(connection).project_state(BEFORE).apps
    conversations = models.get_model("conversations.Conversation").objects
    conversations.create(user_id=staff().pk, title="no note")
    row = conversations.create(user_id=staff().pk, title="noted", review_note="再看看\n第二行")
    for metadata in ANSWERS:
        message = row.messages.create(role="assistant", metadata=metadata)
        if "candidates" in metadata:
            row.questions.create(message=message, state="answered", paused={}, first_message_id=0)


def test_old_notes_are_kept_and_old_answers_are_ranked_and_searched(boss):
    call_command("migrate", *BEFORE, verbosity=0)
    try:
        store_as_before()
    finally:
        call_command("migrate", "conversations", verbosity=0)

    notes = {row.title: [note.text for note in row.notes.all()] for row in listed(boss)}
    assert notes == {"no note": [], "noted": ["再看看\n第二行"]}
    assert [row.title for row in listed(boss, q="天灵根")] == ["noted"]
    rankings = boss.get(f"{LIST}overview/").context["rankings"]
    counted = {
        r["kind"]: {row["latest"].subject: row["times"] for row in r["rows"]} for r in rankings
    }
    assert counted == {
        "ambiguous": {"张三": 2, "ann lee": 1},
        "unmatched": {"无名": 2},
        "tool": {"transfer": 1},
        "query": {},
    }


def test_old_reviews_outlast_their_reviewer_and_old_tables_are_searched(boss):
    before, reviewer = ("conversations", "0011_client"), staff()
    call_command("migrate", *before, verbosity=0)
    try:
        models = MigrationLoader(connection).project_state(before).apps
        row = models.get_model("conversations.Conversation").objects.create(user_id=staff().pk)
        row.notes.create(author_id=reviewer.pk, text="seen")
        row.messages.create(role="assistant", metadata={"tables": [{"rows": [["far down"]]}]})
        kind = ContentType.objects.get_for_model(Conversation)
        logged = {"object_id": row.pk, "action_flag": CHANGE, "change_message": "Flagged."}
        LogEntry.objects.create(user=reviewer, content_type=kind, **logged)
    finally:
        call_command("migrate", "conversations", verbosity=0)
    reviewer.delete()
    [found] = listed(boss, q="far down")
    assert found.notes.get().author_name == reviewer.username
    assert "Flagged." in boss.get(f"{LIST}{row.pk}/history/").text
