"""Queries that nothing was tuned to, beside DuckDB, at a usual size and at ten times that."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from bench.data import flights, wide
from bench.engines.engine import DUCKDB, FRESHET, Engine
from bench.harness import Harness
from bench.query import Query
from bench.report import Measure, Section
from bench.table import Table
from bench.timing import time_query
from bench.workloads import wide_queries
from bench.workloads.strain import HALF_AS_FAST, LINEAR

GROWTH = 10


@dataclasses.dataclass(frozen=True)
class Shape:
    title: str
    queries: Mapping[str, Query]
    # Takes the usual number of rows, and how many times that are wanted.
    generate: Callable[[np.random.Generator, int, int], list[Table]]


def scaled(generate: Callable[[np.random.Generator, int], list[Table]]) -> Callable[..., list[Table]]:
    return lambda random, rows, scale: generate(random, rows * scale)


VARIANTS = {
    "nulls": Shape("Mostly NULL", wide_queries.NULLS, scaled(wide.nulls)),
    "texts": Shape("Mostly text", wide_queries.TEXTS, scaled(wide.texts)),
    "columns": Shape(f"{wide.COLUMNS} columns", wide_queries.COLUMNS, scaled(wide.columns)),
    "one-series": Shape("One series", wide_queries.SERIES, scaled(lambda random, rows: wide.readings(random, rows, 1))),
    "many-series": Shape(
        "A series for every two rows",
        wide_queries.SERIES,
        scaled(lambda random, rows: wide.readings(random, rows, rows // 2)),
    ),
    "keys": Shape("Keys, skew, frames, pages and lists", wide_queries.KEYS | wide_queries.LISTS, scaled(wide.orders)),
    "flights": Shape("Flights", wide_queries.FLIGHTS, lambda _, rows, scale: flights.generate(2 * rows, scale)),
}
QUERIES = [name for shape in VARIANTS.values() for name in shape.queries]


def run(harness: Harness) -> Iterator[Section]:
    for variant in harness.options.chosen_variants(VARIANTS):
        shape = VARIANTS[variant]
        queries = {name: shape.queries[name] for name in harness.options.chosen_queries(shape.queries)}
        if not queries:
            continue
        section = harness.section(shape.title)
        for scale in (1, GROWTH):
            tables = shape.generate(harness.random(variant), harness.options.wide_rows, scale)
            harness.answers.forget()
            for engine in (DUCKDB, FRESHET):
                harness.one_engine(engine, f"wide, {variant}", trial, harness, tables, queries, scale, section)
        record_growth(section, list(queries))
        yield section


def label(name: str, scale: int) -> str:
    return name if scale == 1 else f"{name}, {scale}x rows"


def trial(
    engine: Engine, harness: Harness, tables: Sequence[Table], queries: Mapping[str, Query], scale: int, to: Section
) -> None:
    for table in tables:
        engine.fill(table)
    rows = harness.options.wide_rows * scale
    for name, query in queries.items():
        sized = dataclasses.replace(query, sql=query.sql.replace("?", str(rows)))
        time_query(harness, engine, [to], label(name, scale), sized, HALF_AS_FAST, briefly=True)


def record_growth(section: Section, names: Sequence[str]) -> None:
    times = {measure.name: row for measure, row in section.medians().items()}
    for name in names:
        usual, large = times.get(name, {}), times.get(label(name, GROWTH), {})
        for engine in usual.keys() & large.keys() & {DUCKDB, FRESHET}:
            section.record(Measure(f"{name}: growth", "times", LINEAR), engine, large[engine] / usual[engine])
