"""Generated queries give PostgreSQL's own answers, whichever database the project has.

The suite's server is asked if it is a PostgreSQL, or else the one at ORACLE_URL, or a new one.
benchmarks/sql_differential.py runs many more.
"""

import os
import tempfile
from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from random import Random

import psycopg
import pytest
from pydantic_ai import ToolFailed

from agent.tools.showing import as_cell
from tests.agent.query.generated_sql import TABLES, TYPES, Writer, random_rows, spellings
from tests.agent.query.shop import Shop, table
from tests.support.postgres import Postgres

SEEDS = range(*map(int, os.environ.get("QUERY_SEED_RANGE", "0:1").split(":")))
QUERIES = 60
SUITE_URL = os.environ.get("DATABASE_URL", "")
URL = os.environ.get("ORACLE_URL") or (SUITE_URL if SUITE_URL.startswith("postgres") else "")
# The one refusal that the docs promise for such queries.
PROMISED = "The JOIN repeats some"

pytestmark = [] if URL else [pytest.mark.slow]


@pytest.fixture(scope="module")
def url():
    if URL:
        yield URL
        return
    with tempfile.TemporaryDirectory() as folder, Postgres(folder) as server:
        yield server.url


@pytest.fixture
def postgresql(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET TIME ZONE 'Asia/Shanghai'")
        yield connection


def store(postgresql, tables):
    for name, (model, _size, columns) in TABLES.items():
        model.objects.bulk_create(model(**row) for row in tables[name])
        kinds = {"id": "whole"} | {column.strip("?"): kind for column, kind in columns.items()}
        listed = ", ".join(f"{column} {TYPES[kind]}" for column, kind in kinds.items())
        listed = listed.replace(" text", ' text COLLATE "C"')
        postgresql.execute(f'CREATE TEMPORARY TABLE "{name}" ({listed})')
        postgresql.cursor().executemany(
            f'INSERT INTO "{name}" VALUES ({", ".join(["%s"] * len(kinds))})',
            [[row[column] for column in kinds] for row in tables[name] if not row["hidden"]],
        )
        postgresql.execute(f'ANALYZE "{name}"')


def is_same(ours, theirs):
    if isinstance(theirs, int | Decimal) and ours is not None:
        return Decimal(ours) == theirs
    return ours == (as_cell(theirs) if isinstance(theirs, date | datetime) else theirs)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_query_gives_postgresqls_answer(db, postgresql, seed, record_property):
    random = Random(seed)
    store(postgresql, random_rows(random))
    shop = Shop(*(table(model, search=[]) for model, _size, _columns in TABLES.values()))
    counts, faults = Counter(), []
    while counts.total() < QUERIES:
        sql, theirs = spellings(Writer(random).query())
        try:
            right = postgresql.execute(theirs).fetchall()
        except (psycopg.ProgrammingError, psycopg.NotSupportedError):
            continue  # such as a FULL JOIN on a condition that PostgreSQL cannot hash
        try:
            result = shop.query(sql)
        except ToolFailed as refusal:
            counts["refused as promised" if PROMISED in str(refusal) else "refused"] += 1
            print("" if PROMISED in str(refusal) else f"REFUSED {refusal}\n  {sql}\n", end="")
            continue
        rows = result["rows"]
        cells = (
            pair for rows in zip(rows, right, strict=False) for pair in zip(*rows, strict=True)
        )
        agrees = result.get("total", 1) == len(right) and all(is_same(*pair) for pair in cells)
        counts["agree" if agrees else "differ"] += 1
        faults += [] if agrees else [f"{sql}\n  gave {rows[:8]}\n  not {right[:8]}"]
    record_property("counts", dict(counts))
    assert not faults, "\n".join(faults)
    assert counts["refused"] <= QUERIES // 20
    assert counts["agree"] >= QUERIES * 3 // 4
