"""Creates a stream, and loads ten minutes of readings from three simulated sensors as one commit."""

import os

import numpy as np
import pandas as pd
from adbc_driver_flightsql import dbapi

SERVER = os.environ.get("FRESHET_SERVER", "grpc://127.0.0.1:8815")

seconds = pd.date_range("2026-03-01 10:00", periods=600, freq="s")
readings = pd.concat(
    [pd.DataFrame({"ts": seconds, "sid": sid, "val": 10.0 * sid + np.arange(600) // 300}) for sid in (1, 2, 3)],
    ignore_index=True,
)

with dbapi.connect(SERVER, autocommit=True) as freshet, freshet.cursor() as cursor:
    cursor.execute("CREATE STREAM IF NOT EXISTS readings (ts TIMESTAMP, sid INT, val DOUBLE) WITH (series = 'sid')")
    print(cursor.adbc_ingest("readings", readings, mode="append"), "readings are on disk")
