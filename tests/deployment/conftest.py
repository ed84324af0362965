"""Two workers with their own PostgreSQL and Redis, behind the nginx configuration in deploy/."""

import http.client
import os
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from tests.support.client import Client
from tests.support.machine import eventually, free_port, program
from tests.support.servers import ROOT, Process, chat_server, redis_server

SET_UP = """
from chatproject.sect.sample import load_sample
load_sample()
Person.objects.create(name="Ann", salary=0)
admin = User.objects.create_superuser("admin")
print(Token.objects.create(user=admin).key)
from django.test import Client
browser = Client()
browser.force_login(admin)
print(browser.cookies["sessionid"].value)
"""


class Postgres(Process):
    def __init__(self, folder):
        debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        initdb = [
            program("initdb", path=debian),
            "-A",
            "trust",
            "-U",
            "chat",
            "-E",
            "UTF8",
            "--no-sync",
            "data",
        ]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        port = free_port()
        command = [
            program("postgres", path=debian),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            folder,
        ]
        super().__init__(command, port, **options)
        self.url = f"postgres://chat@127.0.0.1:{port}/postgres"

    def ready(self):
        eventually(lambda: "ready to accept connections" in self.log)
        return self

    def stop(self, how=None):
        super().stop(signal.SIGINT)  # SIGTERM would wait for the workers to disconnect

    def value(self, query):
        with psycopg.connect(self.url) as connection:
            return connection.execute(query).fetchone()[0]


def nginx(folder, workers):
    port = free_port()
    key, certificate = folder / "privkey.pem", folder / "fullchain.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=chat",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(
        [program("openssl"), *request, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    site = (ROOT / "deploy/nginx.conf").read_text().replace("/etc/ssl/chat", str(folder))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    for number, worker in enumerate(workers, 8001):
        site = site.replace(f":{number};", f":{worker.port};")
    temporary = "".join(
        f"{kind}_temp_path {folder}/{kind};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{site}\n}}"
    )
    server = Process([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port)
    server.certificate = certificate
    return server


class HttpsClient(Client):
    def connect(self):
        context = ssl.create_default_context(cafile=self.server.certificate)
        return http.client.HTTPSConnection(
            "127.0.0.1", self.server.port, timeout=40, context=context
        )


@pytest.fixture(scope="module")
def running_cluster(django_db_setup, provider_server, tmp_path_factory):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(stack.enter_context(tempfile.TemporaryDirectory())))
        redis = stack.enter_context(redis_server())
        environment = provider_server.environment | {
            "TEST_SERVER": "production",
            "DATABASE_URL": postgres.url,
            "REDIS_URL": redis.url,
            "CHAT_ALLOWED_HOSTS": "chat.example.com",
            "CHAT_DATABASE_POOL_SIZE": "5",
            "CHAT_RESUME_GRACE_SECONDS": "1",
        }

        def manage(*arguments):
            command = [sys.executable, "manage.py", *arguments, "--settings=tests.settings", "-v0"]
            return subprocess.check_output(
                command, cwd=ROOT, env=os.environ | environment, text=True
            )

        manage("migrate", "--run-syncdb")
        token, session = manage("shell", "-c", SET_UP).split()
        workers = [stack.enter_context(chat_server(**environment)) for _ in range(2)]
        proxy = stack.enter_context(nginx(tmp_path_factory.mktemp("nginx"), workers))
        a, b, front = *map(Client, workers), HttpsClient(proxy)
        for client in (a, b, front):
            client.headers["Authorization"] = f"Token {token}"
        for client in (a, b):
            client.headers["X-Forwarded-Proto"] = "https"
        yield SimpleNamespace(
            a=a, b=b, front=front, postgres=postgres, redis=redis, session=session
        )


@pytest.fixture
def cluster(running_cluster, provider):
    return running_cluster
