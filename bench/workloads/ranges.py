"""Aggregates over short and long ranges of one series, whose time should hardly grow with the range."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from bench.data import sensors
from bench.engines.engine import CLICKHOUSE, DUCKDB, FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Param, Query, instant
from bench.report import Measure, Section, at_most, times
from bench.table import HOUR, SECOND, START, Table
from bench.timing import commit_all, record_footprint, time_query

PEERS = (CLICKHOUSE, DUCKDB)
VARIANTS = {"in-order": "Ranges of one series", "late": "Ranges of one series, with 1% late rows"}
LONGEST = "nine-tenths"
QUERIES = ("hour", "month", LONGEST, "everything")
SQL = "SELECT count(*), avg(val), min(val), max(val), stddev_samp(val) FROM points WHERE ts >= ? AND ts < ?"


def run(harness: Harness) -> Iterator[Section]:
    table = sensors.one_series(harness.random("points"), harness.options.points)
    sections = {variant: harness.section(VARIANTS[variant]) for variant in harness.options.chosen_variants(VARIANTS)}
    # A peer is timed once settled, when it no longer matters in what order its rows came.
    for peer in PEERS:
        harness.one_engine(peer, "ranges", in_order_trial, harness, table, list(sections.values()))
    in_order = None
    if section := sections.get("in-order"):
        harness.one_engine(FRESHET, "ranges, in-order", in_order_trial, harness, table, [section])
        section.set_target(LONGEST, times(100))
        in_order = section.median(LONGEST, FRESHET)
        yield section
    if section := sections.get("late"):
        harness.one_engine(FRESHET, "ranges, late", late_trial, harness, table, section)
        if in_order:
            section.set_target(LONGEST, at_most(2 * in_order, "twice the time in order"))
        yield section


def in_order_trial(engine: Engine, harness: Harness, table: Table, sections: Sequence[Section]) -> None:
    engine.fill(table)
    time_ranges(engine, harness, sections)


def late_trial(engine: Engine, harness: Harness, table: Table, section: Section) -> None:
    """The late rows come from the whole history, in any order, after the rest have settled. No VACUUM follows."""
    assert isinstance(engine, Freshet)
    rows = table.rows.num_rows
    late = harness.random("late").choice(rows, rows // 100, replace=False)
    on_time = np.ones(rows, dtype=bool)
    on_time[late] = False
    engine.fill(table.with_rows(table.rows.filter(on_time)))
    commit_all(engine, table, table.with_rows(table.rows.take(late)).batches())
    engine.checkpoint(table)
    time_ranges(engine, harness, [section])
    # Background compaction may have merged some by now.
    [(unmerged,)] = engine.server.rows("SELECT coalesce(sum(rows), 0) FROM system.files WHERE tier = 'late'")
    section.record(Measure("rows still in late files", "%"), engine.name, 100 * float(unmerged) / rows)


def time_ranges(engine: Engine, harness: Harness, sections: Sequence[Section]) -> None:
    span = harness.options.points * SECOND
    longest = span * 9 // 10
    lengths = dict(zip(QUERIES, (min(HOUR, longest), min(30 * 24 * HOUR, longest), longest, span), strict=True))
    for name in harness.options.chosen_queries(QUERIES):
        draw = functools.partial(draw_range, span=span, length=lengths[name])
        time_query(harness, engine, sections, name, Query(SQL, short=True), None, draw)
    record_footprint(engine, sections)


def draw_range(random: np.random.Generator, span: int, length: int) -> list[Param]:
    if length == span:
        margin = int(random.integers(HOUR))
        return [instant(START - margin), instant(START + span + margin)]
    start = START + int(random.integers(span - length))
    return [instant(start), instant(start + length)]
