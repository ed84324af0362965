"""The CPU time of a message to admins of 15 and of 150 models: python -m benchmarks.admin_size

Each size is a new project in a process of its own, on SQLite. Messages go to /chat/stream in that
process, through all middleware, and a scripted model answers at once. Each new connection makes
SQLite parse all tables' definitions, so it is measured with CONN_MAX_AGE at 0 and at 60.
"""

import asyncio
import json
import os
import statistics
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import report
from benchmarks.processes import Failed, output_of

SIZES = (15, 150)
ROUNDS, WARM_UP, MESSAGES = 3, 5, 25
LIMIT = 1.3
SQL = "SELECT parent.name, sum(amount) FROM record7 GROUP BY 1"
MODEL = """
class Record{number}(models.Model):
    name = models.CharField(max_length=50)
    website = models.URLField()
    amount = models.IntegerField()
    parent = models.ForeignKey("Record{parent}", models.CASCADE, null=True)
    owner = models.ForeignKey("auth.User", models.CASCADE)
"""
FILES = {
    "__init__.py": "",
    "admin.py": """
from django.apps import apps
from django.contrib import admin
for model in apps.get_app_config("records").get_models():
    admin.site.register(model, list_display=["name", "website"], search_fields=["name"])
""",
    "settings.py": """
import os
from chatproject.settings import *
INSTALLED_APPS = [*INSTALLED_APPS, "records"]
ALLOWED_HOSTS = ["testserver"]
DATABASES["default"]["CONN_MAX_AGE"] = int(os.environ["CONN_MAX_AGE"])
XIUXIAN_CHAT = XIUXIAN_CHAT | {"ASSISTANT": "records.assistant.assistant"}
""",
    "assistant.py": """
from pydantic_ai.models.function import FunctionModel
from agent import AdminTools, Assistant
from benchmarks.admin_size import respond
assistant = Assistant(tools=[AdminTools()], model=FunctionModel(stream_function=respond))
""",
}


async def respond(messages: list[Any], info: Any) -> AsyncIterator[Any]:
    """Greets, or queries a table and one of its relations."""
    from agent.testing import call

    last = messages[-1].parts[-1]
    if last.part_kind == "user-prompt" and last.content.startswith("sum"):
        yield {0: call("query", sql=SQL)}
    else:
        yield "Done."


async def send(client: Any, message: str) -> float:
    """The CPU time of one turn, in milliseconds."""
    start = time.process_time()
    response = await client.post("/chat/stream", {"message": message}, "application/json")
    body = b"".join([chunk async for chunk in response.streaming_content])
    if b"Done." not in body or (message == "sum" and b"4242" not in body):
        raise Failed(f"The turn went wrong: {body.decode()}")
    return (time.process_time() - start) * 1000


def measure() -> dict[str, list[float]]:
    """In the project's own process: the times of each kind of user and message."""
    import django

    django.setup()
    from django.apps import apps
    from django.contrib.auth.models import Permission, User
    from django.core.management import call_command
    from django.test import AsyncClient

    call_command("migrate", run_syncdb=True, verbosity=0)
    boss = User.objects.create_superuser("boss")
    clerk = User.objects.create_user("clerk", is_staff=True)
    views = [f"view_record{number}" for number in range(min(SIZES))]
    clerk.user_permissions.set(Permission.objects.filter(codename__in=views))
    for model in apps.get_app_config("records").get_models():
        model._default_manager.create(name="a", website="https://a.test/", amount=4242, owner=boss)

    async def run() -> dict[str, list[float]]:
        times = {}
        for who, user in (("superuser", boss), ("staff with 15 of the models", clerk)):
            await (client := AsyncClient()).aforce_login(user)
            for what, message in (("a greeting", "hi"), ("a sum", "sum")):
                each = [await send(client, message) for _ in range(WARM_UP + MESSAGES)]
                times[f"{who}, {what}"] = each[WARM_UP:]
        return times

    return asyncio.run(run())


def in_new_project(size: int, max_age: int) -> dict[str, list[float]]:
    """Write a project with so many models, and measure it."""
    with TemporaryDirectory(prefix="chat-bench-") as directory:
        (app := Path(directory, "records")).mkdir()
        models = (MODEL.format(number=n, parent=max(n - 1, 0)) for n in range(size))
        sources = FILES | {"models.py": "from django.db import models\n" + "".join(models)}
        for name, source in sources.items():
            (app / name).write_text(source)
        env = {"CHAT_DATA_DIR": directory, "DATABASE_URL": "", "CHAT_USER_RATE": "100000/min"}
        env |= {"DJANGO_SETTINGS_MODULE": "records.settings", "PYTHONPATH": directory}
        env["CONN_MAX_AGE"] = str(max_age)
        output = output_of([sys.executable, "-m", "benchmarks.admin_size"], env)
    times: dict[str, list[float]] = json.loads(output.splitlines()[-1])
    return times


async def compare() -> None:
    """With new connections for each message, and with kept ones."""
    for max_age in (0, 60):
        print(f"\nCONN_MAX_AGE = {max_age}")
        compare_sizes(max_age)


def compare_sizes(max_age: int) -> None:
    """The sizes take turns, so that a busy machine slows both."""
    rounds = [{size: in_new_project(size, max_age) for size in SIZES} for _ in range(ROUNDS)]
    medians = {
        case: [statistics.median(t for own in rounds for t in own[size][case]) for size in SIZES]
        for case in rounds[0][SIZES[0]]
    }
    rows = ([case, *(f"{value:.1f}" for value in values)] for case, values in medians.items())
    report.table(["CPU, ms", *(f"{size} models" for size in SIZES)], rows)
    for case, (small, large) in medians.items():
        report.target(case, large / small, LIMIT, " times")


if __name__ == "__main__":
    if os.environ.get("DJANGO_SETTINGS_MODULE") == "records.settings":
        print(json.dumps(measure()))
    else:
        report.main(compare())
