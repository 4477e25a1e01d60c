"""A million series: the rate of ingest, the memory that it takes, and the time to come back from a crash."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from bench.data import sensors, tsbs
from bench.engines.engine import Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Statement
from bench.report import Measure, Section, at_most
from bench.table import Table
from bench.timing import MIB, commit_all, record_ingest, require_rows, size_of, timed

VARIANTS = {"integers": "sensors, each known by an integer", "tags": "TSBS hosts, each known by ten text tags"}
QUERIES = ()
RESTARTS = 3


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    for variant in options.chosen_variants(VARIANTS):
        random = harness.random(variant)
        if variant == "tags":
            table = tsbs.generate(random, options.series, max(options.series_rows // options.series, 1))
        else:
            table = sensors.many_series(random, options.series, options.series_rows)
        section = harness.section(f"{options.series:,} {VARIANTS[variant]}")
        harness.each_engine(f"series, {variant}", trial, harness, table, table.batches(), section)
        yield section


def trial(engine: Engine, harness: Harness, table: Table, batches: Sequence[pa.RecordBatch], section: Section) -> None:
    key, value = table.series[0], table.rows.schema.names[-1]
    totals = f"SELECT count(*), max(ts), sum({value}) FROM {table.name}"
    # The series of the very last row, which a restart finds only if it lost nothing.
    newest = Statement(f"{totals} WHERE {key} = ?", [table.rows[key][-1].as_py()])

    def check(statement: Statement, answer: pa.Table) -> None:
        harness.answers.check(statement.text(), engine.name, answer)

    engine.create(table)
    elapsed, _ = timed(commit_all, engine, table, batches)
    check(newest, engine.query(newest))
    rate = Measure("ingest", "thousand rows/s")
    record_ingest(harness, engine, section, rate, table.rows.num_rows, size_of(batches), elapsed)
    section.record(Measure("peak memory", "MiB", at_most(1024)), engine.name, engine.peak_memory() / MIB)
    if isinstance(engine, Freshet):
        for _ in range(RESTARTS):
            engine.crash()
            starting, _ = timed(engine.server.start)
            asking, answer = timed(engine.query, newest)
            check(newest, answer)
            restart = Measure("from kill -9 to the first answer", "ms", at_most(2000))
            section.record(restart, engine.name, starting + asking)
            peak = Measure("peak memory of a restart", "MiB", at_most(1024))
            section.record(peak, engine.name, engine.peak_memory() / MIB)
    require_rows(engine, table)
    check(Statement(totals), engine.query(Statement(totals)))
