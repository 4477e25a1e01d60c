"""Reads one sensor's five-minute means into a data frame."""

import os

from adbc_driver_flightsql import dbapi

SERVER = os.environ.get("FRESHET_SERVER", "grpc://127.0.0.1:8815")
MEANS = """
    SELECT time_bucket(INTERVAL '5 minutes', ts) AS period, avg(val) AS mean
    FROM readings WHERE sid = ? GROUP BY 1 ORDER BY 1"""

with dbapi.connect(SERVER, autocommit=True) as freshet, freshet.cursor() as cursor:
    print(cursor.execute(MEANS, [2]).fetch_df().to_string(index=False))
