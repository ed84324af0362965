"""Reading and importing files, beside the plain way: python -m benchmarks.files [read] [import]

Times are CPU seconds, those of child processes included, and the least of three runs. Imports go
through `agent.testing.Chat` into SQLite, from attaching the file to the end of the approved turn.
"""

import csv
import io
import os
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import django
from django.conf import settings

from benchmarks import report

READ_ROWS, IMPORTED_ROWS, REPEATS = 100_000, 5000, 3
MAX_READING, MAX_IMPORTING = 3, 2
HEADER = ["code", "name", "email", "credit", "visits", "since"]
urlpatterns: list[Any] = []
SQL = f"INSERT INTO contact ({', '.join(HEADER)}) SELECT * FROM file1"


def rows(count: int) -> list[list[Any]]:
    """Text, decimals, whole numbers and dates."""
    first = date(2020, 1, 1)
    return [
        [
            *(f"C{n:06}", f"青云商行{n}", f"user{n}@example.com"),
            *(Decimal(n * 37 % 10**6).scaleb(-2), n % 500, first + timedelta(n % 2000)),
        ]
        for n in range(count)
    ]


def as_csv(count: int, encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *rows(count)])
    return text.getvalue().encode(encoding)


def as_xlsx(count: int) -> bytes:
    from conversations.rendering.spreadsheets import write_xlsx

    file = io.BytesIO()
    write_xlsx(file, HEADER, ([*row[:4], Decimal(row[4]), row[5]] for row in rows(count)))
    return file.getvalue()


def seconds(works: list[Any], reset: Callable[[], object] = lambda: None) -> list[float]:
    """The least time of each. They take turns, so that a busy spell slows all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(REPEATS):
        for work, own in zip(works, times, strict=True):
            reset()
            start = sum(os.times()[:4])
            work()
            own.append(sum(os.times()[:4]) - start)
    return list(map(min, times))


def csv_alone(data: bytes) -> object:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "gb18030"]).unicode_markup
    return list(csv.reader(io.StringIO(text, newline="")))


def xlsx_alone(data: bytes) -> object:
    from python_calamine import load_workbook

    book = load_workbook(io.BytesIO(data))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def reading() -> None:
    """Print how long 100,000 rows take."""
    from agent.files.reader import read_file

    files = [
        ("utf-8.csv", as_csv(READ_ROWS), csv_alone),
        ("gbk.csv", as_csv(READ_ROWS, "gbk"), csv_alone),
        ("book.xlsx", as_xlsx(READ_ROWS), xlsx_alone),
    ]
    times = {
        name: seconds([partial(alone, data), partial(read_file, data, name)])
        for name, data, alone in files
    }
    shown = [[name, f"{alone:.2f}", f"{ours:.2f}"] for name, (alone, ours) in times.items()]
    report.table(["100,000 rows", "The library alone, s", "read_file, s"], shown)
    for name, (alone, ours) in times.items():
        report.target(f"reading {name}", ours / alone, MAX_READING, " times")


def contact_model() -> Any:
    from django.core.management import call_command
    from django.db import connection, models

    class Contact(models.Model):
        code = models.CharField(max_length=20, unique=True)
        name = models.CharField(max_length=50)
        email = models.EmailField()
        credit = models.DecimalField(max_digits=12, decimal_places=2)
        visits = models.IntegerField()
        since = models.DateField()

        class Meta:
            app_label = "auth"

        def __str__(self) -> str:
            return self.name

    call_command("migrate", verbosity=0)
    with connection.schema_editor() as editor:
        editor.create_model(Contact)
    return Contact


def importing(folder: Path) -> None:
    """Print how long 5,000 rows take, and how memory grows."""
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.db import transaction
    from django.forms import modelform_factory
    from django.urls import path as route

    from agent import AdminTools, Assistant, ModelTool
    from agent.testing import Chat, ScriptedModel, call

    model, path = contact_model(), folder / "contacts.csv"
    user, form = User.objects.create_superuser("boss"), modelform_factory(model, fields=HEADER)
    tool = ModelTool(model, search=["name"], fields=HEADER, editable=HEADER, can_add=True)
    admin.site.register(model)
    urlpatterns.append(route("admin/", admin.site.urls))
    reset = model.objects.all().delete

    @transaction.atomic
    def loop() -> None:
        for row in csv.DictReader(io.StringIO(path.read_text("utf-8"))):
            form(row).save()

    def chat(count: int, tool: Any = tool) -> None:
        script = ScriptedModel(call("change", sql=SQL), "Done.")
        conversation = Chat(Assistant(tools=[tool]), user, script)
        conversation.send("Import this.", files=[path])
        conversation.approve()
        if model.objects.count() != count:
            sys.exit("The import did not add every row.")

    path.write_bytes(as_csv(IMPORTED_ROWS))
    tools = {"ModelTool": tool, "AdminTools": AdminTools(only=[model])}
    works = [loop, *(partial(chat, IMPORTED_ROWS, tool) for tool in tools.values())]
    plain, *ours = seconds(works, reset)
    peaks = {}
    for count in (IMPORTED_ROWS // 5, IMPORTED_ROWS):
        reset()
        size = path.write_bytes(as_csv(count))
        tracemalloc.start()
        chat(count)
        peaks[size] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    head = [f"{name}, s" for name in ("A loop of ModelForm.save()", *tools)]
    report.table(head, [[f"{time:.2f}" for time in (plain, *ours)]])
    shown = [[f"{size / 1024:.0f}", f"{peak / 2**20:.1f}"] for size, peak in peaks.items()]
    report.table(["File, KB", "Python's peak memory, MB"], shown)
    (small, small_peak), (large, large_peak) = peaks.items()
    for name, time in zip(tools, ours, strict=True):
        report.target(f"importing through {name}", time / plain, MAX_IMPORTING, " times")
    report.target("memory's growth", large_peak / small_peak, round(large / small, 1), " times")


def main() -> None:
    """Run the parts that are named, or both."""
    parts = sys.argv[1:] or ["read", "import"]
    print(report.machine())
    with tempfile.TemporaryDirectory() as folder:
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/db.sqlite3"}
        apps = ("admin", "auth", "contenttypes", "messages", "sessions")
        settings.configure(
            DATABASES={"default": database},
            INSTALLED_APPS=[f"django.contrib.{name}" for name in apps],
            MIDDLEWARE=[
                "django.contrib.sessions.middleware.SessionMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware",
            ],
            ALLOWED_HOSTS=["testserver"],
            ROOT_URLCONF=__name__,
            SECRET_KEY="x",
            LANGUAGE_CODE="zh-hans",
        )
        django.setup()
        if "read" in parts:
            reading()
        if "import" in parts:
            importing(Path(folder))


if __name__ == "__main__":
    main()
