"""GROUP BY with many groups, and the aggregates that keep rows. Each result is reduced to one row."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from bench.engines.engine import CLICKHOUSE, DATAFUSION, DUCKDB, FRESHET, Engine
from bench.floors import named_bytes
from bench.harness import Harness
from bench.query import Query
from bench.report import Section, times
from bench.table import Table
from bench.timing import record_footprint, time_query

PEERS = (DUCKDB, CLICKHOUSE, DATAFUSION)


def grouped(measure: str, keys: str) -> str:
    return f"SELECT count(*), sum(m) FROM (SELECT {measure} AS m FROM facts GROUP BY {keys}) AS grouped"


QUERIES = {
    "unique-keys": Query(grouped("sum(amount)", "id")),
    "repeated-keys": Query(grouped("sum(amount)", "customer")),
    "text-keys": Query(grouped("sum(amount)", "name, shop")),
    "count-distinct": Query("SELECT count(DISTINCT id) FROM facts"),
    "count-distinct-by": Query(grouped("count(DISTINCT customer)", "shop")),
    "median": Query(
        grouped("median(price)", "shop"),
        dialects={CLICKHOUSE: grouped("quantileExactInclusive(0.5)(price)", "shop")},
    ),
    "correlation": Query(grouped("corr(price, price + amount)", "shop")),
    "rollup": Query(grouped("sum(amount)", "ROLLUP (shop, amount)")),
}
VARIANTS = {"in-memory": "Groups that fit in memory", "spilled": "Groups, with Freshet alone held to 512 MiB"}
# An odd multiplier scatters numbers without making two of them equal.
SCATTER = np.int64(0x1E3779B97F4A7C15)


def generate(random: np.random.Generator, rows: int) -> Table:
    customers = random.integers(max(rows // 30, 1), size=rows)
    columns = {
        "id": np.arange(rows) * SCATTER,
        "customer": customers * SCATTER,
        "name": pa.array(customers).cast(pa.string()),
        "shop": random.integers(1_000, size=rows, dtype=np.int32),
        "amount": random.integers(100, size=rows, dtype=np.int32),
        "price": random.uniform(0, 100, size=rows),
    }
    return Table("facts", pa.record_batch(columns))


def run(harness: Harness) -> Iterator[Section]:
    return run_on_facts(harness, "groups", PEERS, VARIANTS, QUERIES)


def run_on_facts(
    harness: Harness, label: str, peers: Sequence[str], titles: dict[str, str], queries: dict[str, Query]
) -> Iterator[Section]:
    table = generate(harness.random("facts"), harness.options.groups)
    sections = {variant: harness.section(titles[variant]) for variant in harness.options.chosen_variants(titles)}
    for peer in peers:
        harness.one_engine(peer, label, trial, harness, table, queries, list(sections.values()))
    for variant, section in sections.items():
        harness.server_flags = ["--memory=512MiB"] if variant == "spilled" else []
        harness.one_engine(FRESHET, f"{label}, {variant}", trial, harness, table, queries, [section])
        yield section


def trial(engine: Engine, harness: Harness, table: Table, queries: dict[str, Query], sections: list[Section]) -> None:
    engine.fill(table)
    for name in harness.options.chosen_queries(queries):
        time_query(
            harness, engine, sections, name, queries[name], times(1), scanned=named_bytes(queries[name].sql, [table])
        )
    record_footprint(engine, sections)
