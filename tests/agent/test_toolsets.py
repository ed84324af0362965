import sys
import threading

import pytest
from pydantic_ai import FunctionToolset
from pydantic_ai.mcp import MCPToolset

from agent import SubAgent, Toolset
from agent.testing import call
from agent.threads import THREAD_PREFIX
from tests.support.machine import free_port

MCP_SERVER = """
import sys
from pathlib import Path
from mcp.server.mcpserver import MCPServer

server, notes = MCPServer("notes"), Path(sys.argv[0]).with_suffix(".txt")

@server.tool()
def add_note(text: str) -> str:
    notes.write_text(text)
    return "added"

@server.tool()
def has_notes() -> bool:
    return notes.exists()

server.run()
"""


@pytest.fixture
def sent():
    return []


@pytest.fixture
def mail(sent):
    def send(to: str):
        sent.append(to)
        return "sent"

    def inbox():
        return ["hello"]

    return FunctionToolset([send, inbox])


def test_a_toolsets_tools_need_approval(chat, mail, sent):
    conversation = chat([mail], call("send", to="ann"), "done", call("inbox"), "fine")
    assert conversation.send("go").question.details[0].value == "ann"
    assert not sent
    assert conversation.approve().write.output == "sent"
    assert conversation.send("read").question.kind == "approval"
    conversation.reject()
    assert sent == ["ann"]


def test_a_toolset_can_be_limited_to_a_permission(chat, mail):
    conversation = chat(
        [Toolset(mail, read_only=True, permission="auth.view_user")], call("inbox"), "no"
    )
    assert conversation.send("go").steps[0].status == "error"


def test_a_sub_agent_gets_only_the_read_only_tools(chat, mail, sent):
    helper = SubAgent(
        "h", description="", instructions="", tools=[Toolset(mail, read_only=["inbox"])]
    )
    script = [
        call("dispatch_sub_agent", agent_type="h", task="t"),
        [call("send", to="x"), call("inbox")],
        "a",
        "b",
    ]
    reply = chat([], *script, sub_agents=[helper]).send("go")
    statuses = {step.tool_name: step.status for step in reply.steps[0].sub_steps}
    assert statuses == {"send": "error", "inbox": "done"}
    assert sent == []


def test_a_name_that_providers_refuse_is_changed_on_the_way(chat, mail):
    dotted = Toolset(mail.renamed({"mail.inbox": "inbox"}), read_only=["mail.inbox"])
    conversation = chat([dotted], "ok")
    conversation.send("go")
    [name] = [name for name in conversation.model.offered_tools if "inbox" in name]
    assert "." not in name
    assert chat([dotted], call(name), "ok").send("go").steps[0].tool_output == '["hello"]'


def test_a_toolsets_instructions_reach_the_model(chat):
    conversation = chat([FunctionToolset([], instructions="Mind the post.")], "ok")
    conversation.send("go")
    assert "Mind the post." in conversation.model.requests[0][-1].instructions


def test_a_plan_may_use_a_toolsets_tools(chat, mail):
    reply = chat([mail], '{"steps": [{"action": "inbox"}]}', "ok").send("go", plan=True)
    assert reply.events[0].plan.summary == "步骤1: inbox"


def test_an_mcp_server(chat, tmp_path):
    script = tmp_path / "notes.py"
    script.write_text(MCP_SERVER)
    server = MCPToolset(
        {
            "mcpServers": {
                "notes": {"command": sys.executable, "args": [str(script)], "keep_alive": False}
            }
        }
    )
    conversation = chat(
        [Toolset(server, read_only=["has_notes"])],
        call("has_notes"),
        call("add_note", text="hi"),
        "done",
    )
    assert conversation.send("go").steps[0].tool_output == "false"
    assert conversation.approve().write.output == "added"
    assert script.with_suffix(".txt").read_text() == "hi"


def test_a_toolsets_sync_tools_run_on_threads_that_release_their_connections(chat):
    def where():
        return threading.current_thread().name

    reply = chat([Toolset(FunctionToolset([where]), read_only=True)], call("where"), "ok").send(
        "go"
    )
    assert reply.steps[0].tool_output.startswith(THREAD_PREFIX)


def test_a_toolset_that_is_away_or_clashes_does_not_fail_the_turn(chat, mail, caplog):
    def inbox():
        return "ours"

    away = MCPToolset(f"http://127.0.0.1:{free_port()}/mcp")
    reply = chat([away, mail, inbox], "no plan", call("inbox"), "ok").send("go", plan=True)
    assert reply.steps[0].tool_output == "ours"
    assert reply.text == "ok"
    assert "left out" in caplog.text


def test_a_write_is_reported_even_if_its_result_cannot_be_read(chat):
    def draw() -> bytes:
        return b"\x89PNG\xff"

    conversation = chat([FunctionToolset([draw])], call("draw"), "done")
    conversation.send("go")
    assert conversation.approve().steps[0].status == "done"
