"""Prints the highest reading of every sensor, and again whenever one changes, until it is stopped."""

import os

from adbc_driver_flightsql import dbapi

SERVER = os.environ.get("FRESHET_SERVER", "grpc://127.0.0.1:8815")

peaks: dict[int, float] = {}
with dbapi.connect(SERVER, autocommit=True) as freshet, freshet.cursor() as feed:
    feed.execute("SELECT sid, max(val) AS peak FROM readings GROUP BY sid EMIT CHANGES")
    for batch in feed.fetch_record_batch():
        for change in batch.to_pylist():
            if change["_op"] == "upsert":
                peaks[change["sid"]] = change["peak"]
            elif change["_op"] == "delete":
                del peaks[change["sid"]]
            # A cursor ends a step: the rows so far add up to one commit.
            if change["_cursor"] is not None:
                print(dict(sorted(peaks.items())), flush=True)
