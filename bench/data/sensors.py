"""Sensor readings: one very long series, or very many short ones."""

import numpy as np
import pyarrow as pa

from bench.table import SECOND, START, Table, timestamps

DAY_SECONDS = 86_400


def one_series(random: np.random.Generator, points: int) -> Table:
    """A reading each second: a daily cycle with noise, to two decimals."""
    cycle = 2_000 + (500 * np.sin(np.linspace(0, 2 * np.pi, DAY_SECONDS, endpoint=False))).astype(np.int16)
    hundredths = np.resize(cycle, points) + random.integers(-50, 50, points, dtype=np.int16)
    times = np.arange(START, START + points * SECOND, SECOND)
    return Table("points", pa.record_batch({"ts": timestamps(times), "val": hundredths / 100}))


def many_series(random: np.random.Generator, sensors: int, rows: int) -> Table:
    """A reading each millisecond, from a sensor drawn at random."""
    hundredths = pa.array(random.integers(100_000, size=rows, dtype=np.int32)).cast(pa.decimal128(10, 0))
    columns = {
        "pk": np.arange(rows),
        "ts": timestamps(START + np.arange(rows) * 1_000),
        "sid": random.integers(1, sensors, rows, dtype=np.int32, endpoint=True),
        "val": hundredths.view(pa.decimal128(10, 2)),
    }
    return Table("readings", pa.record_batch(columns), ["sid"])
