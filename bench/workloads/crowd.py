"""Writers beside heavy queries, which take every core and ask for more than all the memory. Freshet alone."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa

from bench.answers import WrongAnswer
from bench.engines.engine import FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.report import Measure, Section, at_most
from bench.table import COMMIT_ROWS
from bench.timing import MIB, timed
from tests.server import Server

VARIANTS = {"no-queries": 0, "one-query": 1, "many-queries": 32}
QUERIES = ()
HEAVY = "SELECT max(n) FROM (SELECT count(*) AS n FROM generate_series(1, 20000000) g GROUP BY g::bigint * 7919)"
UPSERT = "INSERT INTO counts VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET n = counts.n + 1"


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section("Writers beside heavy queries")
    harness.server_flags = ["--memory=512MiB", "--slow-query=0"]
    for variant in harness.options.chosen_variants(VARIANTS):
        harness.one_engine(FRESHET, f"crowd, {variant}", trial, variant, harness.options.write_seconds / 2, section)
    yield section


def trial(engine: Engine, variant: str, seconds: float, section: Section) -> None:
    assert isinstance(engine, Freshet)
    server, stopping = engine.server, threading.Event()
    server.table("CREATE TABLE counts (id INT PRIMARY KEY, n INT); CREATE STREAM events (val BIGINT)")

    def keep_querying() -> None:
        while not stopping.wait(0.01):
            # It may be refused memory, and is cancelled in the end.
            with suppress(pa.ArrowException):
                server.table(HEAVY)

    with ThreadPoolExecutor(VARIANTS[variant] + 1) as pool:
        querying = [pool.submit(keep_querying) for _ in range(VARIANTS[variant])]
        try:
            time.sleep(seconds / 4)
            latencies, rate = upsert_one_by_one(server, seconds), ingest(server, seconds)
        finally:
            stopping.set()
            while not all(thread.done() for thread in querying):
                server.table("SELECT cancel_query(id) FROM system.queries WHERE query = ?", HEAVY)
    for measure, value in [
        (Measure(f"{variant}, one-row upsert, median", "ms"), np.median(latencies)),
        (Measure(f"{variant}, one-row upsert, p99", "ms", at_most(250)), np.quantile(latencies, 0.99)),
        (Measure(f"{variant}, pipelined ingest", "thousand rows/s"), rate),
        (Measure(f"{variant}, peak memory", "MiB"), engine.peak_memory() / MIB),
    ]:
        section.record(measure, FRESHET, float(value))


def upsert_one_by_one(server: Server, seconds: float) -> list[float]:
    """Returns the milliseconds of each."""
    latencies: list[float] = []
    while sum(latencies) < 1e3 * seconds:
        latencies.append(timed(server.table, UPSERT, len(latencies) % 10)[0])
    if (got := server.rows("SELECT sum(n) FROM counts")) != [(len(latencies),)]:
        raise WrongAnswer(f"{len(latencies)} upserts add up to {got}")
    return latencies


def ingest(server: Server, seconds: float) -> float:
    """Returns the rows per millisecond."""
    rows, deadline, sent = pa.record_batch({"val": np.arange(COMMIT_ROWS)}), time.monotonic() + seconds, 0

    def commits() -> Iterator[tuple[str, pa.RecordBatch]]:
        nonlocal sent
        while time.monotonic() < deadline:
            sent += rows.num_rows
            yield "events", rows

    taken, _ = timed(server.commit_in_turn, commits())
    if (got := server.rows("SELECT count(*) FROM events")) != [(sent,)]:
        raise WrongAnswer(f"{sent} rows were sent, and {got} are stored")
    return sent / taken
