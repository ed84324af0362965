"""1,000 streams in one process on SQLite, opened at 200 a second. Each gets 10 tokens at 1 a
second, and the last is held back until all have been open together for 3 s. Memory is the highest
RSS in those seconds, less that of the warmed-up server.
"""

import math
from dataclasses import dataclass

from benchmarks import load, product, report
from benchmarks.client import Endpoint
from benchmarks.processes import Server
from benchmarks.scale import crowd

COUNT = 1000
SERVERS: dict[str, tuple[product.Asgi, dict[str, str]]] = {
    "daphne": ("daphne", {}),
    "uvicorn": ("uvicorn", {}),
    "daphne with one tool": ("daphne", product.ONE_TOOL),
    "daphne with a plain view": ("daphne", product.PLAIN_DJANGO),
}
HEAD = [
    *("Server", "Open at once", "Failures", "First token: p50 / max, s", "Idle RSS, MB"),
    *("KB per stream", "Threads when open", "Most threads while opening"),
]


@dataclass(frozen=True)
class Figures:
    failed: int
    kb_per_stream: float
    first_token_p50: float
    row: list[object]


async def measure(provider: Server) -> None:
    figures = {}
    for name, (asgi, env) in SERVERS.items():
        with product.new_site(postgresql=False, redis=False, **env) as site:
            async with product.serve(site, provider, asgi) as endpoint:
                await load.warm_up(endpoint)
                figures[name] = await _fill(endpoint, provider)
        report.note(f"{name}: {figures[name].row}")
    report.table(HEAD, ([name, *f.row] for name, f in figures.items()))
    for name, f in figures.items():
        report.target(f"failed streams on {name}", f.failed, 0)
        report.target(f"memory per stream on {name}", f.kb_per_stream, 250, " KB")
        report.target(f"median first token on {name}", f.first_token_p50, 5, " s")


async def _fill(endpoint: Endpoint, provider: Server) -> Figures:
    process = endpoint.server.process
    idle = process.memory_info().rss
    memory: list[int] = []
    threads: dict[bool, list[int]] = {False: [], True: []}

    async def sample(all_open: bool) -> None:
        threads[all_open].append(process.num_threads())
        if all_open:
            memory.append(process.memory_info().rss)

    held = await crowd.gather(endpoint, provider, COUNT, sample)
    good = [stream for stream in held.result.streams if not stream.problem()]
    delays = [stream.first_token_seconds for stream in good] or [math.nan]
    kb = (max(memory) - idle) / 1024 / COUNT if held.open_at_once == COUNT else math.nan
    p50 = report.percentile(delays, 0.5)
    first_token = f"{p50:.2f} / {max(delays):.2f}"
    row: list[object] = [held.open_at_once, held.failures, first_token, idle >> 20, f"{kb:.0f}"]
    return Figures(COUNT - len(good), kb, p50, [*row, threads[True][-1], max(threads[False])])
