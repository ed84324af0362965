"""Reading through MCP: the official client against a real server."""

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from mcp import MCPError
from mcp_types import ElicitationCapability, ElicitResult

from chatproject.sect.models import Cultivator
from conversations.models import Conversation, XiuxianChatMessage
from tests.conversations.teaching.samples import SECRET_HALL, define
from tests.support.client import Client
from tests.support.logins import session_key
from tests.support.mcp_client import CURRENT, OLDER, Mcp, bearer, post_call
from tests.testapp.models import Ticket

COUNT = "SELECT count(*) FROM cultivator"
NAMESAKE = "find_cultivator", {"query": "张三"}
both_protocols = pytest.mark.parametrize("mode", [CURRENT, OLDER])


@pytest.mark.parametrize(("mode", "version"), [(CURRENT, "2026-07-28"), (OLDER, "2025-11-25")])
def test_the_instructions_have_the_user_the_time_and_the_tables(server, master, mode, version):
    used, told = Mcp(server, bearer(master), mode).use(
        lambda c: (c.protocol_version, c.instructions)
    )
    assert used == version
    for part in ("Be brief.", master.first_name, f"Now: {timezone.localdate()}", "root_element"):
        assert part in told


@both_protocols
def test_a_query_is_structured_and_reviewed_under_the_clients_name(server, master, mode):
    result = Mcp(server, bearer(master), mode).query(COUNT)
    assert result["rows"] == [[Cultivator.objects.count()]]
    assert result["caption"]
    assert "note" not in result  # in the chat: that the user sees the table
    assert Conversation.objects.get().client == "Tester"
    [step] = XiuxianChatMessage.objects.get(role="assistant").metadata["steps"]
    assert step["toolInput"]["sql"] == COUNT


def test_the_review_admin_shows_the_call_and_the_client(server, mcp):
    mcp.query(COUNT)
    cookie = {"Cookie": f"sessionid={session_key(User.objects.create_superuser('root'))}"}
    for page in ("?model=MCP", f"{Conversation.objects.get().pk}/change/"):
        shown = Client(server).get(f"/admin/conversations/conversation/{page}", cookie).body
        assert "MCP · Tester" in shown
        assert COUNT in shown


def test_reviewers_can_part_calls_from_chats(server, mcp, api):
    mcp.query(COUNT)
    api.send("a typed question")
    cookie = {"Cookie": f"sessionid={session_key(User.objects.create_superuser('root'))}"}
    pages = (
        Client(server).get(f"/admin/conversations/conversation/?source={source}", cookie).body
        for source in ("chat", "mcp")
    )
    assert [("a typed question" in page, COUNT in page) for page in pages] == [
        (True, False),
        (False, True),
    ]


def test_the_instructions_have_the_users_own_definitions(server, disciple):
    define("核心弟子")
    define("机密人数", sql=SECRET_HALL)
    define("北方的词", tenant="north")
    told = Mcp(server, bearer(disciple)).use(lambda client: client.instructions)
    assert [term in told for term in ("核心弟子", "机密人数", "北方的词")] == [True, False, False]


def test_a_query_in_steps_comes_with_them(mcp):
    sql = "WITH a AS (SELECT peak, count(*) n FROM cultivator GROUP BY 1) SELECT max(n) FROM a"
    assert len(mcp.query(sql)["details"]) >= 2


def test_a_user_has_their_own_rows_and_tools(server, mcp, disciple):
    hers = Mcp(server, bearer(disciple))
    assert hers.query(COUNT)["rows"][0][0] < mcp.query(COUNT)["rows"][0][0]
    assert mcp.tools().keys() - hers.tools().keys() == {"transfer_cultivator"}


def test_only_tools_that_can_lead_to_a_change_are_not_read_only(demo_server, sect):
    tools = Mcp(demo_server, bearer(User.objects.create_superuser("root"))).tools()
    writing = {name for name, tool in tools.items() if not tool.annotations.read_only_hint}
    assert writing == {"change", "transfer_cultivator"}
    assert all(tool.output_schema for tool in tools.values())


def test_a_tool_that_the_user_lacks_is_a_protocol_error_and_is_reviewed(server, disciple):
    with pytest.RaisesGroup(
        pytest.RaisesExc(MCPError, check=lambda error: error.code == -32602), flatten_subgroups=True
    ):
        Mcp(server, bearer(disciple)).call("transfer_cultivator", {})
    assert Conversation.objects.get().problems.get().subject == "transfer_cultivator"


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("query", {"sql": "SELECT salary FROM cultivator"}, "salary"),
        ("query", {"sql": "SELECT \0 FROM"}, ""),
        ("query", {}, "sql"),
        ("explode", {}, "内部错误"),
        ("choose_option", {"question_id": "x"}, "option_id"),
        ("get_outcome", {"question_id": "x"}, "问题"),
    ],
)
def test_a_failed_call_tells_the_model_why(server, master, tool, arguments, said):
    result = post_call(Client(server), tool, arguments, bearer(master)).json()["result"]
    assert result["isError"]
    assert said in result["structuredContent"]["message"]


@both_protocols
def test_tools_have_the_tenant_and_the_zone_of_the_middleware(server, master, mode):
    for tenant in "abb":
        Ticket.objects.create(tenant=tenant, title="t")
    headers = bearer(master) | {"Variable-Tenant": "b", "Zone": "Asia/Tokyo"}
    assert Mcp(server, headers, mode).call("survey", {})["result"] == "2 ticket in Asia/Tokyo"


@both_protocols
def test_a_client_that_cannot_ask_gets_the_namesakes(server, master, mode):
    mcp = Mcp(server, bearer(master), mode)
    asked = mcp.call(*NAMESAKE)
    assert [candidate["id"] for candidate in asked["candidates"]] == ["U021", "U022", "U023"]
    assert "result" not in asked
    assert mcp.choose(asked, "U022")["result"]["id"] == "U022"


def test_a_choice_is_one_of_the_candidates_and_is_made_once(mcp):
    asked = mcp.call(*NAMESAKE)
    statuses = [mcp.choose(asked, key)["status"] for key in ("U001", "U022", "U021")]
    assert statuses == ["failed", "done", "failed"]


def test_a_question_is_its_users_alone(server, mcp, disciple):
    assert Mcp(server, bearer(disciple)).outcome(mcp.call(*NAMESAKE))["status"] == "failed"


def asking(server, user, response):
    async def ask(context, params):
        return response(params.requested_schema["properties"]["choice"]["oneOf"])

    forms = ElicitationCapability()
    return Mcp(server, bearer(user), elicitation_callback=ask, elicitation_capabilities=forms)


def test_a_client_that_can_ask_puts_the_namesakes_to_its_user(server, master):
    def last(options):
        return ElicitResult(action="accept", content={"choice": options[-1]["const"]})

    assert asking(server, master, last).call(*NAMESAKE)["result"]["id"] == "U023"


@pytest.mark.parametrize(("action", "status"), [("decline", "closed"), ("cancel", "needs_choice")])
def test_a_user_may_choose_none(server, master, action, status):
    mcp = asking(server, master, lambda options: ElicitResult(action=action))
    assert mcp.call(*NAMESAKE)["status"] == status


def test_a_call_does_not_take_the_chats_next_click(demo, demo_server):
    asked = demo.send("查询张三")
    Mcp(demo_server).call(*NAMESAKE)
    assert demo.send(selectedId="U022").conversation_id == asked.conversation_id
