"""Durable ingest of TSBS rows, and the room that they take."""

import dataclasses
from collections.abc import Iterator, Sequence

import pyarrow as pa

from bench.data import tsbs
from bench.engines.engine import BULK_ROWS, CLICKHOUSE, DUCKDB, FRESHET, QUESTDB, Engine
from bench.harness import Harness
from bench.query import Statement
from bench.report import Measure, Section, Target, share, times
from bench.table import COMMIT_ROWS, Table
from bench.timing import MIB, commit_all, record_ingest, require_rows, size_of, timed


@dataclasses.dataclass(frozen=True)
class Variant:
    speed: Target
    size: Target | None = None
    rough: bool = False
    many_hosts: bool = False
    plain_text: bool = False
    bulk: bool = False
    peers: Sequence[str] = (DUCKDB, CLICKHOUSE, QUESTDB)


VARIANTS = {
    "clean": Variant(times(5), size=share(0.5)),
    "rough": Variant(times(5), size=share(0.85), rough=True),
    "many-hosts": Variant(times(3), many_hosts=True),
    "strings": Variant(times(3), plain_text=True),
    # QuestDB has no load of a client's rows in one statement.
    "bulk": Variant(times(2), bulk=True, peers=(DUCKDB, CLICKHOUSE)),
}
QUERIES = ()


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section("TSBS ingest")
    for name in harness.options.chosen_variants(VARIANTS):
        table = generate(harness, VARIANTS[name])
        batches = table.batches(BULK_ROWS if VARIANTS[name].bulk else COMMIT_ROWS)
        for load in range(harness.options.loads):
            for engine in (*VARIANTS[name].peers, FRESHET):
                harness.one_engine(engine, f"ingest, {name}", trial, harness, section, name, table, batches, load == 0)
    yield section


def generate(harness: Harness, variant: Variant) -> Table:
    options = harness.options
    hosts = options.many_hosts if variant.many_hosts else options.hosts
    ticks = max(options.hosts * options.hours * tsbs.TICKS_PER_HOUR // hosts, 1)
    table = tsbs.generate(harness.random("cpu"), hosts, ticks, variant.rough)
    return table.with_plain_text() if variant.plain_text else table


def trial(
    engine: Engine,
    harness: Harness,
    section: Section,
    name: str,
    table: Table,
    batches: Sequence[pa.RecordBatch],
    first: bool,
) -> None:
    variant, rows = VARIANTS[name], table.rows.num_rows
    engine.create(table)
    elapsed, _ = timed(engine.load, table, batches) if variant.bulk else timed(commit_all, engine, table, batches)
    peak = engine.peak_memory()
    require_rows(engine, table)
    harness.answers.check(name, engine.name, engine.query(Statement(tsbs.CONTENTS)))
    rate = Measure(name, "thousand rows/s", variant.speed)
    record_ingest(harness, engine, section, rate, rows, size_of(batches), elapsed)
    section.record(Measure(f"{name}, peak memory", "MiB"), engine.name, peak / MIB)
    if variant.size and first:
        engine.settle(table)
        harness.answers.check(name, engine.name, engine.query(Statement(tsbs.CONTENTS)))
        size = Measure(f"{name}, on disk", "bytes per row", variant.size)
        section.record(size, engine.name, engine.stored_bytes() / rows)
