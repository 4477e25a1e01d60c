"""Minutes of TSBS ingest at full speed, with sealing, compaction and export going on."""

import itertools
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc

from bench.data import tsbs
from bench.engines.engine import Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Statement
from bench.report import COUNT, Measure, Section, at_most, times
from bench.table import HOUR, Table
from bench.timing import MIB, PEAK_MEMORY, record_ingest, size_of, timed

VARIANTS = ("clean",)
QUERIES = ()
SECONDS = 300
RATE = Measure("rate", "thousand rows/s", times(2))
GROWTH = Measure("peak memory, at the end over halfway", "ratio", at_most(1.2))
LAG = Measure("longest lake lag", "s", at_most(60, "lake_lag"))


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    table = tsbs.generate(harness.random("cpu"), options.hosts, options.hours * tsbs.TICKS_PER_HOUR)
    section = harness.section(f"TSBS ingest for {options.seconds or SECONDS} seconds")
    harness.each_engine("sustained", trial, harness, section, table, table.batches())
    yield section


def trial(engine: Engine, harness: Harness, section: Section, table: Table, day: Sequence[pa.RecordBatch]) -> None:
    seconds, sent, peaks, lags = harness.options.seconds or SECONDS, 0, [], [0.0]
    engine.create(table)
    start = time.perf_counter()

    def batches() -> Iterator[pa.RecordBatch]:
        """The same rows again and again, each time later by the span that they cover."""
        nonlocal sent
        for repeat in itertools.count():
            shift = pa.scalar(repeat * harness.options.hours * HOUR, pa.duration("us"))
            for batch in day:
                if time.perf_counter() - start > seconds:
                    return
                sent += batch.num_rows
                yield batch.set_column(0, "ts", pc.add(batch["ts"], shift))

    def write() -> float:
        return timed(lambda: sum(1 for _ in engine.commit_each(table, batches())))[0]

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            time.sleep(min(1, seconds / 10))
            peaks.append(engine.peak_memory())
            if isinstance(engine, Freshet):
                lags.append(engine.server.rows("SELECT extract(epoch FROM lake_lag)::float8 FROM system.tables")[0][0])
        elapsed = writing.result()
    record_ingest(harness, engine, section, RATE, sent, sent * size_of(day) // table.rows.num_rows, elapsed)
    section.record(PEAK_MEMORY, engine.name, peaks[-1] / MIB)
    if isinstance(engine, Freshet):
        section.record(GROWTH, engine.name, peaks[-1] / peaks[len(peaks) // 2])
        section.record(LAG, engine.name, max(lags))
        [(files,)] = engine.server.rows("SELECT count(*) FROM system.files WHERE tier IN ('sstable', 'late')")
        section.record(Measure("SSTables at the end", COUNT), engine.name, files)
        section.record(Measure("CHECKPOINT at the end", "s"), engine.name, timed(engine.checkpoint, table)[0] / 1000)
        require(sent, engine, "SELECT sum(rows) FROM system.files WHERE tier = 'lake'")
    require(sent, engine, f"SELECT count(*) FROM {table.name}")


def require(rows: int, engine: Engine, sql: str) -> None:
    if (found := engine.query(Statement(sql))[0][0].as_py()) != rows:
        raise RuntimeError(f"{engine.name} was sent {rows} rows, and {sql} gives {found}")
