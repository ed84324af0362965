"""Marks and notes, also from pages that are out of date."""

import re

import pytest
from django.contrib.admin.models import LogEntry
from django.db.models import F

from conversations.admin import ConversationAdmin
from conversations.models import Conversation, ReviewNote, XiuxianChatMessage
from tests.conversations.admin.rows import (
    LIST,
    act,
    add_turn,
    conversation,
    logged_in,
    page_of,
    staff,
)
from tests.support.provider import Gate, says


def opened(client, row):
    """The hidden part of the review form."""
    return dict(
        re.findall(r'name="(seen\w*|last_note)" value="(\d+)"', client.get(page_of(row)).text)
    )


def seen_in_list(client):
    return re.findall(r'name="seen" value="(.*?)"', client.get(LIST).text)


def is_reviewed():
    return Conversation.objects.get().reviewed


def rate(api, answer, **feedback):
    message_id = answer.one("DONE")["messageId"]
    path = f"/api/v1/conversations/{answer.conversation_id}/messages/{message_id}/feedback/"
    assert api.request("PUT", path, feedback).status == 200


@pytest.mark.parametrize("mark", ["reviewed", "flagged"])
def test_saving_a_note_leaves_a_mark_that_was_set_meanwhile(boss, mark):
    row = conversation()
    form = opened(boss, row)
    Conversation.objects.update(**{mark: True})
    boss.post(page_of(row), form | {"note": "later"})
    assert getattr(Conversation.objects.get(), mark)


def test_a_review_does_not_write_the_owners_fields(boss):
    row = conversation("mine")
    boss.post(page_of(row), opened(boss, row) | {"mark": "flagged", "title": "forged"})
    assert Conversation.objects.get().title == "mine"


def test_two_reviewers_notes_are_both_kept_with_author_and_time(committed):
    row = conversation()
    reviewers = [logged_in(staff("change_conversation", first_name=name)) for name in ("A", "B")]
    forms = [opened(reviewer, row) for reviewer in reviewers]
    for reviewer, form, text in zip(reviewers, forms, ["one\r\ntwo\0", "three"], strict=True):
        reviewer.post(page_of(row), form | {"note": text})
    note = r'<strong>(\w)</strong>\s*<time [^>]*>\d{4}-.*?<p class="chat-text">(.*?)</p>'
    page = logged_in(staff("view_conversation")).get(page_of(row)).text
    assert re.findall(note, page, re.DOTALL) == [("A", "one\ntwo"), ("B", "three")]


@pytest.mark.parametrize(("texts", "kept"), [("aa", "aa"), ("aba", "aba"), (" ", "")])
def test_every_note_but_an_empty_one_is_kept(boss, texts, kept):
    row = conversation()
    for text in texts:
        boss.post(page_of(row), {"note": text})
    assert [note.text for note in row.notes.all()] == list(kept)


def test_a_double_click_stores_one_note_and_the_next_form_another(boss):
    row = conversation()
    for stored in 1, 2:
        form = opened(boss, row) | {"note": "same"}
        boss.post(page_of(row), form)
        boss.post(page_of(row), form)
        assert row.notes.count() == stored


def test_the_review_history_outlasts_its_reviewers_account(boss):
    row, author = conversation(), staff("change_conversation")
    logged_in(author).post(page_of(row), {"mark": "flagged"})
    author.delete()
    history = boss.get(f"{LIST}{row.pk}/history/").text
    assert author.username in history
    assert "status to flagged" in history


def test_a_note_outlasts_its_authors_account(boss):
    row, author = conversation(), staff("change_conversation")
    logged_in(author).post(page_of(row), {"note": "still here"})
    author.delete()
    assert re.search(f"(?s){author.username}.*still here", boss.get(page_of(row)).text)


@pytest.mark.parametrize("button", ["reviewed", "reviewed-next"])
def test_a_turn_that_the_reviewer_never_saw_is_not_marked(api, boss, button):
    first = api.send("hello")
    row = Conversation.objects.get()
    form = opened(boss, row)
    api.reply(first, "more")
    response = boss.post(page_of(row), form | {"mark": button, "note": "fine"}, follow=True)
    assert not is_reviewed()
    assert "have not seen yet" in response.text
    assert response.redirect_chain == [(page_of(row), 302)]
    assert ReviewNote.objects.get().text == "fine"


def test_a_thumbs_down_that_the_reviewer_never_saw_is_not_marked(api, boss):
    answer = api.send("hello")
    row = Conversation.objects.get()
    form = opened(boss, row)
    rate(api, answer, rating="down")
    boss.post(page_of(row), form | {"mark": "reviewed"})
    assert not is_reviewed()


@pytest.mark.parametrize(("rating", "stays_reviewed"), [("down", False), ("up", True)])
def test_a_thumbs_down_puts_a_conversation_back_in_the_queue(api, rating, stays_reviewed):
    answer = api.send("hello")
    Conversation.objects.update(reviewed=True)
    rate(api, answer, rating=rating)
    assert is_reviewed() == stays_reviewed


