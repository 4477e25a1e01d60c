"""The 22 TPC-H queries, beside DuckDB and DataFusion."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.engines.engine import DATAFUSION, DUCKDB, FRESHET, Engine
from bench.floors import named_bytes
from bench.harness import Harness
from bench.query import Query
from bench.report import Section, Target
from bench.table import Table
from bench.timing import record_footprint, time_query
from tests.server import CHECKOUT

QUERIES = [f"q{number}" for number in range(1, 23)]
VARIANTS = ["settled"]
# The generator is an extension of the DuckDB release that the tests use, and loads in no other.
GENERATOR = [str(CHECKOUT / ".tools" / "venv" / "bin" / "python"), "-m", "tests.tpch"]


def within(factor: float) -> Target:
    return Target(f"within {factor:g}x", ratio=1 / factor)


def generate(harness: Harness) -> tuple[list[Table], dict[str, Query]]:
    with tempfile.TemporaryDirectory(dir=harness.options.scratch) as name:
        folder = Path(name).resolve()
        subprocess.run([*GENERATOR, str(harness.options.orders / 1_500_000), folder], cwd=CHECKOUT, check=True)
        tables = [Table(file.stem, read(file)) for file in sorted(folder.glob("*.parquet"))]
        texts = json.loads((folder / "queries.json").read_text())
    # Query 11 sorts by one sum alone, and leaves its ties in any order.
    return tables, {f"q{number}": Query(sql, ordered=number != "11") for number, sql in texts.items()}


def read(file: Path) -> pa.RecordBatch:
    # The trials are forked from this process, which must therefore start no threads.
    return pq.ParquetFile(file).read(use_threads=False).combine_chunks().to_batches()[0]


def run(harness: Harness) -> Iterator[Section]:
    if not harness.options.chosen_variants(VARIANTS) or not harness.options.chosen_queries(QUERIES):
        return
    tables, queries = generate(harness)
    section = harness.section("TPC-H", overall=within(2))
    for engine in (DUCKDB, DATAFUSION, FRESHET):
        harness.one_engine(engine, "tpch", trial, harness, tables, queries, section)
    yield section


def trial(engine: Engine, harness: Harness, tables: Sequence[Table], queries: Mapping[str, Query], to: Section) -> None:
    for table in tables:
        engine.fill(table)
    for name in harness.options.chosen_queries(queries):
        time_query(
            harness, engine, [to], name, queries[name], within(5), scanned=named_bytes(queries[name].sql, tables)
        )
    record_footprint(engine, [to])
