"""Asks sql-eval's questions: DATABASE_URL=postgres://… python benchmarks/sql_eval.py FOLDER

FOLDER has `questions.csv` (db_name, question, query) and a `<db_name>.sql` for each database. These
are loaded into a database that is created and dropped. Each question's right SQL goes, unchanged,
to the `query` tool and to PostgreSQL, and the results are compared. So this measures what `query`
can express, not how well a model writes SQL.

The models are made from the tables. A column that a right query joins to a primary key becomes a
foreign key, as it would be in a Django project, even if the schema does not declare it.
"""

import argparse
import csv
import json
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import django
import sqlglot
from django.db import connection, models
from sqlglot import TokenType, exp

Link = tuple[str, str]
SCHEMAS = "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_'"
# A length of time to the millisecond. An average may end in half a microsecond, and go either way.
LENGTH = re.compile(r"((?:-?\d+ days?, )?\d+:\d\d:\d\d\.\d{3})\d{3}")


def load(path: Path) -> dict[str, str]:
    """Replace the tables by those of a schema file, and return each one's primary key."""
    with connection.cursor() as cursor:
        cursor.execute(SCHEMAS)
        for (schema,) in cursor.fetchall():
            cursor.execute(f"DROP SCHEMA {schema} CASCADE")
        cursor.execute("CREATE SCHEMA public; SET search_path = public")
        cursor.execute(path.read_text())
        cursor.execute(SCHEMAS)
        cursor.execute(f"SET search_path = {', '.join(name for (name,) in cursor.fetchall())}")
        keys = {}
        for table in connection.introspection.table_names(cursor):
            columns = connection.introspection.get_primary_key_columns(cursor, table) or []
            if len(columns) != 1:  # Django needs one
                cursor.execute(f"ALTER TABLE {table} ADD COLUMN row_key serial")
            keys[table] = columns[0] if len(columns) == 1 else "row_key"
        return keys


def joined_columns(queries: list[Any], keys: dict[str, str]) -> dict[Link, str]:
    """The table that each column is joined to by its primary key."""
    links = {}
    for query in queries:
        tables = {t.alias_or_name.lower(): t.name.lower() for t in query.find_all(exp.Table)}
        for test in (eq for join in query.find_all(exp.Join) for eq in join.find_all(exp.EQ)):
            columns = [
                side for side in (test.this, test.expression) if isinstance(side, exp.Column)
            ]
            sides = [(tables.get(c.table.lower(), ""), c.name.lower()) for c in columns]
            for own, (table, column) in (sides, sides[::-1]) if len(sides) == 2 else ():
                if keys.get(table) == column and keys.get(own[0]) not in (None, own[1]):
                    links[own] = table
    return links


def make_model(app: str, table: str, key: str, links: dict[Link, str]) -> Any:
    """An unmanaged model of a table."""
    fields: dict[str, Any] = {}
    with connection.cursor() as cursor:
        declared = connection.introspection.get_relations(cursor, table)
        described = connection.introspection.get_table_description(cursor, table)
    for column in described:
        name = column.name
        if target := links.get((table, name)) or declared.get(name, [None, None])[1]:
            called = name.removesuffix("_id") if name.endswith("_id") else f"{name}_record"
            fields[called] = models.ForeignKey(
                target,
                models.DO_NOTHING,
                db_column=name,
                null=True,
                related_name=f"{table}_{called}",
            )
            continue
        kind = connection.introspection.get_field_type(column.type_code, column)
        options = {"primary_key": name == key, "null": name != key}
        if kind == "DecimalField":
            options |= {"max_digits": column.precision, "decimal_places": column.scale}
        fields[name] = getattr(models, kind.replace("Auto", "Integer"))(**options)
    meta = type("Meta", (), {"app_label": app, "db_table": table, "managed": False})
    return type(table, (models.Model,), {"__module__": __name__, "Meta": meta, **fields})


def query_tool(app: str, keys: dict[str, str], links: dict[Link, str]) -> Any:
    """A function from SQL to the rows that the user is shown."""
    from django.contrib.auth.models import AnonymousUser
    from django.http import HttpRequest

    from agent import Assistant, ModelTool
    from agent.tools.call_context import CallContext

    made = [make_model(app, table, key, links) for table, key in keys.items()]
    tables = []
    for model in made:
        fields = [field.name for field in model._meta.fields]
        names = [name for name in fields if "name" in name]
        tables.append(ModelTool(model, search=names, fields=fields, view_permission=False))
    request = HttpRequest()
    request.user = AnonymousUser()
    tools = Assistant(tools=tables).get_access(request).toolkit.tools
    [tool] = (tool for tool in tools if tool.name == "query")

    def ask(sql: str) -> list[Any]:
        ctx = CallContext(request)
        tool.invoke(ctx, {"sql": sql})
        return getattr(ctx.reported[-1], "rows", [])

    return ask


