"""Fills the shop in SQL: as many customers, orders and lines as are asked for."""

from django.db import connection

from benchmarks.questions.models import Customer, Line, Order, Product

PRODUCTS = 200
SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗"
# 20 surnames and 200 of these make 800,000 names.
GIVEN = "".join(map(chr, range(0x5A00, 0x5A00 + 200)))
MINUTES_IN_TWO_YEARS = 2 * 365 * 24 * 60
PLACED = {
    "postgresql": "TIMESTAMPTZ '2024-01-01 00:00+00' + ({}) * INTERVAL '1 minute'",
    "mysql": "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL ({}) MINUTE",
    "sqlite": "datetime('2024-01-01', ({}) || ' minutes')",
}


def fill(count: int) -> None:
    """Make the tables anew, so that most of their indexes are built last, which is quicker."""
    with connection.schema_editor() as editor:
        for model in reversed(_contents(count)):
            editor.delete_model(model)
    with connection.schema_editor() as editor, connection.cursor() as cursor:
        if connection.vendor == "mysql":
            cursor.execute("SET sql_mode = CONCAT(@@sql_mode, ',PIPES_AS_CONCAT')")
        for model, (rows, values) in _contents(count).items():
            editor.create_model(model)
            columns = ", ".join(field.column for field in model._meta.fields)
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({columns}) "
                f"SELECT n, {', '.join(values)} FROM ({_numbers(rows)}) numbers ORDER BY n"
            )
    tables = ", ".join(model._meta.db_table for model in _contents(count))
    analyze = {"postgresql": "VACUUM ANALYZE", "mysql": f"ANALYZE TABLE {tables}"}
    with connection.cursor() as cursor:
        cursor.execute(analyze.get(connection.vendor, "ANALYZE"))


def _contents(count: int) -> dict[type, tuple[int, list[str]]]:
    """For each model: how many rows it gets, and the SQL for the values of row `n`."""
    divided = "DIV" if connection.vendor == "mysql" else "/"
    letters = ((SURNAMES, "n"), (GIVEN, f"n {divided} 20"), (GIVEN, f"n {divided} 4000"))
    name = " || ".join(f"substr('{text}', ({at}) % {len(text)} + 1, 1)" for text, at in letters)
    minute = f"n * 1.0 * {MINUTES_IN_TWO_YEARS} / {count}"
    return {
        Product: (PRODUCTS, ["'Product ' || n"]),
        Customer: (count, [name, "'user' || n || '@example.com'", "'City ' || (n % 31)"]),
        Order: (
            count,
            [
                "'A-' || n",
                f"n * 7 % {count // 10} + 1",
                "substr('npsc', n % 4 + 1, 1)",
                "n * 1009 % 99991 / 100.0",
                PLACED[connection.vendor].format(f"round({minute})"),
            ],
        ),
        Line: (
            count,
            [f"n - n % 2 + 1 - 2 * (n {divided} {count})", f"n % {PRODUCTS} + 1", "n % 7"],
        ),
    }


def _numbers(count: int) -> str:
    """A SELECT of `n` from 1 to `count`, which every database can run."""
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    places = range(len(str(count - 1)))
    number = " + ".join(f"d{place}.d * {10**place}" for place in places)
    tables = ", ".join(f"({digits}) d{place}" for place in places)
    return f"SELECT {number} + 1 AS n FROM {tables} WHERE {number} < {count}"
