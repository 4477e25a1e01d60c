"""Subqueries, set operations, recursion and table functions, beside DuckDB. Each result is reduced to one row."""

from collections.abc import Iterator, Sequence

from bench.data import market
from bench.engines.engine import DUCKDB, FRESHET, Engine
from bench.floors import named_bytes
from bench.harness import Harness
from bench.query import Query
from bench.report import Section, times
from bench.table import Table
from bench.timing import time_query


def counted(rows: str) -> Query:
    return Query(f"SELECT count(*) FROM ({rows}) AS counted")


NEWEST = "SELECT bid FROM quotes q WHERE q.sym = s.sym ORDER BY ts DESC LIMIT 1"
TREE = "SELECT 1::BIGINT UNION ALL SELECT 2 * n + side FROM tree, (VALUES (0), (1)) AS sides (side) WHERE n < 500000"
CHAIN = "SELECT 1 UNION ALL SELECT n + 1 FROM chain WHERE n < 10000"
QUERIES = {
    "last-minute": Query(
        "SELECT count(*), sum(bid) FROM quotes WHERE ts > (SELECT max(ts) FROM quotes) - INTERVAL '1 minute'",
        short=True,
    ),
    "lateral-newest": Query(f"SELECT count(*), sum(bid) FROM symbols s, LATERAL ({NEWEST}) AS newest"),
    "own-maximum": counted(
        "SELECT 1 FROM trades t WHERE price = (SELECT max(price) FROM trades u WHERE u.sym = t.sym)"
    ),
    "filtered-outer": Query(
        "SELECT sum((SELECT count(*) FROM quotes q WHERE q.account = a.account))"
        " FROM accounts a WHERE account % 100 = 0"
    ),
    "not-in": counted("SELECT 1 FROM quotes WHERE account NOT IN (SELECT account FROM accounts WHERE account % 2 = 0)"),
    "union": counted("SELECT account FROM quotes UNION SELECT account FROM accounts"),
    "except": counted("SELECT account FROM quotes EXCEPT SELECT account FROM accounts WHERE account % 2 = 0"),
    "wide-recursion": Query(f"WITH RECURSIVE tree (n) AS ({TREE}) SELECT count(*), max(n) FROM tree"),
    "deep-recursion": Query(f"WITH RECURSIVE chain (n) AS ({CHAIN}) SELECT count(*), max(n) FROM chain"),
    "series-per-row": Query("SELECT count(*), sum(i) FROM trades, generate_series(1, size % 8) AS parts (i)"),
}
# These need only the newest rows.
SEEKING = ("last-minute", "lateral-newest")
VARIANTS = {"sstables": "Subqueries and set operations"}


def run(harness: Harness) -> Iterator[Section]:
    tables = market.generate(harness.random("market"), harness.options.quotes)
    for variant in harness.options.chosen_variants(VARIANTS):
        section = harness.section(VARIANTS[variant])
        for engine in (DUCKDB, FRESHET):
            harness.one_engine(engine, "subqueries", trial, harness, tables, section)
        yield section


def trial(engine: Engine, harness: Harness, tables: Sequence[Table], section: Section) -> None:
    for table in tables:
        engine.fill(table)
    for name in harness.options.chosen_queries(QUERIES):
        scanned = 0 if name in SEEKING else named_bytes(QUERIES[name].sql, tables)
        time_query(harness, engine, [section], name, QUERIES[name], times(1), scanned=scanned)