def comparable(row: Any) -> tuple[str, ...]:
    """A row as text, with numbers to four places and midnight as its date."""
    cells = []
    for value in row:
        if isinstance(value, datetime) and value.time() == time.min:
            value = value.date()
        if isinstance(value, str):
            value = value.removesuffix("T00:00:00")
        if isinstance(value, str | timedelta) and (length := LENGTH.fullmatch(str(value))):
            value = length[1]
        if isinstance(value, list):
            value = json.dumps(value, ensure_ascii=False, default=str)
        try:
            cells.append(str(Decimal(str(value)).quantize(Decimal("0.0001"), ROUND_HALF_UP)))
        except InvalidOperation:
            cells.append(value.isoformat() if isinstance(value, date) else str(value))
    return tuple(cells)


def right_rows(sql: str) -> list[tuple[str, ...]]:
    """PostgreSQL's own result."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [comparable(row) for row in cursor.fetchall()]


def verdict(sql: str, query: Any, rows: list[Any]) -> str:
    """Whether `rows` are a right result. Where ORDER BY ties, several are."""
    ours, right = list(map(comparable, rows)), right_rows(sql)
    places = sorted_columns(query)
    if [[row[at] for at in places] for row in ours] == [[r[at] for at in places] for r in right]:
        if Counter(ours) == Counter(right):
            return "agrees"
        unlimited = query.copy()
        unlimited.set("limit", None)
        if Counter(ours) <= Counter(right_rows(unlimited.sql("postgres"))):
            return "agrees, with other rows of a tie"
    return f"differs: {ours} is not {right}"


def sorted_columns(query: Any) -> list[int]:
    """The places of the selected columns with which ORDER BY begins."""
    places = []
    for term in (term.this for term in getattr(query.args.get("order"), "expressions", ())):
        name = term.name.lower() if isinstance(term, exp.Column) else None
        found = [
            at
            for at, column in enumerate(query.selects)
            if term == column.unalias() or name == column.alias_or_name.lower()
        ]
        if not (found := [int(term.name) - 1] if term.is_int else found):
            break
        places.append(found[0])
    return places


def first_statement(text: str) -> str:
    """Other right queries may follow it."""
    tokens = sqlglot.tokenize(text, dialect="postgres")
    return text[: next((t.start for t in tokens if t.token_type == TokenType.SEMICOLON), None)]


def run(folder: Path) -> bool:
    """Print each question's verdict, and return whether all agree."""
    from pydantic_ai import ToolFailed

    from agent.questions import Paused

    asked = defaultdict(list)
    with (folder / "questions.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            asked[row["db_name"]].append(first_statement(row["query"]))
    verdicts = []
    for name, texts in asked.items():
        keys = load(folder / f"{name}.sql")
        queries = [sqlglot.parse_one(text, dialect="postgres") for text in texts]
        ask = query_tool(name, keys, joined_columns(queries, keys))
        for number, (text, query) in enumerate(zip(texts, queries, strict=True), 1):
            try:
                verdicts.append(verdict(text, query, ask(text)))
            except ToolFailed as error:
                verdicts.append(f"refused: {error}")
            except Paused:
                verdicts.append("asks which row a name means")
            print(f"{name} {number}: {verdicts[-1]}")
    agreeing = sum(verdict.startswith("agrees") for verdict in verdicts)
    print(f"{agreeing} of {len(verdicts)} agree.")
    return agreeing == len(verdicts)


def main() -> None:
    """Make a database of its own, ask, and drop it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "questions.csv").is_file():
        parser.error(f"{folder} has no questions.csv")
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory(prefix="xiuxian-chat-benchmark-") as directory:
        os.environ.update(CHAT_DATA_DIR=directory, DJANGO_SETTINGS_MODULE="chatproject.settings")
        from django.conf import settings

        settings.USE_TZ = False  # the schemas' times have no zone
        django.setup()
        if connection.vendor != "postgresql":
            parser.error("DATABASE_URL must name a PostgreSQL server")
        connection.settings_dict["TEST"] |= {
            "NAME": f"test_sql_eval_{os.getpid()}",
            "MIGRATE": False,
        }
        original = connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, serialize=False)
        try:
            all_agree = run(folder)
        finally:
            connection.creation.destroy_test_db(original, verbosity=0)
    sys.exit(not all_agree)


if __name__ == "__main__":
    main()
