"""The TSBS queries, just after ingest and once settled."""

import functools
from collections.abc import Iterator

from bench.data import tsbs
from bench.engines.engine import CLICKHOUSE, DUCKDB, FRESHET, QUESTDB, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.report import Measure, Section, times
from bench.table import Table
from bench.timing import commit_all, time_query

PEERS = (DUCKDB, CLICKHOUSE, QUESTDB)
VARIANTS = ("clean", "rough")
QUERIES = tsbs.TEMPLATES


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    for variant in options.chosen_variants(VARIANTS):
        ticks = options.hours * tsbs.TICKS_PER_HOUR
        table = tsbs.generate(harness.random("cpu"), options.hosts, ticks, rough=variant == "rough")
        fresh = harness.section(f"TSBS queries, {variant}, as ingested", overall=times(4))
        settled = harness.section(f"TSBS queries, {variant}, after VACUUM", overall=times(4))
        harness.answers.forget()
        for engine in (*PEERS, FRESHET):
            harness.one_engine(engine, f"queries, {variant}", trial, harness, table, fresh, settled)
        yield from (fresh, settled)


def trial(engine: Engine, harness: Harness, table: Table, fresh: Section, settled: Section) -> None:
    options = harness.options
    hosts, ticks = options.hosts, options.hours * tsbs.TICKS_PER_HOUR

    def time_all(*sections: Section) -> None:
        for name in options.chosen_queries(QUERIES):
            template = QUERIES[name]
            draw, scanned = (
                functools.partial(template.draw, hosts=hosts, ticks=ticks),
                template.scanned(table, hosts, ticks),
            )
            time_query(harness, engine, sections, name, template.query, times(1), draw, scanned=scanned)

    if not isinstance(engine, Freshet):
        engine.fill(table)
        time_all(fresh, settled)
        return
    engine.create(table)
    commit_all(engine, table, table.batches())
    time_all(fresh)
    fresh.record(Measure("rows in memtables", "%"), engine.name, 100 * engine.share_in_memory(table))
    engine.settle(table)
    time_all(settled)
