"""Window and join kernels. Each result is reduced to a few rows, so that the kernel is timed and not the wire."""

import dataclasses
from collections.abc import Iterator, Sequence

from bench.data import market
from bench.engines.engine import CLICKHOUSE, DATAFUSION, DUCKDB, FRESHET, POLARS, QUESTDB, Engine
from bench.engines.freshet import Freshet
from bench.floors import named_bytes
from bench.harness import Harness
from bench.query import Query
from bench.report import Section, times
from bench.table import Table
from bench.timing import commit_all, record_footprint, time_query

PEERS = (DUCKDB, CLICKHOUSE, POLARS, DATAFUSION, QUESTDB)

BY_TIME = "PARTITION BY sym ORDER BY ts"
ASOF = "SELECT count(*), sum(t.size * q.bid) FROM trades t ASOF JOIN quotes q ON t.sym = q.sym AND t.ts >= q.ts"
PROBES = "SELECT p.ts, p.sym, q.bid FROM probes p ASOF JOIN {} q ON p.sym = q.sym AND p.ts >= q.ts"
PROBED_QUOTES = "(SELECT * FROM quotes WHERE sym IN (SELECT sym FROM probes))"
TOP = "SELECT sym, bid, row_number() OVER (PARTITION BY sym ORDER BY bid DESC) AS place FROM quotes"
BARS = """SELECT count(*), sum(opening), sum(high), sum(low), sum(closing), sum(volume) FROM (
  SELECT sym, date_trunc('minute', ts) AS bar, {}(price, ts) AS opening, max(price) AS high, min(price) AS low,
    {}(price, ts) AS closing, sum(size) AS volume
  FROM trades GROUP BY 1, 2) AS bars"""
SAMPLED_BARS = """SELECT count(*), sum(opening), sum(high), sum(low), sum(closing), sum(volume) FROM (
  SELECT sym, ts, first(price) AS opening, max(price) AS high, min(price) AS low, last(price) AS closing,
    sum(size) AS volume
  FROM trades SAMPLE BY 1m)"""
# QuestDB's ASOF JOIN keeps the rows with no match, and a hint picks its algorithm. `asof_dense` misses matches.
HINTED_ASOF = "SELECT /*+ {}(t q) */ count(q.bid), sum(t.size * q.bid) FROM trades t ASOF JOIN quotes q ON (sym)"
HINTED_PROBES = "SELECT /*+ {}(p q) */ p.ts, p.sym, q.bid FROM probes p ASOF JOIN quotes q ON (sym) WHERE q.bid > 0"
BIG_JOIN = "SELECT count(*), sum(q.bid * a.fee) FROM quotes q JOIN accounts a ON q.account = a.account"


def over_quotes(window: str) -> Query:
    return Query(f"SELECT count(*), sum(bid * w) FROM (SELECT bid, {window} AS w FROM quotes) AS windowed")


def joined_by(sql: str, *algorithms: str) -> list[str]:
    return [f"{sql} SETTINGS join_algorithm = '{algorithm}'" for algorithm in algorithms]


def with_polars(name: str, query: Query) -> Query:
    dialects = {**query.dialects, POLARS: f"{name} streaming"}
    return dataclasses.replace(query, dialects=dialects, rewrites={**query.rewrites, POLARS: [f"{name} in-memory"]})


