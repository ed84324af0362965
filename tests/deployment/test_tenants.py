"""Two shops in one project, kept apart by real packages. One user works in both."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.client import Client
from tests.support.logins import log_in
from tests.support.machine import eventually, free_port
from tests.support.mcp_client import ApprovalPage, Mcp
from tests.support.postgres import Postgres
from tests.support.provider import Gate, calls, says
from tests.support.servers import ROOT, Process

pytestmark = pytest.mark.slow

SITE = "tests.deployment.tenant_site"
ALL_RED = "red apple+red apple pie+red rose"
WORKING = [
    "scopes",
    "multitenant context",
    "multitenant asgiref",
    "tenants context",
    "tenants context shared-chat",
]
LOOKS = {
    "find": ("find_product", {"query": "rose"}),
    "query": ("query", {"sql": "SELECT name FROM product", "show": "none"}),
    "sync": ("look_sync", {}),
    "async": ("look_async", {}),
}
everywhere = pytest.mark.parametrize("site", WORKING, indirect=True)


class Site:
    def __init__(self, set_up, postgres, provider):
        self.tenancy, _, features = set_up.partition(" ")
        self._postgres, self._database = postgres, set_up.replace(" ", "_").replace("-", "_")
        postgres.rows(f"CREATE DATABASE {self._database}")
        self._environment = os.environ | provider.environment
        self._environment |= {
            "DJANGO_SETTINGS_MODULE": f"{SITE}.settings",
            "DATABASE_URL": postgres.url_of(self._database),
            "TENANCY": self.tenancy,
            "FEATURES": features,
        }
        made = self.python("-m", SITE)
        assert made.returncode == 0, made.stderr
        port = free_port()
        daphne = [sys.executable, "-m", "daphne", "-p", port, f"{SITE}.asgi:application"]
        self.server = Process(daphne, port, env=self._environment)
        self.red, self.blue = (self._client(shop, made.stdout.strip()) for shop in ("red", "blue"))

    def _client(self, shop, token):
        client = Client(self.server)
        client.headers = {"Authorization": f"Token {token}", "X-Shop": shop}
        if self.tenancy == "tenants":
            client.headers["Host"] = f"{shop}.example"
        return client

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=ROOT, env=self._environment, capture_output=True, text=True
        )

    def tenant_of(self, client, key):
        is_apart = self.tenancy == "tenants" and "shared" not in self._database
        table = f"{client.headers['X-Shop'] if is_apart else 'public'}.conversations_conversation"
        return self._postgres.rows(
            f"SELECT tenant FROM {table} WHERE key = '{key}'", self._database
        )[0][0]

    def products(self, column):
        """That column of both shops' products, by name, straight from the database."""
        schemas = ("red", "blue") if self.tenancy == "tenants" else ("public",)
        selects = (f"SELECT name, {column} FROM {schema}.products_product" for schema in schemas)
        return dict(self._postgres.rows(" UNION ".join(selects), self._database))


@pytest.fixture(scope="module")
def start_site(provider_server):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(stack.enter_context(tempfile.TemporaryDirectory())))

        @cache
        def start(set_up):
            site = Site(set_up, postgres, provider_server)
            stack.enter_context(site.server)
            return site

        yield start


@pytest.fixture
def site(request, start_site, provider):
    return start_site(request.param)


def tool_result(provider):
    return provider.requests[-1]["messages"][-1]["content"]


def approve(client, asked):
    return client.reply(asked, selectedId=asked.candidate_ids[0])


@everywhere
@pytest.mark.parametrize("look", LOOKS)
def test_a_tool_sees_only_the_requests_shop(site, provider, look):
    for client, own, other in ((site.red, "red", "blue"), (site.blue, "blue", "red")):
        provider.script(calls(LOOKS[look]))
        client.send("hi")
        assert f"{own} rose" in tool_result(provider)
        assert f"{other} rose" not in tool_result(provider)


@everywhere
def test_turns_of_both_shops_at_once_stay_apart(site, provider):
    gate = Gate()
    provider.script(*[[gate, *calls(*LOOKS.values())]] * 8)
    with ThreadPoolExecutor(8) as pool:
        turns = pool.map(lambda shop: getattr(site, shop).send(shop), ["red", "blue"] * 4)
        eventually(lambda: provider.open_streams == 8)
        gate.set()
    assert {turn.text for turn in turns} == {"ok"}
    for request in provider.requests[8:]:
        [shop] = (m["content"] for m in request["messages"] if m["role"] == "user")
        results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
        seen = [[s for s in ("red", "blue") if f"{s} rose" in result] for result in results]
        assert seen == [["red" if shop.startswith("red") else "blue"]] * len(LOOKS)


@everywhere
def test_the_labels_on_cards_see_only_the_requests_shop(site, provider):
    provider.script(calls(("find_product", {"query": "appl"})))
    cards = site.red.send("hi").one("CONFIRMATION")["candidates"]
    assert {card["label"].partition(" among ")[2] for card in cards} == {ALL_RED}


@everywhere
def test_an_approved_write_and_its_signal_see_only_the_requests_shop(site, provider):
    before = site.products("price")
    provider.script(calls(("raise_price", {"product": "rose"})))
    asked = site.red.send("hi")
    assert ALL_RED in asked.one("CONFIRMATION")["content"]
    assert approve(site.red, asked).one("DONE")["write"]["output"] == "raised"
    assert site.products("price") == before | {"red rose": before["red rose"] + 1}
    assert site.products("seen_by_signal")["red rose"] == ALL_RED


