"""Time series to load: real ones from the Numenta Anomaly Benchmark (MIT), and generated ones with the same flaws."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tests.real_data import folder_of

COLUMNS = {"timestamp": pa.timestamp("us"), "value": pa.float64()}


def real() -> dict[str, pa.Table]:
    options = csv.ConvertOptions(column_types=COLUMNS)
    return {path.stem: csv.read_csv(path, convert_options=options) for path in sorted(folder_of("nab").glob("*/*.csv"))}


def generated() -> dict[str, pa.Table]:
    """Uneven steps, equal times, a gap of days and a replayed stretch, in every series."""
    random = np.random.default_rng(7)
    series = {}
    for name in ["speed_1", "speed_2", "speed_3", "occupancy_1", "occupancy_2", "temperature"]:
        minutes = random.choice([0, 5, 10], size=3000, p=[0.05, 0.8, 0.15])
        minutes[[1000, 2000]] = [3 * 24 * 60, -60]
        times = np.datetime64("2015-09-01", "us") + minutes.cumsum().astype("timedelta64[m]")
        series[name] = pa.table([times, random.normal(50, 20, len(times)).round(2)], schema=pa.schema(COLUMNS))
    return series
