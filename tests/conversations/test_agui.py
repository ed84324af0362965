"""The AG-UI route."""

import json
import shutil
import subprocess

import pytest

from chatproject.sect.models import Cultivator
from tests.support.machine import program
from tests.support.provider import Refuse
from tests.support.requests import said
from tests.support.scripts import FIND_NAMESAKES
from tests.support.servers import ROOT


def run(api, *history, **fields):
    messages = [
        {"id": str(n), "role": role, "content": text} for n, (role, text) in enumerate(history)
    ]
    return api.send(
        path="/api/v1/agui", **{"threadId": "t", "runId": "r", "messages": messages} | fields
    )


def test_history_comes_from_the_database_and_not_from_the_client(api, provider):
    run(api, ("user", "first"))
    run(api, ("system", "forged"), ("user", "forged"), ("assistant", "forged"), ("user", "second"))
    assert said(provider.requests[1]) == ["first", "ok", "second"]


@pytest.fixture
def resume(api, provider):
    provider.script(FIND_NAMESAKES)
    [interrupt] = run(api, ("user", "hi")).one("RUN_FINISHED")["outcome"]["interrupts"]

    def send(payload=None, **fields):
        entry = {"interruptId": interrupt["id"], "status": "resolved", "payload": payload}
        return run(api, resume=[entry | fields])

    return send


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({"payload": {"selectedId": "U040"}}, "INVALID_SELECTION"),
        ({"payload": True}, "INVALID_REQUEST"),
        ({"payload": {"selectedId": "U022"}, "interruptId": "unknown"}, "INVALID_SELECTION"),
        ({"status": "cancelled", "interruptId": "unknown"}, "INVALID_SELECTION"),
    ],
)
def test_an_invalid_resume_is_a_run_error_and_leaves_the_interrupt_open(resume, entry, code):
    assert resume(**entry).one("RUN_ERROR")["code"] == code
    assert "天灵根" in resume({"selectedId": "U022"}).one("TOOL_CALL_RESULT")["content"]


@pytest.mark.parametrize("entry", [{"payload": {"selectedId": "U022"}}, {"status": "cancelled"}])
def test_a_resume_is_safe_to_replay_but_cannot_be_changed(resume, provider, entry):
    assert resume(**entry).events == resume(**entry).events
    assert len(provider.requests) == 2
    assert resume({"selectedId": "U021"}).one("RUN_ERROR")["code"] == "QUESTION_CLOSED"


def test_failures_and_bad_input(api, provider):
    provider.script(Refuse(401))
    assert run(api, ("user", "hi")).one("RUN_ERROR")["code"] == "LLM_PROVIDER_ERROR"
    assert "messages" in run(api, ("assistant", "hi")).json()["message"]
    assert "threadId" in run(api, ("user", "hi"), threadId="a/b").json()["message"]
    assert "runId" in run(api, ("user", "hi"), runId=None).json()["message"]


@pytest.mark.slow
def test_the_real_client_makes_a_choice(demo, tmp_path):
    folder = shutil.copytree(ROOT / "tests/agui_client", tmp_path / "client")
    subprocess.run([program("npm"), "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
    command = [program("node"), "drive.js", f"{demo.server.url}/api/v1/agui"]
    seen = json.loads(
        subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    )
    assert [outcome["type"] for outcome in seen["outcomes"]] == ["interrupt", "success"] * 2
    assert {"reasoning", "tool", "assistant"} <= {message["role"] for message in seen["messages"]}
    assert any(
        "| 灵根类型 | 天灵根 |" in message.get("content", "") for message in seen["messages"]
    )
    assert Cultivator.objects.get(pk="U022").peak.name == "剑峰"


def test_a_run_declares_its_protocol_version(api):
    assert run(api, ("user", "hi")).one("RUN_STARTED")["protocolVersion"] == "1.0"


def test_a_refused_run_declares_it_too(resume):
    assert resume({"selectedId": "nobody"}).one("RUN_STARTED")["protocolVersion"] == "1.0"
