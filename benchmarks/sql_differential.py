"""Compares generated queries with PostgreSQL: python benchmarks/sql_differential.py [SEEDS]

Each seed makes a shop and 60 queries over joins, subqueries, windows and NULLs. DATABASE_URL
chooses the project's database, and ORACLE_URL a PostgreSQL to compare with. Without one, a server
is started.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parents[1]


class Tally:
    """A pytest plugin that adds up each seed's counts."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Add one seed's."""
        if report.when == "call":
            self.counts.update(dict(report.user_properties).get("counts", {}))


def main() -> None:
    """Run the test with many seeds, and print how many queries agree."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="?", default="1:51", help="a range, by default 1:51")
    os.environ["QUERY_SEED_RANGE"] = parser.parse_args().seeds
    os.chdir(ROOT)
    sys.path[0], tally = str(ROOT), Tally()
    test = "tests/agent/query/test_against_postgresql.py"
    status = pytest.main([test, "-q", "-s", "-m", "", "--tb=short"], plugins=[tally])
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.counts.most_common()))
    sys.exit(status)


if __name__ == "__main__":
    main()
