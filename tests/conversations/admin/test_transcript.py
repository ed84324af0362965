"""What a transcript shows, and reviewing it."""

import re
from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.utils import timezone

from conversations.models import Conversation
from tests.conversations.admin.rows import (
    LIST,
    MESSAGES,
    act,
    add_turn,
    ask,
    conversation,
    logged_in,
    page_of,
    staff,
)

UNMARKED = {"initial-reviewed": "False", "initial-flagged": "False", "initial-review_note": ""}


def shown(client, row, query=""):
    """The page without the raw metadata, which repeats everything."""
    text = client.get(page_of(row) + query).text
    return re.sub(r"</summary>\s*<pre>.*?</pre>", "", text, flags=re.DOTALL)


def test_every_part_of_a_turn_is_shown(boss):
    step = {"toolName": "outer", "toolInput": {"q": "剑"}, "toolOutput": '{"a": "\\u5f20\\ud800"}'}
    inner = {"toolName": "inner", "toolOutput": "[cut", "status": "error", "durationMs": 7}
    metadata = {
        "model": "some:model",
        "thinking": "pondering",
        "planThinking": "scheming",
        "plan": {"steps": [{"step": 1, "action": "look", "reason": "to know"}]},
        "progress": [{"tool": "outer", "content": "searching"}],
        "steps": [step | {"subSteps": [inner]}],
        "usage": {"inputTokens": 11, "outputTokens": 7},
        "firstTokenMs": 250,
        "durationMs": 1500,
        "write": {"output": "moved him"},
        "error": {"code": "TIMEOUT", "message": "too slow"},
    }
    row = conversation("q", "**bold**", turn={"status": "failed", "metadata": metadata})
    text = shown(boss, row)
    for part in (
        *("<strong>bold</strong>", "some:model", "pondering", "scheming", "to know", "searching"),
        *("outer", "剑", "张", "inner", "[cut", "7 ms", "11 in, 7 out", "first token 250 ms"),
        *("took 1.5 s", "moved him", "TIMEOUT", "too slow"),
    ):
        assert part in text


def test_a_real_choice_and_a_real_approval_are_shown(demo, boss):
    asked = demo.send("查询张三")
    demo.reply(asked, "第二个")
    approval = demo.reply(asked, "把王五调到剑峰")
    demo.reply(asked, selectedId=approval.candidate_ids[1])
    text = shown(boss, Conversation.objects.get())
    assert re.findall(r'chosen" data-id="(.*?)"', text) == ["U022", approval.candidate_ids[1]]
    assert re.findall(r"Chosen (in words|by a click) at \d{4}", text) == ["in words", "by a click"]
    assert "chat-question approval rejected" in text


def test_candidates_link_only_to_pages_that_the_reviewer_may_open(boss):
    row = conversation()
    for label in "sect.cultivator", "testapp.person", "gone.model":
        ask(row, "superseded", [{"id": "a/b", "label": label}], candidateModel=label)
    link = r'<a href="(/admin/[^"]*/change/)">'
    assert re.findall(link, shown(boss, row)) == ["/admin/sect/cultivator/a_2Fb/change/"]
    assert re.findall(link, shown(logged_in(staff("view_conversation")), row)) == []


def test_an_approval_past_its_hour_reads_expired(boss):
    row = conversation()
    ask(row, kind="approval", expiresAt=timezone.now() - timedelta(minutes=1))
    assert ">expired<" in shown(boss, row)


def test_a_long_transcript_has_pages_and_a_message_leads_to_its_own(boss, monkeypatch):
    monkeypatch.setattr("conversations.admin.conversation.PAGE_MESSAGES", 2)
    row = conversation("q", "answer-1")
    middle = add_turn(row, answer="answer-2").answer
    add_turn(row, answer="answer-3")
    link = f"?message={middle.pk}"
    assert page_of(row) + link in boss.get(f"{MESSAGES}{middle.pk}/change/").text
    for query, number in ("", "3"), ("?page=1", "1"), (link, "2"), ("?message=²&page=99", "3"):
        text = shown(boss, row, query)
        assert re.findall(r"answer-(\d)", text) == [number]
        assert ("data-latest" in text) == (number == "3")


def test_a_review_writes_only_what_the_reviewer_changed(boss):
    row = conversation()
    Conversation.objects.update(title="renamed", flagged=True, review_note="a colleague's")
    boss.post(page_of(row), UNMARKED | {"reviewed": "on", "review_note": "", "title": "forged"})
    row.refresh_from_db()
    assert (row.reviewed, row.flagged) == (True, True)
    assert (row.title, row.review_note) == ("renamed", "a colleague's")
    assert "Reviewed" in boss.get(f"{LIST}{row.pk}/history/").text


def test_saving_a_note_does_not_mark_a_newer_turn_as_reviewed(boss):
    row = conversation(reviewed=False)
    seen = UNMARKED | {"initial-reviewed": "True", "reviewed": "on"}
    boss.post(page_of(row), seen | {"review_note": "one\r\ntwo"})
    row.refresh_from_db()
    assert (row.reviewed, row.review_note) == (False, "one\ntwo")


def test_open_next_works_through_the_filtered_list(boss):
    older, _, newer = (conversation(topic_id=topic) for topic in "aba")
    kept = "?_changelist_filters=topic%3Da"
    form = UNMARKED | {"_review_next": "1"}
    assert boss.post(page_of(newer) + kept, form).url == page_of(older) + kept
    assert boss.post(page_of(older) + kept, form).url == f"{LIST}?topic=a"
    assert set(Conversation.objects.filter(reviewed=True)) == {older, newer}


def test_actions_mark_the_selected_rows_and_enter_their_history(boss):
    chosen, other = conversation(), conversation()
    for action in "flag", "mark_reviewed", "flag":
        act(boss, action, [chosen])
    assert list(Conversation.objects.filter(flagged=True, reviewed=True)) == [chosen]
    act(boss, "unflag", [chosen, other])
    assert not Conversation.objects.filter(flagged=True).exists()
    assert [entry.object_id for entry in LogEntry.objects.all()] == [str(chosen.pk)] * 3
