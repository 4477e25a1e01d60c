"""TSBS queries on the newest rows, while more come in."""

import dataclasses
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from bench.answers import WrongAnswer, canonical, difference
from bench.data import tsbs
from bench.engines.engine import FRESHET, Engine
from bench.harness import Harness
from bench.query import Statement
from bench.report import COUNT, Measure, Section, at_most
from bench.table import COMMIT_ROWS, Table
from bench.timing import require_rows, timed

VARIANTS = ()
QUERIES = (
    "single-groupby-1-1-1",
    "single-groupby-5-8-1",
    "cpu-max-all-8",
    "double-groupby-1",
    "high-cpu-1",
    "groupby-orderby-limit",
)


@dataclasses.dataclass(frozen=True)
class Sample:
    statement: Statement
    elapsed: float
    answer: pa.Table


class Feed:
    """Commits a table's later rows at a steady rate, or as near to it as the engine can go."""

    def __init__(self, table: Table, stored: int, rate: int) -> None:
        self.acknowledged = stored
        self._table, self._rate = table, rate
        self._batches = table.with_rows(table.rows.slice(stored)).batches()

    def write(self, engine: Engine) -> float:
        """Returns the rows written per millisecond."""
        start = time.perf_counter()

        def paced() -> Iterator[pa.RecordBatch]:
            for index, batch in enumerate(self._batches, 1):
                time.sleep(max(start + index * COMMIT_ROWS / self._rate - time.perf_counter(), 0))
                yield batch

        before = self.acknowledged
        for _, batch in zip(engine.commit_each(self._table, paced()), self._batches, strict=True):
            self.acknowledged += batch.num_rows
        return (self.acknowledged - before) / (time.perf_counter() - start) / 1000


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    table = tsbs.generate(harness.random("cpu"), options.hosts, options.hours * tsbs.TICKS_PER_HOUR)
    section = harness.section(f"TSBS queries while {options.rate:,} rows/s come in")
    harness.each_engine("mixed", trial, harness, table, section)
    yield section


def trial(engine: Engine, harness: Harness, table: Table, section: Section) -> None:
    hosts, names = harness.options.hosts, harness.options.chosen_queries(QUERIES)
    random = harness.random("mixed")
    feed = Feed(table, table.rows.num_rows // 2, harness.options.rate)

    def ask(name: str) -> Sample:
        """The window ends within the last whole tick that was acknowledged, so later rows cannot change the answer."""
        end = feed.acknowledged // hosts * tsbs.TICK - int(random.integers(tsbs.TICK))
        statement = Statement(tsbs.TEMPLATES[name].query.sql, tsbs.TEMPLATES[name].ending_at(random, hosts, end))
        return Sample(statement, *timed(engine.query, statement))

    engine.fill(table.with_rows(table.rows.slice(0, feed.acknowledged)))
    for name in names:
        harness.answers.check(name, engine.name, ask(name).answer, tsbs.TEMPLATES[name].query.ordered)
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(feed.write, engine)
        while not (writing.done() and all(samples.values())):
            for name in names:
                samples[name].append(ask(name))
    section.record(Measure("written", "thousand rows/s"), engine.name, writing.result())
    require_rows(engine, table)
    section.record(Measure("runs of each query", COUNT), engine.name, len(samples[names[0]]))
    for name in names:
        elapsed = [sample.elapsed for sample in samples[name]]
        section.record(Measure(f"{name}, median", "ms"), engine.name, *elapsed)
        section.record(Measure(f"{name}, p99", "ms"), engine.name, float(np.percentile(elapsed, 99)))
    if engine.name == FRESHET:
        engine.settle(table)
        for name in names:
            limit = max(5 * quiet_median(engine, name, samples[name]), 5)
            section.set_target(f"{name}, p99", at_most(limit, "5 quiet medians, or 5 ms"))


def quiet_median(engine: Engine, name: str, samples: Sequence[Sample]) -> float:
    """Runs the same statements again with nothing else going on. They must give the same answers."""
    ordered, elapsed = tsbs.TEMPLATES[name].query.ordered, []
    for sample in samples:
        quiet = Sample(sample.statement, *timed(engine.query, sample.statement))
        if problem := difference(canonical(sample.answer, ordered), canonical(quiet.answer, ordered)):
            raise WrongAnswer(f"{sample.statement.text()}: during ingest it had {problem} afterwards")
        elapsed.append(quiet.elapsed)
    return statistics.median(elapsed)
