"""Looking up a name among 100,000 cultivators with generated Chinese names. The time is that of
the sect's own `find_cultivator` tool, for a user who may not see every peak, from the query to the
row, the cards or the refusal. The first call is shown apart; the median is of 9 more.
"""

from statistics import median

from benchmarks import product, report
from benchmarks.processes import Server

ROWS, CALLS = 100_000, 9


async def measure(provider: Server) -> None:
    for name, postgresql in (("SQLite", False), ("PostgreSQL", True)):
        with product.new_site(postgresql=postgresql) as site:
            site.call("roster.grow", ROWS)
            cases = site.call("roster.time_lookups", product.USERS[0], 1 + CALLS)
        medians = {case["kind"]: median(case["ms"][1:]) for case in cases}
        rows = [
            [c["kind"], c["query"], c["matches"], f"{c['ms'][0]:.0f}", f"{medians[c['kind']]:.1f}"]
            for c in cases
        ]
        report.table([name, "Query", "Matches", "First, ms", "Median, ms"], rows)
        slowest = max(medians, key=medians.__getitem__)
        report.target(f"the slowest kind on {name} ({slowest})", medians[slowest], 50, " ms")
