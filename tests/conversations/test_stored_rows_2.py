"""Rows that the server of 0.2.0 wrote. Each conversation's id says what happened in it."""

import csv
import io
import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from chatproject.sect.models import Cultivator, Peak
from chatproject.sect.sample import PEAKS
from conversations.models import Conversation
from tests.conversations.admin.rows import logged_in, page_of
from tests.conversations.releases import rows_of_then
from tests.support.client import Client

FILE = "stored_rows_2.json"
IN_TENANT = {"Variable-Tenant": "a"}


@pytest.fixture(autouse=True)
def peaks_of_then(committed):
    Peak.objects.bulk_create(
        Peak(pk=pk, name=name, english_name=english, secret=name == "暗堂")
        for pk, (name, english) in enumerate(PEAKS.items(), 1)
    )


@pytest.fixture
def steward(server, api):
    """The owner of the conversations that change rows, after the upgrade."""
    user = User.objects.create_superuser("steward")
    with rows_of_then("0010_tenant", FILE) as models:
        # As if the upgrade had come within the approval's hour.
        approval = models.get_model("conversations.Question").objects.get(
            conversation__key="approval"
        )
        approval.paused["question"]["expiresAt"] = timezone.now() + timedelta(hours=1)
        approval.save()
    return Client(server, user)


def stored(model):
    rows = json.loads(Path(__file__).with_name(FILE).read_text("utf-8"))
    return {row["pk"]: row["fields"] for row in rows if row["model"] == f"conversations.{model}"}


def messages(client, key, headers=None):
    return client.get(f"/api/v1/conversations/{key}/messages/", headers).json()["results"]


def downloaded(client, key, position):
    message = messages(client, key)[position]
    body = client.get(f"/api/v1/conversations/{key}/messages/{message['id']}/tables/0.csv").body
    return list(csv.reader(io.StringIO(body)))[1:]


def test_all_that_was_stored_opens_for_its_owner_and_for_reviewers(api, steward):
    opened = {}
    for row in stored("conversation").values():
        owner = steward if row["user"] == ["steward"] else api
        for message in messages(owner, row["key"], IN_TENANT if row["tenant"] else None):
            opened[message["id"]] = [message[name] for name in ("content", "status", "metadata")]
    assert opened == {
        pk: [row["content"], row["status"], row["metadata"]]
        for pk, row in stored("xiuxianchatmessage").items()
        if not row["replaced"]
    }
    assert api.get("/api/v1/conversations/tenant/").status == 404

    reviewer = logged_in(steward.user)
    expected = {
        "chart": ["炼气期最多。", "<svg", "想看饼图", "用户想要饼图"],
        "edit": ["王五在丹峰。", "没有这个人。"],
        "choice": ["U022"],
        "applied": ["王五已闭关。"],
        "approval": ["历练"],
        "cut-short": ["会失败的问题", "说到一半"],
        "sub-agent": ["调研结果", "剑峰调研完毕。"],
        "tenant": ["甲方的张三"],
        "focus": ["已勾选的修士"],
    }
    pages = {row.key: reviewer.get(page_of(row)).text for row in Conversation.objects.all()}
    found = {key: [text for text in expected[key] if text in pages[key]] for key in expected}
    assert found == expected
    assert Conversation.objects.get(flagged=True).key == "chart"
    assert Conversation.objects.get(reviewed=True).key == "edit"

    realms = downloaded(api, "chart", 3)
    assert sum(int(count) for _realm, count in realms) == Cultivator.objects.count()
    assert downloaded(steward, "focus", 3) == [["张三", "炼气期"], ["张三", "筑基期"]]


def test_open_questions_and_conversations_continue(api, steward, provider):
    def sent():
        return str(provider.requests[-1]["messages"])

    assert api.send(conversationId="choice", selectedId="U022").text == "ok"
    assert "筑基期" in sent()
    assert api.send(conversationId="tenant", selectedId="U022").status == 409
    assert api.send(conversationId="tenant", selectedId="U022", headers=IN_TENANT).text == "ok"
    assert "甲方的张三" in sent()

    approve = messages(steward, "approval")[-1]["metadata"]["candidates"][0]["id"]
    assert steward.send(conversationId="approval", selectedId=approve).one("DONE")["write"]
    changed = Cultivator.objects.get(name="林小满")
    assert (changed.status, changed.peak.name) == ("历练", "剑峰")

    for client, key, earlier in [
        (api, "chart", "炼气期最多。"),
        (api, "cut-short", "说到一半"),
        (api, "sub-agent", "调研结果"),
        (steward, "applied", "王五已闭关。"),
        (steward, "focus", "这个列表有多少人"),
    ]:
        assert client.send("继续", conversationId=key).text == "ok"
        assert earlier in sent()