IN_SQL = {
    "asof": Query(
        ASOF,
        dialects={QUESTDB: HINTED_ASOF.format("asof_linear")},
        rewrites={
            CLICKHOUSE: joined_by(ASOF, "parallel_hash", "full_sorting_merge"),
            QUESTDB: [HINTED_ASOF.format("asof_index")],
        },
        without=[DATAFUSION],
    ),
    "asof-probes": Query(
        PROBES.format("quotes"),
        dialects={QUESTDB: HINTED_PROBES.format("asof_memoized")},
        rewrites={
            CLICKHOUSE: [PROBES.format(PROBED_QUOTES)],
            DUCKDB: [PROBES.format(PROBED_QUOTES)],
            QUESTDB: [HINTED_PROBES.format("asof_index")],
        },
        without=[DATAFUSION],
    ),
    "moving-average": over_quotes(f"avg(bid) OVER ({BY_TIME} ROWS BETWEEN 99 PRECEDING AND CURRENT ROW)"),
    "lag": over_quotes(f"lag(bid) OVER ({BY_TIME})"),
    "top-3": Query(f"SELECT sym, place, bid FROM ({TOP}) AS ranked WHERE place <= 3"),
    "ohlc": Query(
        BARS.format("first", "last"),
        dialects={
            CLICKHOUSE: BARS.format("argMin", "argMax"),
            DUCKDB: BARS.format("arg_min", "arg_max"),
            DATAFUSION: BARS.format("first_value", "last_value").replace("price, ts", "price ORDER BY ts"),
            QUESTDB: SAMPLED_BARS,
        },
    ),
    "join-small": Query("SELECT s.sector, sum(q.bid) FROM quotes q JOIN symbols s ON q.sym = s.sym GROUP BY 1"),
    "join-large": Query(BIG_JOIN, rewrites={CLICKHOUSE: joined_by(BIG_JOIN, "parallel_hash")}),
}
QUERIES = {name: with_polars(name, query) for name, query in IN_SQL.items()}
VARIANTS = {
    "memtables": "Kernels on rows in memtables",
    "sstables": "Kernels on rows in SSTables",
    "no-series": "Kernels on rows in SSTables, with no series option",
}
# The kernels that must do better in memtables than to be no slower than the best peer.
DOUBLED = ("asof", "moving-average", "lag")
# Memtables are sealed at a sixteenth of the budget, which the default would make too small for the standard size.
ROOMY = "--memory=16GiB"


def run(harness: Harness) -> Iterator[Section]:
    tables = market.generate(harness.random("market"), harness.options.quotes)
    sections = {
        variant: harness.section(VARIANTS[variant], overall=times(1 if variant == "no-series" else 4))
        for variant in harness.options.chosen_variants(VARIANTS)
    }
    for peer in PEERS:
        harness.one_engine(peer, "kernels", settled_trial, harness, tables, list(sections.values()))
    for variant, section in sections.items():
        label = f"kernels, {variant}"
        harness.server_flags = [ROOMY] if variant == "memtables" else []
        if variant == "memtables":
            harness.one_engine(FRESHET, label, memtable_trial, harness, tables, section)
        else:
            stored = [dataclasses.replace(table, series=()) for table in tables] if variant == "no-series" else tables
            harness.one_engine(FRESHET, label, settled_trial, harness, stored, [section])
        yield section


def settled_trial(engine: Engine, harness: Harness, tables: Sequence[Table], sections: Sequence[Section]) -> None:
    for table in tables:
        engine.fill(table)
    if isinstance(engine, Freshet):
        require_share_in_memory(engine, tables, 0)
    time_kernels(engine, harness, tables, sections)


def memtable_trial(engine: Engine, harness: Harness, tables: Sequence[Table], section: Section) -> None:
    assert isinstance(engine, Freshet)
    for table in tables:
        engine.create(table)
        commit_all(engine, table, table.batches())
    require_share_in_memory(engine, tables, 1)
    time_kernels(engine, harness, tables, [section])
    require_share_in_memory(engine, tables, 1)
    for name in DOUBLED:
        section.set_target(name, times(2))


def time_kernels(engine: Engine, harness: Harness, tables: Sequence[Table], sections: Sequence[Section]) -> None:
    for name in harness.options.chosen_queries(QUERIES):
        time_query(harness, engine, sections, name, QUERIES[name], times(1), scanned=scanned(name, tables))
    record_footprint(engine, sections)


def scanned(name: str, tables: Sequence[Table]) -> int:
    """The probes need only a row each."""
    return 0 if name == "asof-probes" else named_bytes(QUERIES[name].sql, tables)


def require_share_in_memory(engine: Freshet, tables: Sequence[Table], expected: float) -> None:
    for table in tables:
        if (share := engine.share_in_memory(table)) != expected:
            raise RuntimeError(f"{share:.1%} of {table.name} is in memtables, and should be {expected:.0%}")
