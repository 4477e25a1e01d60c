"""Every scalar function and operator, on plain columns. Each result is reduced to its maximum."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.engines.engine import DUCKDB, FRESHET, Engine
from bench.floors import named_bytes
from bench.harness import Harness
from bench.query import Query
from bench.report import Section, Target
from bench.table import SECOND, START, Table, timestamps
from bench.timing import time_query

VARIANTS = {"scalars": "Scalar functions"}
TARGET = Target("within 3 times DuckDB", ratio=1 / 3)
WORDS = ["North", "river", "gauge", "Upper", "weir", "sensor", "flow", "basin", "Zürich", "level", "outlet", "mill"]


@dataclasses.dataclass(frozen=True)
class Case:
    query: Query
    in_duckdb: bool


def read_cases() -> dict[str, Case]:
    """Reads functions.txt, whose first lines give its form."""
    cases = {}
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("reduce "):
            template = f"SELECT {line.removeprefix('reduce ')} FROM samples"
        elif line and not line.startswith("#"):
            ours, _, theirs = line.partition(" ;; ")
            name, _, expression = ours.rpartition(" := ")
            query = Query(template.format(expression), dialects={DUCKDB: template.format(theirs or expression)})
            cases[name or expression.partition("(")[0]] = Case(query, in_duckdb=theirs != "none")
    return cases


QUERIES = read_cases()


def generate(random: np.random.Generator, rows: int) -> Table:
    i, j = random.integers(1, 1_000_000, rows), random.integers(1, 1_000, rows)
    words = [[WORDS[w] for w in row] for row in random.integers(0, len(WORDS), (rows, 3))]
    seconds = START // SECOND + np.arange(rows) * 37
    columns = {
        "ts": timestamps(seconds * SECOND),
        "i": i,
        "j": j,
        "k": pa.array(j, mask=i % 10 == 0),
        "x": np.round(random.uniform(0.001, 0.999, rows), 6),
        "y": np.round(random.uniform(1, 100, rows), 2),
        "s": pa.array([f"{' '.join(row)} {n}" for row, n in zip(words, i, strict=True)]),
        "written": pa.array(np.datetime_as_string(seconds.astype("datetime64[s]")).tolist()),
        "doc": pa.array([f'{{"a": {n}, "b": ["{row[0]}", null]}}' for row, n in zip(words, i, strict=True)]),
    }
    return Table("samples", pa.record_batch(columns))


def run(harness: Harness) -> Iterator[Section]:
    table = generate(harness.random("samples"), harness.options.function_rows)
    section = harness.section(VARIANTS["scalars"])
    for name in (DUCKDB, FRESHET):
        harness.one_engine(name, "functions", trial, harness, table, section)
    yield section


def trial(engine: Engine, harness: Harness, table: Table, section: Section) -> None:
    engine.fill(table)
    for name in harness.options.chosen_queries(QUERIES):
        case = QUERIES[name]
        if case.in_duckdb or engine.name == FRESHET:
            target = TARGET if case.in_duckdb else None
            scanned = named_bytes(case.query.sql, [table])
            time_query(harness, engine, [section], name, case.query, target, briefly=True, scanned=scanned)
