"""The TSBS queries and the kernels on evicted rows, beside DuckDB on the very same Parquet files."""

import dataclasses
import functools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench.data import market, tsbs
from bench.engines.engine import DUCKDB, FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Query, Statement
from bench.report import Measure, Section, times
from bench.table import Table
from bench.timing import MIB, Draw, time_query, timed
from bench.workloads import kernels

VARIANTS = ("clean", "rough", "kernels")
QUERIES = {**tsbs.TEMPLATES, **kernels.QUERIES}
# Any ratio counts towards the geometric mean, which alone has a target.
COUNTED = dataclasses.replace(times(0), text="counted")

# Each query, with its parameters and the bytes that it scans.
Cases = Mapping[str, tuple[Query, Draw, float]]


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    for variant in options.chosen_variants(VARIANTS):
        if variant == "kernels":
            tables = market.generate(harness.random("market"), options.quotes)
            cases: Cases = {
                name: (query, lambda _: (), kernels.scanned(name, tables)) for name, query in kernels.QUERIES.items()
            }
        else:
            ticks = options.hours * tsbs.TICKS_PER_HOUR
            tables = [tsbs.generate(harness.random("cpu"), options.hosts, ticks, rough=variant == "rough")]
            cases = {
                name: (
                    template.query,
                    functools.partial(template.draw, hosts=options.hosts, ticks=ticks),
                    template.scanned(tables[0], options.hosts, ticks),
                )
                for name, template in tsbs.TEMPLATES.items()
            }
        cases = {name: cases[name] for name in options.chosen_queries(cases)}
        if not cases or FRESHET not in options.engines:
            continue
        section = harness.section(f"Evicted rows, {variant}", overall=times(1))
        harness.answers.forget()
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch) as folder:
            # Freshet goes first here, since it writes the files.
            for engine, trial in ((FRESHET, evicting_trial), (DUCKDB, parquet_trial)):
                harness.one_engine(engine, f"evicted, {variant}", trial, harness, tables, cases, section, Path(folder))
        yield section


def evicting_trial(
    engine: Engine, harness: Harness, tables: Sequence[Table], cases: Cases, section: Section, files: Path
) -> None:
    assert isinstance(engine, Freshet)
    for table in tables:
        engine.fill(table)
        engine.define(f"ALTER TABLE {table.name} SET (hot = '0'); CHECKPOINT {table.name}")
    if kept := engine.server.rows("SELECT table_name FROM system.tables WHERE evicted_rows <> rows"):
        raise RuntimeError(f"not every row of {kept} was evicted")
    for name, file in engine.server.rows("SELECT table_name, file_name FROM system.files"):
        (files / name).mkdir(exist_ok=True)
        (files / name / Path(file).name).hardlink_to(engine.server.data / "lake" / file)
    time_cases(engine, harness, cases, section)
    section.record(Measure("left on local disk", "MiB"), FRESHET, engine.stored_bytes() / MIB)
    section.record(Measure("Parquet", "MiB"), FRESHET, sum(file.stat().st_size for file in files.glob("*/*")) / MIB)
    for name, (query, draw, _) in cases.items():
        engine.restart()
        engine.query(Statement("SELECT 1"))
        params = tuple(draw(harness.random(name)))
        elapsed, answer = timed(engine.query, Statement(query.sql, params))
        harness.answers.check((name, params), FRESHET, answer, query.ordered)
        section.record(Measure(name, "ms", COUNTED), "cold", elapsed)


def parquet_trial(
    engine: Engine, harness: Harness, tables: Sequence[Table], cases: Cases, section: Section, files: Path
) -> None:
    engine.define("SET GLOBAL parquet_metadata_cache = true")
    for table in tables:
        pattern = str(files / table.name / "*.parquet").replace("'", "''")
        columns = ", ".join(table.rows.schema.names)
        engine.define(f"CREATE VIEW {table.name} AS SELECT {columns} FROM read_parquet('{pattern}')")
    time_cases(engine, harness, cases, section)


def time_cases(engine: Engine, harness: Harness, cases: Cases, section: Section) -> None:
    for name, (query, draw, scanned) in cases.items():
        time_query(harness, engine, [section], name, query, COUNTED, draw, scanned=scanned)
