"""Who may see and change what, on every HTTP route, and on another project's admin site."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from conversations.models import (
    Conversation,
    Offer,
    Problem,
    Question,
    ReviewNote,
    Turn,
    XiuxianChatMessage,
)
from tests.conversations.admin.rows import (
    LIST,
    MESSAGES,
    act,
    ask,
    conversation,
    logged_in,
    namesakes,
    page_of,
    staff,
)

TABLES = [Conversation, XiuxianChatMessage, Turn, Question, Offer, ReviewNote, Problem]


@pytest.fixture
def row(committed):
    row = conversation("top-secret", note="odd")
    ask(row, **namesakes("top-secret"))
    return row


def routes(row):
    message = row.messages.earliest("pk")
    return [
        *(LIST, f"{LIST}?q=top", f"{LIST}overview/", f"{LIST}add/", MESSAGES, f"{MESSAGES}add/"),
        *(f"{LIST}{row.pk}/{view}/" for view in ("change", "latest", "history", "delete")),
        *(f"{MESSAGES}{message.pk}/{view}/" for view in ("change", "history", "delete")),
    ]


@pytest.mark.parametrize("who", ["anonymous", "not staff", "no permission"])
def test_without_the_view_permission_no_route_shows_anything(row, who):
    client = Client()
    if who == "not staff":
        client = logged_in(staff("view_conversation", "view_xiuxianchatmessage", is_staff=False))
    elif who == "no permission":
        client = logged_in(staff("view_cultivator"))
    responses = [method(url) for url in routes(row) for method in (client.get, client.post)]
    responses += [act(client, action, [row]) for action in ("export_csv", "export_json_lines")]
    for response in responses:
        assert response.status_code == 403 or response.url.startswith("/admin/login/")
        assert "top-secret" not in response.text
    assert "/admin/conversations/" not in client.get("/admin/").text


def test_a_viewer_reads_and_exports_but_cannot_review_or_delete(row):
    viewer = logged_in(staff("view_conversation"))
    assert "conversation_form" not in viewer.get(page_of(row)).text
    for url in LIST, page_of(row), f"{LIST}{row.pk}/latest/", f"{LIST}overview/":
        assert "top-secret" in viewer.get(url).text
    assert b"top-secret" in act(viewer, "export_csv", [row]).getvalue()
    assert viewer.post(page_of(row), {"mark": "flagged"}).status_code == 403
    act(viewer, "flag", [row])
    act(viewer, "delete_selected", [row], post="yes")
    assert not Conversation.objects.get().flagged


def test_not_even_a_superuser_adds_edits_or_deletes_a_message(row, boss):
    message = row.messages.earliest("pk")
    for url in "add/", f"{message.pk}/change/", f"{message.pk}/delete/":
        assert boss.post(MESSAGES + url, {"content": "x", "post": "yes"}).status_code == 403
    form = {"action": "delete_selected", "_selected_action": message.pk, "post": "yes"}
    boss.post(MESSAGES, form)
    assert XiuxianChatMessage.objects.get(pk=message.pk).content == "top-secret"


@pytest.mark.parametrize("how", ["page", "action", "owner"])
def test_deleting_a_conversation_or_its_owner_takes_every_row(row, how):
    client = logged_in(staff("view_conversation", "delete_conversation", "delete_user"))
    url = f"/admin/auth/user/{row.user_id}/delete/" if how == "owner" else f"{LIST}{row.pk}/delete/"
    for form in {}, {"post": "yes"}:
        if how == "action":
            response = act(client, "delete_selected", [row], **form)
        else:
            response = client.post(url, form)
        assert response.status_code == 302 if form else "top-secret" in response.text
    assert [table.objects.count() for table in TABLES] == [0] * len(TABLES)


def test_deleting_an_owner_needs_the_right_to_delete_conversations(row):
    client = logged_in(staff("delete_user"))
    url = f"/admin/auth/user/{row.user_id}/delete/"
    assert "top-secret" not in client.get(url).text
    assert client.post(url, {"post": "yes"}).status_code == 403
    assert User.objects.filter(pk=row.user_id).exists()


def test_another_admin_site_keeps_to_its_own_addresses_and_rows(row, boss, settings):
    settings.ROOT_URLCONF = "tests.conversations.admin.office_urls"
    ours = conversation("visible", topic_id="ours")
    base = "/back/office/conversations/conversation/"
    setback = f"?setback={Problem.objects.get().key}"
    for view in "", setback, "overview/", f"{ours.pk}/change/", f"{ours.pk}/latest/":
        response = boss.get(base + view)
        assert response.status_code == 200
        assert "top-secret" not in response.text
        assert '"/admin/' not in response.text
    assert boss.get(f"{base}{row.pk}/latest/").status_code == 404
