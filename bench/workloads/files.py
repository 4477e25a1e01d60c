"""Loading a CSV file into a new table, with the types left for the engine to find."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pyarrow import csv

from bench.data import tsbs
from bench.engines.engine import DUCKDB, FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Statement
from bench.report import Measure, Section, times
from bench.table import Table
from bench.timing import MIB, record_ingest, require_rows, timed
from tests.server import BINARY

VARIANTS = {"bare": "none", "quoted": "needed"}
QUERIES = ()


def run(harness: Harness) -> Iterator[Section]:
    section, options = harness.section("CSV import"), harness.options
    ticks = max(options.hours * tsbs.TICKS_PER_HOUR // 4, 1)
    table = tsbs.generate(harness.random("cpu"), options.hosts, ticks, rough=True).with_plain_text()
    for name in options.chosen_variants(VARIANTS):
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch) as folder:
            path = Path(folder) / "rows.csv"
            csv.write_csv(table.rows, path, csv.WriteOptions(quoting_style=VARIANTS[name]))
            for engine in (DUCKDB, FRESHET) * options.loads:
                harness.one_engine(engine, f"files, {name}", trial, harness, section, name, table, path)
    yield section


def import_file(engine: Engine, table: Table, path: Path) -> None:
    if isinstance(engine, Freshet):
        command = [str(BINARY), "import", "--server", engine.server.flight_url, table.name, str(path)]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    else:
        literal = str(path).replace("'", "''")
        engine.define(f"CREATE TABLE {table.name} AS FROM read_csv('{literal}')")


def trial(engine: Engine, harness: Harness, section: Section, name: str, table: Table, path: Path) -> None:
    elapsed, _ = timed(import_file, engine, table, path)
    require_rows(engine, table)
    harness.answers.check(name, engine.name, engine.query(Statement(tsbs.CONTENTS)))
    size = path.stat().st_size
    record_ingest(harness, engine, section, Measure(name, "MiB/s", times(1)), size / MIB * 1000, size, elapsed)
