"""A windowed view that runs ten times as long must keep its rate and its memory."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from bench.answers import WrongAnswer
from bench.engines.engine import FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.report import Measure, Section, at_most
from bench.table import COMMIT_ROWS, SECOND, START, Table, timestamps
from bench.timing import MIB, record_ingest, timed

# Each window, and how many of them hold a row.
VARIANTS = {
    "tumble": ("TUMBLE(ts, INTERVAL '1 minute')", 1),
    "hop": ("HOP(ts, INTERVAL '5 minutes', INTERVAL '1 minute')", 5),
}
QUERIES = ()
LONGER = 10
SAME = at_most(1.25, "the same")


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section(f"A windowed view over {harness.options.endurance_rows:,} rows")
    for variant in harness.options.chosen_variants(VARIANTS):
        harness.one_engine(FRESHET, f"endurance, {variant}", trial, harness, variant, section)
    yield section


def trial(engine: Engine, harness: Harness, variant: str, section: Section) -> None:
    assert isinstance(engine, Freshet)
    window, overlap = VARIANTS[variant]
    values = harness.random("endurance").integers(100_000, size=(97, COMMIT_ROWS))
    sensors = pa.array(np.arange(COMMIT_ROWS, dtype=np.int32))

    def second(number: int) -> pa.RecordBatch:
        """A reading from every sensor. These are made as they are sent, since all of them would not fit in memory."""
        times = timestamps(np.full(COMMIT_ROWS, START + number * SECOND))
        return pa.record_batch({"ts": times, "sid": sensors, "val": values[number % len(values)]})

    def write(seconds: range) -> float:
        writing, _ = timed(engine.server.commit_in_turn, (("readings", second(number)) for number in seconds))
        return writing + timed(engine.catch_up, "windows")[0]

    def flush() -> float:
        """A short run ends before the first export is due, and must not seem faster for the work that it leaves."""
        return timed(engine.define, "CHECKPOINT")[0]

    engine.create(Table("readings", second(0), ["sid"]))
    engine.define(f"""
        CREATE MATERIALIZED VIEW windows AS
        SELECT sid, WindowBegin() AS t0, count(*) AS n, sum(val) AS total, max(val) AS highest
        FROM readings GROUP BY sid, {window}
    """)
    short = max(harness.options.endurance_rows // COMMIT_ROWS // LONGER, 1)
    unflushed_time = write(range(short))
    short_time, short_peak = unflushed_time + flush(), engine.peak_memory()
    half = LONGER * short // 2
    half_time, half_peak = short_time + write(range(short, half)), engine.peak_memory()
    long_time, long_peak = half_time + write(range(half, LONGER * short)) + flush(), engine.peak_memory()

    total = sum(int(values[number % len(values)].sum()) for number in range(LONGER * short))
    expected = [(overlap * LONGER * short * COMMIT_ROWS, overlap * total)]
    if (got := engine.server.rows("SELECT sum(n), sum(total) FROM windows")) != expected:
        raise WrongAnswer(f"{variant}: the windows add up to {got}, against {expected}")
    rows, whole = LONGER * short * COMMIT_ROWS, Measure(f"{variant}, the whole run", "thousand rows/s")
    record_ingest(harness, engine, section, whole, rows, LONGER * short * second(0).nbytes, long_time)
    for measure, value in [
        (Measure(f"{variant}, the first tenth", "thousand rows/s"), short * COMMIT_ROWS / short_time),
        (Measure(f"{variant}, the same before CHECKPOINT", "thousand rows/s"), short * COMMIT_ROWS / unflushed_time),
        (Measure(f"{variant}, growth of the time per row", "times", SAME), long_time / short_time / LONGER),
        (Measure(f"{variant}, peak memory of the first tenth", "MiB"), short_peak / MIB),
        (Measure(f"{variant}, peak memory of the first half", "MiB"), half_peak / MIB),
        (Measure(f"{variant}, peak memory of the whole run", "MiB"), long_peak / MIB),
        (Measure(f"{variant}, growth of the memory", "times", SAME), long_peak / short_peak),
    ]:
        section.record(measure, FRESHET, value)
