"""What a reviewer sees where several tenants share the chat's tables."""

import html
import re
from types import SimpleNamespace

import aiohttp
import pytest
from django.contrib.auth.models import User

from agent import Assistant
from conversations import conf
from conversations.common.tenants import tenant_of
from conversations.models import Conversation
from tests.conversations.admin.rows import (
    LIST,
    MESSAGES,
    act,
    conversation,
    listed,
    logged_in,
    page_of,
    staff,
)
from tests.conversations.admin.sockets import socket_opener

REVIEWING = ("change_conversation", "view_xiuxianchatmessage")


@pytest.fixture(autouse=True)
def rows(committed, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "tests.testapp.tenants.middleware"]
    return SimpleNamespace(
        ours=conversation("our word", tenant="a"),
        theirs=conversation(
            "their word", tenant="b", owner="stranger", topic_id="theirs", turn={"model": "theirs"}
        ),
        outside=conversation("outside word", tenant=""),
        old=conversation("old word", tenant=None),
    )


def under(tenant, user):
    client = logged_in(user)
    client.defaults["HTTP_VARIABLE_TENANT"] = tenant
    return client


@pytest.fixture
def reviewer(rows):
    return under("a", staff(is_superuser=True))


@pytest.mark.parametrize("parameters", [{}, {"q": "word"}])
def test_the_list_has_only_the_tenants_own(reviewer, rows, parameters):
    assert set(listed(reviewer, **parameters)) == {rows.ours}


def test_so_has_the_list_of_messages(reviewer, rows):
    assert {row.conversation for row in listed(reviewer, MESSAGES)} == {rows.ours}


@pytest.mark.parametrize("whose", ["theirs", "old"])
def test_no_page_of_another_tenants_conversation_opens(reviewer, rows, whose):
    row = getattr(rows, whose)
    base, message = f"{LIST}{row.pk}", row.messages.first()
    pages = [f"{base}/{page}/" for page in ("change", "latest", "history", "delete")]
    for page in [*pages, f"{MESSAGES}{message.pk}/change/"]:
        assert reviewer.get(page).status_code in (302, 404), page


def test_no_filter_names_another_tenants_model_topic_or_owner(reviewer, rows):
    page = reviewer.get(LIST, {"owner": rows.theirs.user_id}).text
    assert not re.search("theirs|stranger", page)


def test_the_overview_counts_only_what_the_list_has(reviewer):
    assert reviewer.get(f"{LIST}overview/").context["panels"][0]["figure"] == "1"


def test_an_export_leaves_out_another_tenants_conversation(reviewer, rows):
    exported = act(reviewer, "export_csv", [rows.ours, rows.theirs]).getvalue().decode()
    assert re.findall(r"user,completed,(\w+) word", exported) == ["our"]


def test_deleting_a_user_does_not_show_what_they_said_under_another_tenant(reviewer, rows):
    page = reviewer.get(f"/admin/auth/user/{rows.theirs.user_id}/delete/")
    assert "their word" not in page.text


def test_outside_any_tenant_a_reviewer_sees_what_was_said_outside(rows):
    assert set(listed(logged_in(staff(*REVIEWING)))) == {rows.outside}


def test_outside_any_tenant_a_superuser_sees_all(boss):
    assert len(listed(boss)) == 4


def test_the_socket_opens_only_with_the_pass_of_its_own_page_and_session(
    reviewer, rows, server, monkeypatch
):
    def connect(client, address):
        cookie = {"Cookie": f"sessionid={client.session.session_key}"}
        return open_socket(server.url + address, origin=server.url, headers=cookie)

    monkeypatch.setattr("conversations.admin.ConversationAdmin.has_socket", True)
    page = reviewer.get(page_of(rows.ours)).text
    address = html.unescape(re.search('data-socket="(.*?)"', page)[1])
    with socket_opener() as open_socket:
        assert connect(reviewer, address).next() == {"type": "changed"}
        for attempt in [
            (reviewer, page_of(rows.theirs)),
            (reviewer, address.replace(page_of(rows.ours), page_of(rows.theirs))),
            (under("b", staff(*REVIEWING)), address),
        ]:
            with pytest.raises(aiohttp.WSServerHandshakeError, match=r"^403"):
                connect(*attempt)


def test_a_site_without_tenants_hides_nothing_on_another_host(api, settings):
    Conversation.objects.all().delete()
    api.send("hello")
    settings.ALLOWED_HOSTS = ["office.test"]
    client = logged_in(staff(*REVIEWING))
    client.defaults["HTTP_HOST"] = "office.test"
    assert [row.title for row in listed(client)] == ["hello"]


@pytest.mark.parametrize(
    ("tenant", "key"),
    [
        (SimpleNamespace(pk=7), "7"),
        ("red", "red"),
        (SimpleNamespace(pk=1, schema_name="public"), ""),
        (object(), ""),
    ],
)
def test_the_tenant_on_the_request(rf, tenant, key):
    request = rf.get("/")
    request.tenant = tenant
    assert tenant_of(request) == key


def test_a_scope_of_the_user_is_no_tenant(rf):
    scopes = pytest.importorskip("django_scopes")
    with scopes.scope(owner=User(pk=3)):
        assert tenant_of(rf.get("/")) == ""


def test_the_projects_own_get_tenant_decides(rf, monkeypatch):
    monkeypatch.setattr(conf, "assistant", ShopAssistant)
    assert [tenant_of(rf.get(path)) for path in ("/?shop=red", "/")] == ["red", ""]


class ShopAssistant(Assistant):
    def get_tenant(self, request):
        return request.GET.get("shop")


@pytest.mark.parametrize(("assistant", "count"), [(Assistant, 1), (ShopAssistant, 0)])
def test_the_first_releases_rows_are_reviewed_only_on_a_site_without_tenants(
    monkeypatch, assistant, count
):
    Conversation.objects.exclude(tenant=None).delete()
    monkeypatch.setattr(conf, "assistant", assistant)
    assert len(listed(logged_in(staff(*REVIEWING)))) == count
