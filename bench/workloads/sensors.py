"""A million sensors, with a view of each one's last value and a view of its hours, beside ClickHouse."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from bench.data import sensors
from bench.engines.engine import CLICKHOUSE, FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Query, Statement
from bench.report import Measure, Section, at_most, times
from bench.table import Table
from bench.timing import MIB, commit_all, record_ingest, require_rows, size_of, time_query, timed

VIEWS = ("latest", "hourly")
DEFINITIONS = {
    FRESHET: [
        "CREATE MATERIALIZED VIEW latest AS SELECT sid, max(ts) AS ts, last(val, ts) AS val FROM readings GROUP BY sid",
        """
        CREATE MATERIALIZED VIEW hourly AS
        SELECT sid, date_trunc('hour', ts) AS h, sum(val) AS total, min(val) AS lowest, max(val) AS highest,
               avg(val) AS mean, count(*) AS n
        FROM readings GROUP BY 1, 2
        """,
    ],
    CLICKHOUSE: [
        """
        CREATE TABLE latest (sid Int32, ts DateTime64(6, 'UTC'), val Decimal(10, 2))
        ENGINE ReplacingMergeTree(ts) ORDER BY sid SETTINGS fsync_after_insert = 1
        """,
        "CREATE MATERIALIZED VIEW to_latest TO latest AS SELECT sid, ts, val FROM readings",
        """
        CREATE TABLE hourly (
            sid Int32, h DateTime('UTC'), total SimpleAggregateFunction(sum, Decimal(38, 2)),
            lowest SimpleAggregateFunction(min, Decimal(10, 2)), highest SimpleAggregateFunction(max, Decimal(10, 2)),
            n SimpleAggregateFunction(sum, UInt64), mean Float64 ALIAS toFloat64(total) / n
        ) ENGINE AggregatingMergeTree ORDER BY (sid, h) SETTINGS fsync_after_insert = 1
        """,
        """
        CREATE MATERIALIZED VIEW to_hourly TO hourly AS
        SELECT sid, toStartOfHour(ts) AS h, sum(val) AS total, min(val) AS lowest, max(val) AS highest, count() AS n
        FROM readings GROUP BY sid, h
        """,
    ],
}


def read(columns: str, view: str, condition: str = "") -> Query:
    """Without FINAL, ClickHouse would give a row for each part that it has yet to merge."""
    sql = f"SELECT {columns} FROM {view} {{}} {condition}"
    return Query(sql.format(""), short=bool(condition), dialects={CLICKHOUSE: sql.format("FINAL")})


QUERIES = {
    "latest-one": read("ts, val", "latest", "WHERE sid = ?"),
    "hourly-one": read("h, total, lowest, highest, mean, n", "hourly", "WHERE sid = ?"),
    "latest-all": read("count(*), max(ts), sum(val)", "latest"),
    "hourly-all": read("count(*), sum(total), sum(lowest), sum(highest), avg(mean), sum(n)", "hourly"),
}
SUMMED = {"latest-all": ("latest", 2), "hourly-all": ("hourly", 5)}
VARIANTS = ()


def scanned(engine: Engine, name: str) -> int:
    """A read of a whole view takes eight bytes for each value that it sums up."""
    if name not in SUMMED:
        return 0
    view, values = SUMMED[name]
    return 8 * values * int(engine.query(Statement(f"SELECT count(*) FROM {view}"))[0][0].as_py())


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    table = sensors.many_series(harness.random("sensors"), options.series, options.series_rows)
    section = harness.section(f"{options.series:,} sensors with two views")
    for engine in (CLICKHOUSE, FRESHET):
        harness.one_engine(engine, "sensors", trial, harness, table, table.batches(), section)
    yield section


def trial(engine: Engine, harness: Harness, table: Table, batches: Sequence[pa.RecordBatch], section: Section) -> None:
    engine.create(table)
    for definition in DEFINITIONS[engine.name]:
        engine.define(definition)
    elapsed, _ = timed(commit_all, engine, table, batches)
    for view in VIEWS:
        if isinstance(engine, Freshet):
            elapsed += timed(engine.catch_up, view)[0]
    rate = Measure("ingest", "thousand rows/s", times(4))
    record_ingest(harness, engine, section, rate, table.rows.num_rows, size_of(batches), elapsed)
    section.record(Measure("peak memory", "MiB", at_most(2048)), engine.name, engine.peak_memory() / MIB)
    require_rows(engine, table)
    time_reads(engine, harness, section, "as ingested")
    for name in (table.name, *VIEWS):
        engine.settle(Table(name, table.rows))
    time_reads(engine, harness, section, "settled")


def time_reads(engine: Engine, harness: Harness, section: Section, state: str) -> None:
    sensor_count = harness.options.series
    for name in harness.options.chosen_queries(QUERIES):
        count = QUERIES[name].sql.count("?")

        def draw(random: np.random.Generator, count: int = count) -> list[int]:
            return [int(sid) for sid in random.integers(1, sensor_count, count, endpoint=True)]

        label = f"{name}, {state}"
        time_query(harness, engine, [section], label, QUERIES[name], times(4), draw, scanned=scanned(engine, name))