def test_a_review_of_half_an_answer_does_not_cover_the_rest(api, provider, boss):
    gate = Gate()
    provider.script(says("so far", gate, " and the rest"))
    stream = api.open("hello")
    row = Conversation.objects.get()
    boss.post(page_of(row), opened(boss, row) | {"mark": "reviewed"})
    assert is_reviewed()
    gate.set()
    stream.finish()
    assert not is_reviewed()


def test_the_action_leaves_what_has_moved_on_since_the_list_was_drawn(boss):
    still, moved = conversation(), conversation()
    seen = seen_in_list(boss)
    Conversation.objects.filter(pk=moved.pk).update(revision=F("revision") + 1)
    act(boss, "mark_reviewed", [still, moved], seen=seen)
    assert list(Conversation.objects.filter(reviewed=True)) == [still]
    assert "something new to read: 1" in boss.get(LIST).text


def test_open_next_works_through_the_filtered_list(boss):
    older, _, newer = (conversation(topic_id=topic) for topic in "aba")
    kept = "?_changelist_filters=topic%3Da"
    form = {"mark": "reviewed-next", "seen": 0}
    assert boss.post(page_of(newer) + kept, form).url == page_of(older) + kept
    assert boss.post(page_of(older) + kept, form).url == f"{LIST}?topic=a"
    assert set(Conversation.objects.filter(reviewed=True)) == {older, newer}


def test_saving_stays_on_the_same_page_of_the_transcript(boss):
    row = conversation()
    add_turn(row)
    assert boss.post(f"{page_of(row)}?page=1", {"note": "x"}).url == f"{page_of(row)}?page=1"


def test_actions_mark_and_log_only_the_rows_that_change(boss):
    chosen, other = conversation(), conversation()
    for action in "flag", "mark_reviewed", "flag":
        act(boss, action, [chosen])
    assert list(Conversation.objects.filter(flagged=True, reviewed=True)) == [chosen]
    act(boss, "unflag", [chosen, other])
    assert not Conversation.objects.filter(flagged=True).exists()
    assert [entry.object_id for entry in LogEntry.objects.all()] == [str(chosen.pk)] * 3


def test_the_history_says_what_was_set_in_the_readers_language(boss):
    row = conversation()
    boss.post(page_of(row), {"mark": "flagged", "note": "odd"})
    act(boss, "unflag", [row])
    history = boss.get(f"{LIST}{row.pk}/history/", headers={"Accept-Language": "zh-CN"}).text
    history = history.partition('id="change-history"')[2]
    said = re.findall(r"<td>(.*?)</td>\s*</tr>", history)
    assert sorted(said) == ["已修改状态为已标记。", "已修改状态为未标记。", "添加了 备注“#1”。"]


@pytest.mark.parametrize("source", ["tab", "list"])
@pytest.mark.parametrize(
    ("colleague", "button", "action"),
    [
        (["reviewed", "unreviewed"], "reviewed", "mark_reviewed"),
        (["unflagged", "flagged"], "unflagged", "unflag"),
    ],
)
def test_a_colleagues_newer_call_for_attention_stays(boss, source, colleague, button, action):
    row = conversation(flagged=True)
    form, seen = opened(boss, row), seen_in_list(boss)
    for mark in colleague:
        boss.post(page_of(row), opened(boss, row) | {"mark": mark})
    if source == "tab":
        boss.post(page_of(row), form | {"mark": button})
    else:
        act(boss, action, [row], seen=seen)
    assert Conversation.objects.values_list("reviewed", "flagged").get() == (False, True)


def test_a_colleagues_flag_does_not_hinder_a_review(boss):
    row = conversation()
    form = opened(boss, row)
    act(boss, "flag", [row])
    boss.post(page_of(row), form | {"mark": "reviewed"})
    assert Conversation.objects.values_list("reviewed", "flagged").get() == (True, True)


def test_select_all_marks_only_what_the_list_showed(boss, monkeypatch):
    monkeypatch.setattr(ConversationAdmin, "list_per_page", 1)
    conversation("on the next page")
    shown = conversation()
    seen = seen_in_list(boss)
    conversation("begun since")
    act(boss, "mark_reviewed", [shown], seen=seen, select_across=1)
    assert list(Conversation.objects.filter(reviewed=True)) == [shown]
    assert "not on this page: 2" in boss.get(LIST).text


def test_a_long_transcript_is_reviewed_once_every_page_was_shown(boss):
    row = conversation()
    XiuxianChatMessage.objects.bulk_create(
        XiuxianChatMessage(conversation=row, role="user") for _ in range(100)
    )
    form = opened(boss, row) | {"mark": "reviewed"}
    assert boss.post(page_of(row), form, follow=True).context["page"].number == 1
    assert not is_reviewed()
    boss.post(page_of(row), form)
    assert is_reviewed()


@pytest.mark.parametrize("kept", ["", "?_changelist_filters=reviewed__exact%3D0"])
def test_open_next_goes_down_the_list_and_then_to_its_top(boss, kept):
    last, middle, first = conversation(), conversation(), conversation()
    form = {"mark": "reviewed-next", "seen": 0}
    assert boss.post(page_of(middle) + kept, form).url == page_of(last) + kept
    assert boss.post(page_of(last) + kept, form).url == page_of(first) + kept
