"""TSBS rows as InfluxDB's line protocol, over HTTP, into a table that the lines make."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import NO_CONTENT, HTTPConnection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.answers import Answers
from bench.data import tsbs
from bench.engines.engine import FRESHET, QUESTDB, Engine
from bench.engines.freshet import Freshet
from bench.engines.questdb import QuestDB
from bench.harness import Harness
from bench.report import Measure, Section, times
from bench.table import Table
from bench.timing import record_ingest, timed

VARIANTS = ("clean", "rough")
QUERIES = ()
WRITERS = 4
# A JVM needs some rows before it runs at full speed.
WARMING_REQUESTS = 50

Rows = Callable[[str], Sequence[Sequence[Any]]]


def run(harness: Harness) -> Iterator[Section]:
    section, options = harness.section("Line protocol"), harness.options
    ticks = max(options.hours * tsbs.TICKS_PER_HOUR // 2, 1)
    for name in options.chosen_variants(VARIANTS):
        table = tsbs.generate(harness.random("cpu"), options.hosts, ticks, rough=name == "rough")
        trial = Trial(harness, section, name, table)
        for _ in range(options.loads):
            for engine in (QUESTDB, FRESHET):
                harness.one_engine(engine, f"lines, {name}", trial.measure)
    yield section


def spell(table: Table, rows: pa.RecordBatch) -> bytes:
    def pairs(names: Sequence[str], first: str) -> Iterator[Any]:
        for name in names:
            yield from (f"{first if name == names[0] else ','}{name}=", rows[name].cast(pa.string()))

    nanoseconds = rows["ts"].cast(pa.timestamp("ns")).cast(pa.int64()).cast(pa.string())
    parts = [table.name, *pairs(table.series, ","), *pairs(tsbs.VALUES, " "), " ", nanoseconds, "\n"]
    lines = pc.binary_join_element_wise(*parts, "")
    return bytes(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def send(url: str, bodies: Sequence[bytes]) -> None:
    """Each writer takes the next request as its last one is answered."""
    waiting = iter(bodies)

    def write(_: int) -> None:
        with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
            for body in waiting:
                connection.request("POST", "/write", body)
                answer = connection.getresponse()
                if (reason := answer.read()) or answer.status != NO_CONTENT:
                    raise RuntimeError(f"a write was answered with {answer.status}: {reason!r}")

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write, range(WRITERS)))


class Trial:
    def __init__(self, harness: Harness, section: Section, name: str, table: Table) -> None:
        self.harness, self.section, self.name, self.table = harness, section, name, table
        self.bodies = [spell(table, rows) for rows in table.batches()]

    def measure(self, engine: Engine) -> None:
        assert isinstance(engine, Freshet | QuestDB)
        server = engine.server if isinstance(engine, Freshet) else engine
        url = server.http_url
        load(url, server.rows, "warm", [body.replace(b"cpu,", b"warm,") for body in self.bodies[:WARMING_REQUESTS]])
        count, before = self.table.rows.num_rows, server.processor_time()
        elapsed, _ = timed(load, url, server.rows, self.table.name, self.bodies, count)
        spent = server.processor_time() - before
        self.check(engine.name, server.rows)
        rate = Measure(self.name, "thousand rows/s", times(2))
        record_ingest(self.harness, engine, self.section, rate, count, sum(map(len, self.bodies)), elapsed)
        self.section.record(Measure(f"{self.name}, processor time", "ns a line"), engine.name, spent * 1e6 / count)

    def check(self, engine: str, rows: Rows) -> None:
        """Compares each series' count and sums with those of the rows that were spelt."""
        tags, sums = list(self.table.series), [(value, "sum") for value in tsbs.VALUES]
        plain = pa.table(self.table.rows).group_by(tags, use_threads=False).aggregate([([], "count_all"), *sums])
        sql = f"SELECT {', '.join(tags)}, count(*), {tsbs.each('sum', 10)} FROM cpu GROUP BY {', '.join(tags)}"
        answers = Answers({})
        answers.check(self.name, "the generator", plain)
        answers.check(self.name, engine, pa.table(list(map(list, zip(*rows(sql), strict=True))), plain.schema.names))


def load(url: str, rows: Rows, table: str, bodies: Sequence[bytes], count: int | None = None) -> None:
    """Returns once a query sees every line."""
    send(url, bodies)
    count = count or sum(body.count(b"\n") for body in bodies)
    deadline = time.monotonic() + 600
    while (seen := rows(f"SELECT count(*) FROM {table}")[0][0]) != count:
        if time.monotonic() > deadline:
            raise RuntimeError(f"{seen} of {count} lines were stored")
        time.sleep(0.01)
