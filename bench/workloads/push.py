"""From a writer's call to a subscriber's receipt, and what a thousand subscribers cost the writers."""

import dataclasses
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from pyarrow import flight

from bench.engines.engine import FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.floors import Work
from bench.harness import Harness
from bench.report import Measure, Section, at_most
from bench.table import START, Table, timestamps
from bench.timing import commit_all, timed
from tests.server import CHECKOUT

# The other writes, while delays are measured.
RATE = 100_000
RATE_COMMIT_ROWS = 1_000
PROBE_PAUSE = 0.005


@dataclasses.dataclass(frozen=True)
class Audience:
    """Subscriber i follows series i. The other writes are spread over the series from `first` up to `end`."""

    subscribers: int
    first: int
    end: int


AUDIENCES = {
    "one": Audience(1, 1, 100_000),
    "thousand": Audience(1_000, 0, 100_000),
    "every-series": Audience(1_000, 0, 1_000),
}
VARIANTS = tuple(AUDIENCES)
QUERIES = ()


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section("Push latency")
    for name in harness.options.chosen_variants(AUDIENCES):
        harness.one_engine(FRESHET, f"push, {name}", trial, harness, name, section)
    yield section


def readings(random: np.random.Generator, audience: Audience, rows: int, start: int) -> Table:
    """Only a probe has a time in `sent`."""
    columns = {
        "ts": timestamps(START + start + np.arange(rows)),
        "sid": random.integers(audience.first, audience.end, rows, dtype=np.int32),
        "val": random.random(rows),
        "sent": np.zeros(rows, dtype=np.int64),
    }
    return Table("readings", pa.record_batch(columns), ["sid"])


def followed(table: Table, audience: Audience) -> int:
    return int(np.count_nonzero(table.rows["sid"].to_numpy() < audience.subscribers))


class Subscribers:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin
        assert process.stdout
        self._requests, self._reports = process.stdin, process.stdout
        self._read()

    def receive(self, rows: int) -> list[float]:
        """Waits for exactly so many rows, and returns the median and the p99 of the probes among them."""
        print(rows, file=self._requests, flush=True)
        return [float(figure) for figure in self._read().split()]

    def _read(self) -> str:
        if not (line := self._reports.readline()):
            raise RuntimeError("the subscribers failed")
        return line


@contextmanager
def subscribed(engine: Freshet, count: int) -> Iterator[Subscribers]:
    command = ["go", "run", "./bench/subscribers", engine.server.flight_url.partition("://")[2], str(count)]
    with subprocess.Popen(command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Subscribers(process)


def write_steadily(engine: Freshet, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
    start = time.perf_counter()

    def paced() -> Iterator[pa.RecordBatch]:
        for index, batch in enumerate(batches):
            time.sleep(max(start + index * RATE_COMMIT_ROWS / RATE - time.perf_counter(), 0))
            yield batch

    for _ in engine.commit_each(table, paced()):
        pass


def probe_beside(engine: Freshet, random: np.random.Generator, audience: Audience, others: Table) -> int:
    """Commits single rows to followed series for as long as the other rows take, and returns their number."""
    schema, probes = others.rows.schema, 0
    writer, replies = engine.server.client.do_put(flight.FlightDescriptor.for_path(others.name), schema)
    # The batch shares this memory, so it is built before the clock is read.
    sent = np.zeros(1, dtype=np.int64)
    with writer, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_steadily, engine, others, others.batches(RATE_COMMIT_ROWS))
        while not (probes and writing.done()):
            time.sleep(random.uniform(0, 2 * PROBE_PAUSE))
            series = random.integers(audience.subscribers, size=1, dtype=np.int32)
            probe = pa.record_batch([others.rows["ts"][-1:], series, [0.0], sent], schema=schema)
            sent[0] = time.time_ns() // 1000
            writer.write_batch(probe)
            replies.read()
            probes += 1
        writing.result()
    return probes


def trial(engine: Engine, harness: Harness, name: str, section: Section) -> None:
    assert isinstance(engine, Freshet)
    audience, random, rows = AUDIENCES[name], harness.random("push"), harness.options.push_rows
    # The first load names the series, so that the two that are compared meet none that is new.
    warming, alone, watched = (readings(random, audience, rows, turn * rows) for turn in range(3))
    others = readings(random, audience, rows // 10, 3 * rows)

    def record(what: str, unit: str, figure: float, limit: float | None = None) -> None:
        section.record(Measure(f"{name}, {what}", unit, at_most(limit) if limit else None), FRESHET, figure)

    engine.create(warming)
    commit_all(engine, warming, warming.batches())
    unwatched_time, _ = timed(commit_all, engine, alone, alone.batches())
    with subscribed(engine, audience.subscribers) as subscribers:
        watched_time, _ = timed(commit_all, engine, watched, watched.batches())
        backlog_time, _ = timed(subscribers.receive, followed(watched, audience))
        engine.checkpoint(watched)
        probes = probe_beside(engine, random, audience, others)
        median, p99 = subscribers.receive(probes + followed(others, audience))
    single = audience.subscribers == 1
    delay = Measure(f"{name}, median", "ms", at_most(1) if single else None)
    section.record(delay, FRESHET, median)
    harness.record_floors(section, delay, Work(syncs=1))
    record("p99", "ms", p99, 4 if single else 20)
    record("ingest with no subscriber", "thousand rows/s", rows / unwatched_time)
    record("time of that ingest with them", "times", watched_time / unwatched_time, None if single else 2)
    record("last receipt after that ingest", "ms", backlog_time)
