"""The admin in a real browser."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from django.db import connections
from playwright.sync_api import expect

from chatproject.sect.models import Cultivator
from conversations.models import BACK_IN_QUEUE, Conversation
from tests.conversations.admin.rows import (
    LIST,
    MESSAGES,
    add_turn,
    ask,
    conversation,
    logged_in,
    namesakes,
    page_of,
    refused,
    staff,
)
from tests.support.logins import log_browser_in
from tests.support.machine import eventually
from tests.support.provider import Gate, reasoning, says

pytestmark = pytest.mark.slow


@pytest.fixture
def errors(page):
    seen = []

    def note(message):
        if message.type == "error" and "favicon" not in message.location["url"]:
            seen.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: seen.append(error))
    return seen


@pytest.fixture
def reviewer(context, page, errors):
    """A page that is logged in, and must end with a clean console."""
    log_browser_in(context, "http://127.0.0.1", staff(is_superuser=True))  # on any port
    yield page
    page.close()
    assert errors == []


def test_a_newcomer_finds_the_conversation_with_its_cards_and_the_choice(demo, page, errors):
    demo.reply(demo.send("查询张三"), selectedId="U022")
    user = staff(is_superuser=True, password="open sesame")
    page.goto(f"{demo.server.url}/admin/")
    page.fill("#id_username", user.username)
    page.fill("#id_password", "open sesame")
    page.click("[type=submit]")
    page.locator("#content").get_by_role("link", name="会话", exact=True).click()
    page.get_by_role("link", name="查询张三").click()
    labels = ["张三（炼气期·丹峰）", "张三（筑基期·剑峰）", "张三（金丹期·炼峰）"]
    expect(page.locator(".candidate-card a")).to_have_text(labels)
    expect(page.locator(".candidate-card.chosen")).to_contain_text("已选择")
    expect(page.get_by_role("cell", name="筑基初期")).to_be_visible()
    page.locator(".chat-raw summary").first.click()
    expect(page.locator(".chat-raw pre").first).to_contain_text('"label": "张三（筑基期·剑峰）"')

    page.get_by_label("备注").fill("再看看")
    page.get_by_role("button", name="加上标记").click()
    expect(page.locator("#facts")).to_contain_text("已标记")
    expect(page.locator("#notes p")).to_have_text(["再看看"])

    page.locator(".candidate-card.chosen a").click()
    page.wait_for_url("**/sect/cultivator/U022/change/")
    assert errors == []


def test_a_new_turn_appears_and_streams_without_a_reload(reviewer, api, provider):
    first = api.send("hello")
    Conversation.objects.update(reviewed=True)
    reviewer.goto(api.server.url + page_of(Conversation.objects.get()))
    expect(reviewer.locator("[data-state=live]")).to_be_visible()
    reviewer.get_by_label("备注").fill("half a thought")
    middle, end = Gate(), Gate()
    provider.script(says(reasoning("想一想"), "**一**\n\n二", middle, "三\n\n四", end))
    api.open("more", conversationId=first.conversation_id, enableThinking=True)
    running = reviewer.locator("[data-status=running]")
    expect(running.locator(".chat-answer p")).to_have_text(["一", "二"])
    expect(running.get_by_text("想一想", exact=True)).to_be_visible()
    middle.set()
    expect(running.locator(".chat-answer p")).to_have_text(["一", "二三", "四"])
    end.set()
    expect(running).to_have_count(0)
    expect(reviewer.locator(".chat-answer p")).to_have_text(["ok", "一", "二三", "四"])
    expect(reviewer.get_by_label("备注")).to_have_value("half a thought")
    expect(reviewer.locator("#marks")).to_contain_text("未审阅")


def test_an_edit_marks_the_earlier_version_in_an_open_transcript(reviewer, api):
    first = api.send("helo")
    reviewer.goto(api.server.url + page_of(Conversation.objects.get()))
    api.reply(first, "hello", replaceTurnId=first.turn_id)
    expect(reviewer.locator(".chat-bubble")).to_have_text(["helo", "hello"])
    expect(reviewer.locator(".replaced .chat-bubble")).to_have_text(["helo"])


def test_a_project_with_no_websocket_route_follows_a_turn_by_polling(
    reviewer, api, provider, monkeypatch
):
    gate = Gate()
    provider.script(says("so far", gate, " and done"))
    api.open("hello").until("CONTENT")
    path = page_of(Conversation.objects.get())
    monkeypatch.setattr("conversations.admin.ConversationAdmin.has_socket", False)
    with ThreadPoolExecutor(1) as thread:  # Playwright's event loop is in this one
        client = logged_in(staff("view_conversation"))
        html = thread.submit(client.get, path).result().text
        thread.submit(connections.close_all)
    reviewer.route(f"**{path}", lambda route: route.fulfill(body=html, content_type="text/html"))
    sockets = []
    reviewer.on("websocket", lambda socket: sockets.append(socket))
    reviewer.goto(api.server.url + path)
    gate.set()
    expect(reviewer.locator(".chat-answer")).to_have_text("so far and done")
    assert sockets == []


def test_going_back_and_saving_a_note_changes_only_the_notes(reviewer, server):
    conversation("next one")
    row = conversation("this one")
    reviewer.goto(server.url + page_of(row))
    reviewer.get_by_label("备注").fill("first")
    reviewer.get_by_role("button", name="已审阅，看下一个").click()
    expect(reviewer.locator("h1.chat-title")).to_have_text("next one")
    Conversation.objects.update(flagged=True)  # by a colleague
    reviewer.go_back()
    expect(reviewer.get_by_label("备注")).to_have_value("")
    reviewer.get_by_label("备注").fill("second")
    reviewer.get_by_role("button", name="保存备注").dblclick()
    expect(reviewer.locator("#notes p")).to_have_text(["first", "second"])
    expect(reviewer.locator("#marks span")).to_have_text(["已审阅", "已标记"])


@pytest.mark.parametrize(("scrolls", "mark"), [(False, "未审阅"), (True, "已审阅")])
def test_a_live_turn_counts_as_seen_once_it_was_on_the_screen(
    reviewer, api, provider, scrolls, mark
):
    provider.script(says("long\n\n" * 80), says("the news"))
    first = api.send("hello")
    reviewer.goto(api.server.url + page_of(Conversation.objects.get()))
    api.reply(first, "more")
    news = reviewer.locator("[data-status=completed]").get_by_text("the news", exact=True)
    expect(news).to_be_attached()
    if scrolls:
        news.scroll_into_view_if_needed()
        revision = str(Conversation.objects.get().revision)
        expect(reviewer.locator("[name=seen]")).to_have_value(revision)
    reviewer.get_by_role("button", name="设为已审阅").click()
    expect(reviewer.locator(".messagelist")).to_be_visible()
    expect(reviewer.locator("#marks span").first).to_have_text(mark)


def test_an_outage_is_shown_and_updates_resume_however_long_it_lasted(reviewer, server, errors):
    def attempts_after(milliseconds):
        reviewer.clock.run_for(milliseconds)
        return reviewer.evaluate("sockets.length")

    row = conversation()
    reviewer.clock.install()
    reviewer.add_init_script(
        "window.sockets = [];"
        "WebSocket = class extends WebSocket { constructor(u) { super(u); sockets.push(this) } }"
    )
    reviewer.goto(server.url + page_of(row))
    expect(reviewer.locator("[data-state=live]")).to_be_visible()
    reviewer.context.set_offline(True)
    reviewer.evaluate("sockets[0].close()")
    expect(reviewer.locator("[data-state=away]")).to_be_visible()
    eventually(lambda: attempts_after(10_000) >= 12)
    add_turn(row, answer="meanwhile")
    Conversation.objects.update(**BACK_IN_QUEUE)
    reviewer.context.set_offline(False)
    reviewer.clock.run_for(10_000)
    expect(reviewer.locator("[data-state=live]")).to_be_visible()
    expect(reviewer.locator(".chat-answer").last).to_have_text("meanwhile")
    errors[:] = [error for error in errors if "ERR_INTERNET_DISCONNECTED" not in str(error)]


def test_the_page_says_when_its_reviewer_has_been_logged_out(reviewer, api):
    first = api.send("hello")
    reviewer.goto(api.server.url + page_of(Conversation.objects.get()))
    expect(reviewer.locator("[data-state=live]")).to_be_visible()
    Session.objects.all().delete()
    api.reply(first, "more")
    expect(reviewer.locator("[data-state=ended]")).to_be_visible()


@pytest.mark.parametrize("returns_by_back", [False, True])
def test_a_roster_form_opened_before_an_approved_transfer_warns(reviewer, demo, returns_by_back):
    reviewer.goto(f"{demo.server.url}/admin/sect/cultivator/U040/change/")
    reviewer.select_option("#id_status", "闭关")
    if returns_by_back:
        reviewer.goto(f"{demo.server.url}/admin/")
    approval = demo.send("把王五调到剑峰")
    demo.reply(approval, selectedId=approval.candidate_ids[0])
    if returns_by_back:
        reviewer.go_back()
    reviewer.click("[name=_save]")
    expect(reviewer.locator(".errorlist")).to_contain_text("现在是：剑峰")
    assert Cultivator.objects.get(pk="U040").peak.name == "剑峰"


@pytest.mark.parametrize("path", [f"{LIST}?outcome=down", "/admin/sect/cultivator/"])
def test_on_a_phone_the_filters_come_first_and_leave_the_rows_in_sight(
    reviewer, server, sect, path
):
    conversation(turn={"rating": "down"})
    reviewer.set_viewport_size({"width": 375, "height": 800})
    reviewer.goto(server.url + path)
    rows, filters = reviewer.locator("#result_list"), reviewer.locator("#changelist-filter")
    assert filters.bounding_box()["y"] < rows.bounding_box()["y"]
    expect(rows).to_be_in_viewport()


def test_on_a_phone_the_roster_keeps_each_name_on_one_line(reviewer, server, sect):
    reviewer.set_viewport_size({"width": 375, "height": 700})
    reviewer.goto(f"{server.url}/admin/sect/cultivator/")
    lines = reviewer.locator(".field-name a").evaluate_all(
        "links => links.map((link) => link.getClientRects().length)"
    )
    assert set(lines) == {1}


def test_markup_from_users_and_models_is_inert_on_every_page(reviewer, server):
    # Any request for this address would show in `requests`, and as a 404 in the console.
    markup = '"><script>document.title="ran"</script><img src="/leak">'
    answer = f"{markup} [a](javascript:alert(1)) ![b]({server.url}/leak)"
    step = {"toolName": markup, "toolInput": {markup: markup}, "toolOutput": markup}
    metadata = dict.fromkeys(("thinking", "planThinking", "model"), markup) | {
        "steps": [step, refused(markup, markup, sql=markup)]
    }
    metadata |= {"error": {"code": markup, "message": markup}, "progress": [{"content": markup}]}
    turn = {"metadata": metadata, "model": markup}
    row = conversation(markup, answer, owner=markup, topic_id=markup, note=markup, turn=turn)
    card = {"id": markup, "label": markup, "description": markup}
    cards = ask(
        row, cards=[card], question=markup, candidateModel="sect.cultivator", **namesakes(markup)
    )
    changed = {"label": markup, "link": "javascript:1", "fields": [{"name": markup, "new": markup}]}
    ask(row, "answered", kind="approval", effect={"rows": [changed], "alsoDeleted": [markup]})
    row.messages.update(rating="down", rating_comment=markup)
    requests = []
    reviewer.on("request", lambda request: requests.append(request.url))
    others = [f"{LIST}overview/", f"{LIST}{row.pk}/delete/", f"{MESSAGES}{cards.pk}/change/"]
    for path in LIST, MESSAGES, page_of(row), *others:
        reviewer.goto(server.url + path)
        expect(reviewer.locator("#content")).to_contain_text("<script>")
        expect(reviewer.locator("img[src*=leak], a[href^=javascript]")).to_have_count(0)
        assert reviewer.title() != "ran"
    assert [url for url in requests if "leak" in url or not url.startswith(server.url)] == []


def test_searching_and_exporting_keep_chinese_intact(reviewer, server):
    conversation("unrelated")
    ask(conversation("=1+1 你好"))
    reviewer.goto(server.url + LIST)
    reviewer.fill("#searchbar", "张三")
    reviewer.press("#searchbar", "Enter")
    reviewer.wait_for_url("**/?q=*")
    expect(reviewer.locator(".chat-excerpt")).to_have_text(["=1+1 你好"])
    reviewer.check(".action-select")
    reviewer.select_option("[name=action]", "export_csv")
    with reviewer.expect_download() as download:
        reviewer.click("[name=index]")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["content"] == "'=1+1 你好"
    assert "张三（剑峰）" in rows[-1]["candidates"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_pages_fit_a_phone_and_have_no_serious_accessibility_faults(reviewer, server, scheme):
    wide = f"{'x' * 300}\n\n{'| column ' * 20}|\n{'| - ' * 20}|"
    row = conversation("y" * 300, wide, flagged=True, reviewed=True, turn={"rating": "down"})
    ask(row, selectedId="U022", candidateModel="sect.cultivator", **namesakes("张三"))
    add_turn(row, metadata={"steps": [refused("query", "z" * 300, sql="z" * 300)]})
    reviewer.emulate_media(color_scheme=scheme)
    reviewer.set_viewport_size({"width": 375, "height": 700})
    ours = {page_of(row): "#content", f"{LIST}overview/": "#content", LIST: ".chat-badge"}
    for path, part in ours.items():
        reviewer.goto(server.url + path)
        assert reviewer.evaluate("document.documentElement.scrollWidth") == 375
        faults = Axe().run(reviewer, part).response["violations"]
        serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in serious] == []


def test_a_note_waits_out_an_expired_login(reviewer, server):
    address = server.url + page_of(conversation())
    reviewer.goto(address)
    cookies = reviewer.context.cookies()
    reviewer.fill("#id_note", "写了很久")
    reviewer.context.clear_cookies(name="sessionid")
    reviewer.get_by_role("button", name="保存备注").click()
    reviewer.wait_for_url("**/login/**")
    reviewer.context.add_cookies(cookies)
    reviewer.goto(address)
    reviewer.get_by_role("button", name="保存备注").click()
    expect(reviewer.locator("#notes p")).to_have_text(["写了很久"])
    expect(reviewer.locator("#id_note")).to_have_value("")


def test_many_notes_leave_the_controls_in_view(reviewer, server):
    row = conversation(answer="长\n\n" * 200)
    for _ in range(30):
        row.notes.create(text="备注")
    reviewer.goto(server.url + page_of(row))
    reviewer.mouse.wheel(0, 1000)
    expect(reviewer.locator("[value=reviewed-next]")).to_be_in_viewport()