@everywhere
@pytest.mark.parametrize(
    "call",
    [("raise_price", {"product": "rose"}), ("raise_all_prices", {})],
    ids=["one row", "no row"],
)
def test_a_question_cannot_be_answered_into_another_shop(site, provider, call):
    before = site.products("price")
    provider.script(calls(call))
    asked = site.red.send("hi")
    assert approve(site.blue, asked).status in (404, 409)
    assert site.blue.send(selectedId=asked.candidate_ids[0]).status in (400, 409)
    assert site.products("price") == before
    assert approve(site.red, asked).one("DONE")["write"]["output"] == "raised"


@everywhere
def test_the_model_is_not_reminded_of_another_shops_rows(site, provider):
    provider.script(calls(LOOKS["sync"]))
    key = site.red.send("hi").conversation_id
    site.blue.trace("and now?", sessionId=key)
    assert not [r for r in provider.requests if "and now?" in str(r) and "red rose" in str(r)]


@everywhere
def test_a_conversation_is_stored_under_its_shop(site):
    for client, shop in ((site.red, "1"), (site.blue, "2")):
        assert site.tenant_of(client, client.send("hi").conversation_id) == shop


@everywhere
def test_long_turns_of_both_shops_are_saved_rejoined_and_stopped(site, provider):
    provider.default = says("one", Gate())
    turns = {client: client.open("hi", resumable=True) for client in (site.red, site.blue)}
    for client, turn in turns.items():
        eventually(lambda client=client, turn=turn: client.messages(turn)[-1]["content"] == "one")
    for client, turn in turns.items():
        assert client.messages(turn)[-1]["status"] == "running"
        reader = client.rejoin(turn)
        assert client.stop(turn).json()["status"] == "stopped"
        assert reader.finish().text == "one"
    assert "Traceback" not in site.server.log


@pytest.mark.parametrize("site", ["multitenant"], indirect=True)
class TestThreadLocalWithoutContext:
    @pytest.mark.parametrize("look", ["find", "query"])
    def test_tables_keep_their_filter(self, site, provider, look):
        provider.script(calls(LOOKS[look]))
        site.red.send("hi")
        assert "red rose" in tool_result(provider)
        assert "blue" not in tool_result(provider)

    @pytest.mark.parametrize("look", ["sync", "async"])
    def test_functions_do_not_run(self, site, provider, look):
        provider.script(calls(LOOKS[look]))
        site.red.send("hi")
        assert "rose" not in tool_result(provider)

    def test_labels_show_no_other_shop(self, site, provider):
        provider.script(calls(("find_product", {"query": "appl"})))
        assert "blue" not in site.red.send("hi").body

    def test_no_write_is_offered(self, site, provider):
        provider.script(calls(("raise_all_prices", {})))
        assert "CONFIRMATION" not in site.red.send("hi").types


@pytest.mark.parametrize("site", ["tenants"], indirect=True)
class TestSchemasWithoutContext:
    def test_the_check_says_what_to_add(self, site):
        assert "agent.E008" in site.python("-m", "django", "check").stderr

    def test_no_turn_starts(self, site, provider):
        assert site.red.send("hi").refusal == (500, "INTERNAL_ERROR")
        assert not provider.requests


def mcp_client(client):
    token = client.headers["Authorization"].replace("Token", "Bearer")
    return Mcp(client.server, client.headers | {"Authorization": token})


@everywhere
def test_an_mcp_client_sees_only_its_shop(site):
    red = mcp_client(site.red)
    assert red.call("look_sync", {})["result"] == ALL_RED
    assert red.query("SELECT count(*) FROM product")["rows"] == [[3]]


@everywhere
def test_an_mcp_clients_change_is_made_in_its_shop(site):
    before = site.products("price")
    asked = mcp_client(site.blue).call("raise_price", {"product": "rose"})
    assert mcp_client(site.red).outcome(asked)["status"] == "failed"
    browser = Client(site.server)
    browser.headers = {k: v for k, v in site.blue.headers.items() if k != "Authorization"}
    log_in(browser, "/chat/login", "ann", "password")
    ApprovalPage(site.server, asked, headers=browser.headers).click()
    assert site.products("price") == before | {"blue rose": before["blue rose"] + 1}


@pytest.mark.parametrize("site", ["tenants context", "tenants context shared-chat"], indirect=True)
def test_lessons_are_loaded_and_evaluated_under_one_tenant(site, provider, tmp_path):
    def manage(*arguments):
        done = site.python("-m", "django", *map(str, arguments))
        assert done.returncode == 0, done.stderr
        return done.stdout

    sql, file = "SELECT price FROM product WHERE name = 'red rose'", tmp_path / "lessons.csv"
    file.write_text(f"question,sql\nWhat does a flower cost?,{sql}")
    manage("load_lessons", "ann", file, "--host", "red.example")
    assert "no longer runs" not in manage("migrate_schemas")
    provider.script(calls(("query", {"sql": "SELECT price FROM product WHERE kind = 'rose'"})))
    assert "1 of 1 right" in manage("evaluate_assistant", "ann", "--host", "red.example")
    for client in (site.red, site.blue):
        client.send("What does a flower cost?")
    told = [sql in request["messages"][-1]["content"] for request in provider.requests[-2:]]
    assert told == [True, False]
