from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db.models import F

from conversations.models import LoginAttempt
from conversations.page import login_limits
from tests.support.client import Client
from tests.support.logins import post_login

LIMIT = login_limits.ATTEMPTS_FROM_ONE_ADDRESS
CHAT, ADMIN = "/chat/login", "/admin/login/"


@pytest.fixture(autouse=True)
def ann(committed):
    return User.objects.create_user("ann", password="right", is_staff=True)


@pytest.fixture
def log_in(client):
    def log_in(password, name="ann", path=CHAT, address="192.0.2.1", times=1):
        for _ in range(times):
            client.cookies.clear()
            form = {"username": name, "password": password}
            response = client.post(path, form, REMOTE_ADDR=address, HTTP_ACCEPT_LANGUAGE="en")
        return response

    return log_in


@pytest.mark.parametrize("path", [CHAT, ADMIN])
def test_past_the_limit_even_the_right_password_is_refused(log_in, path):
    assert log_in("wrong", path=path, times=LIMIT).status_code == 200
    refused = log_in("right", path=path)
    assert refused.status_code == 429
    assert "try again in 15 minutes" in refused.text
    assert 0 < int(refused["Retry-After"]) <= 900


def test_the_wait_ends(log_in):
    log_in("wrong", times=LIMIT)
    LoginAttempt.objects.update(created_at=F("created_at") - login_limits.PERIOD)
    assert log_in("right").status_code == 302


def test_the_right_password_clears_the_count(log_in):
    log_in("wrong", times=LIMIT - 1)
    log_in("right")
    assert log_in("wrong", times=LIMIT).status_code == 200


@pytest.mark.parametrize("spelling", ["ANN", " ann ", "ánn", "ａｎｎ"])
def test_another_spelling_gets_no_more_attempts(log_in, spelling):
    log_in("wrong", times=LIMIT)
    assert log_in("wrong", name=spelling).status_code == 429


def test_another_account_is_not_locked_out(log_in):
    log_in("wrong", name="bob", times=LIMIT + 1)
    assert log_in("right").status_code == 302


def test_a_stranger_does_not_lock_the_owner_out(log_in):
    log_in("wrong", address="192.0.2.2", times=LIMIT + 1)
    assert log_in("right").status_code == 302


def test_many_addresses_share_a_limit(log_in, monkeypatch):
    monkeypatch.setattr(login_limits, "ATTEMPTS_FROM_ANYWHERE", 3)
    statuses = [log_in("wrong", address=f"192.0.2.{n}").status_code for n in range(4)]
    assert statuses == [200, 200, 200, 429]


def test_attempts_at_the_same_moment_on_two_servers_share_the_limit(server, demo_server):
    def guess(target):
        return post_login(Client(target), ADMIN, "ann", "wrong").status

    with ThreadPoolExecutor(6) as pool:
        statuses = Counter(pool.map(guess, [server, demo_server] * LIMIT))
    assert set(statuses) == {200, 429}
    assert statuses[200] <= LIMIT
