"""A scheduled job that moves sensors' readings, a batch at a time, into an hourly table. Beside PostgreSQL."""

import functools
import hashlib
from collections.abc import Iterator

import pyarrow as pa
from pyarrow import csv

from bench.data import sensors
from bench.engines.engine import FRESHET, POSTGRES
from bench.floors import Work
from bench.harness import Harness
from bench.report import Measure, Section, times
from bench.timing import timed
from bench.workloads.pgbench import Database, on_new_server

VARIANTS = ()
QUERIES = ()
JOBS = 20
RATE = Measure("rows folded", "thousand rows/s", times(10))
# With these, both tables stay in PostgreSQL's buffers, no sort spills, and no checkpoint falls within the jobs.
ROOMY = {"shared_buffers": "2GB", "work_mem": "256MB", "max_wal_size": "8GB"}

READINGS = "CREATE TABLE readings (pk BIGINT PRIMARY KEY, ts TIMESTAMP, sid INT, val NUMERIC(10,2))"
HOURLY = """
CREATE TABLE hourly (
    sid INT, hour TEXT, lowest NUMERIC(10,2), highest NUMERIC(10,2), total NUMERIC(18,2), n BIGINT, pks BIGINT[],
    PRIMARY KEY (sid, hour)
)
"""
SETTLE = {FRESHET: "VACUUM readings", POSTGRES: "VACUUM ANALYZE readings"}
OLDEST = "SELECT pk FROM readings ORDER BY pk LIMIT {} FOR UPDATE SKIP LOCKED"
# An array keeps PostgreSQL on its index, where IN would let it scan the table for each batch.
BATCH = {FRESHET: f"pk IN ({OLDEST})", POSTGRES: f"pk = ANY (ARRAY({OLDEST}))"}
JOB = """
WITH batch AS (DELETE FROM readings WHERE {} RETURNING *)
INSERT INTO hourly AS o
SELECT sid, to_char(ts, 'yyyymmddhh24'), min(val), max(val), sum(val), count(*), array_agg(pk ORDER BY pk)
FROM batch GROUP BY 1, 2
ON CONFLICT (sid, hour) DO UPDATE SET lowest = least(o.lowest, excluded.lowest),
    highest = greatest(o.highest, excluded.highest), total = o.total + excluded.total, n = o.n + excluded.n,
    pks = array_cat(o.pks, excluded.pks)
"""


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section("A scheduled rollup of sensors")
    for engine in (POSTGRES, FRESHET):
        harness.in_folder(
            engine, "rollup", functools.partial(on_new_server, engine, trial, harness, section, settings=ROOMY)
        )
    yield section


def trial(database: Database, harness: Harness, section: Section) -> None:
    batch = max(database.options.series_rows // 5 // JOBS, 1)
    rows = sensors.many_series(harness.random("rollup"), database.options.series, JOBS * batch).rows
    path = database.folder / "readings.csv"
    csv.write_csv(rows, path)
    database.psql(READINGS, HOURLY)
    database.copy("readings", path)
    database.psql(SETTLE[database.engine], "CHECKPOINT")

    job = JOB.format(BATCH[database.engine].format(batch))
    # The read is timed too, as Freshet may leave to it the search for the rows that were replaced.
    elapsed, _ = timed(database.psql, *[job] * JOBS, "SELECT n FROM hourly WHERE sid = 1")

    database.require("SELECT count(*) FROM readings", 0)
    database.require("SELECT sum(n), sum(cardinality(pks)) FROM hourly", rows.num_rows, rows.num_rows)
    digest = hashlib.sha256(database.psql("SELECT * FROM hourly ORDER BY sid, hour").encode()).hexdigest()
    harness.answers.check("the digest of every hourly row", database.engine, pa.table({"digest": [digest]}))
    section.record(RATE, database.engine, rows.num_rows / elapsed)
    if database.engine == FRESHET:
        work = Work(trips=JOBS, syncs=JOBS, written=rows.nbytes, scanned=rows.nbytes)
        harness.record_floors(section, RATE, work, rows.num_rows)
