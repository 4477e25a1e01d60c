"""Sorts, and the windows that need one. Each result is reduced to one row."""

from collections.abc import Iterator

from bench.engines.engine import CLICKHOUSE, DUCKDB
from bench.harness import Harness
from bench.query import Query
from bench.report import Section
from bench.workloads.groups import run_on_facts

# DataFusion 55 gives other sums for the two sorts than the rest do.
PEERS = (DUCKDB, CLICKHOUSE)


def ordered(keys: str) -> Query:
    """Skipping some rows keeps an optimizer from dropping the sort."""
    return Query(f"SELECT count(*), sum(amount) FROM (SELECT amount FROM facts ORDER BY {keys} OFFSET 1000) AS ordered")


def windowed(call: str, window: str) -> Query:
    return Query(f"SELECT count(*), sum(w) FROM (SELECT {call} OVER ({window}) AS w FROM facts) AS windowed")


QUERIES = {
    "sort-numbers": ordered("id"),
    "sort-text": ordered("name, id"),
    "rank": windowed("rank()", "PARTITION BY customer ORDER BY amount"),
    "running-sum": windowed("sum(amount)", "ORDER BY id"),
    "whole-sum": windowed("sum(amount)", ""),
    "range-frame": windowed("max(price)", "PARTITION BY shop ORDER BY amount RANGE 5 PRECEDING"),
    "first-of-each": Query(
        "SELECT count(*), sum(amount) FROM (SELECT amount, row_number() OVER (PARTITION BY customer ORDER BY id)"
        " AS place FROM facts) AS placed WHERE place = 1"
    ),
}
VARIANTS = {"in-memory": "Sorts that fit in memory", "spilled": "Sorts, with Freshet alone held to 512 MiB"}


def run(harness: Harness) -> Iterator[Section]:
    return run_on_facts(harness, "sorts", PEERS, VARIANTS, QUERIES)
