"""Sorts, and the windows that need one. Each result is reduced to a few rows."""

from collections.abc import Iterator

from bench.engines.engine import FRESHET, Engine
from bench.harness import Harness
from bench.query import Query
from bench.report import PEERS, Section, times
from bench.table import Table
from bench.timing import record_footprint, time_query
from bench.workloads.groups import generate


def windowed(call: str, window: str) -> Query:
    return Query(f"SELECT count(*), sum(w) FROM (SELECT {call} OVER ({window}) AS w FROM facts) AS windowed")


def queries(rows: int) -> dict[str, Query]:
    def last_rows(keys: str) -> Query:
        return Query(f"SELECT id, amount FROM facts ORDER BY {keys} OFFSET {max(rows - 10, 0)}")

    return {
        "sort-numbers": last_rows("id"),
        "sort-text": last_rows("name, id"),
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
    table = generate(harness.random("facts"), harness.options.groups)
    sections = {variant: harness.section(VARIANTS[variant]) for variant in harness.options.chosen_variants(VARIANTS)}
    for peer in PEERS:
        harness.one_engine(peer, "sorts", trial, harness, table, list(sections.values()))
    for variant, section in sections.items():
        harness.server_flags = ["--memory=512MiB"] if variant == "spilled" else []
        harness.one_engine(FRESHET, f"sorts, {variant}", trial, harness, table, [section])
        yield section


def trial(engine: Engine, harness: Harness, table: Table, sections: list[Section]) -> None:
    engine.fill(table)
    chosen = queries(harness.options.groups)
    for name in harness.options.chosen_queries(chosen):
        time_query(harness, engine, sections, name, chosen[name], times(1))
    record_footprint(engine, sections)
