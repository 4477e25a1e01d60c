"""A fleet of sensors in PostgreSQL's own idioms: the newest value of each, and a job that folds rows by hour."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from tests.oracle import new_duckdb

SENSORS = 1_000_000 if os.environ.get("FRESHET_TEST_LONG") else 5_000
ROUNDS = 4

WRITE = """
    INSERT INTO sensor_data (ts, sid, val)
    SELECT clock_timestamp(), random() * ?, random() * 10000 FROM generate_series(1, ?)
"""
NEWEST = {
    "array_agg": "SELECT sid, (array_agg(val ORDER BY pk DESC))[1] AS val FROM sensor_data GROUP BY sid",
    "row_number": """
        SELECT sid, val
        FROM (SELECT sid, val, row_number() OVER (PARTITION BY sid ORDER BY pk DESC) AS rn FROM sensor_data) t
        WHERE rn = 1
    """,
    "keyed_max": "SELECT sid, keyed_max(pk, val) AS val FROM sensor_data GROUP BY sid",
}
HOURLY = """
    CREATE TABLE hourly (
        sid int, hour text, lowest numeric(10,2), highest numeric(10,2), total numeric, n int8, pks int8[],
        PRIMARY KEY (sid, hour)
    )
"""
JOB = """
    WITH batch AS (
        DELETE FROM sensor_data WHERE pk IN (SELECT pk FROM sensor_data ORDER BY pk LIMIT ? FOR UPDATE SKIP LOCKED)
        RETURNING *
    )
    INSERT INTO hourly
    SELECT sid, to_char(ts, 'yyyymmddhh24'), min(val), max(val), sum(val), count(*), array_agg(pk ORDER BY pk)
    FROM batch GROUP BY 1, 2
    ON CONFLICT (sid, hour) DO UPDATE SET
        lowest = least(hourly.lowest, excluded.lowest), highest = greatest(hourly.highest, excluded.highest),
        total = hourly.total + excluded.total, n = hourly.n + excluded.n, pks = array_cat(hourly.pks, excluded.pks)
"""


@pytest.fixture
def sensors(server):
    server.rows("CREATE TABLE sensor_data (pk serial8 PRIMARY KEY, ts timestamp, sid int, val numeric(10,2))")
    return server


def write(server, rounds):
    """Returns the rows as they were stored."""
    return pa.concat_tables(server.table(WRITE + " RETURNING *", SENSORS, SENSORS) for _ in range(rounds))


def test_each_spelling_gives_the_newest_value_of_each_sensor(sensors, cursor):
    written = write(sensors, ROUNDS)
    cursor.execute("INSERT INTO sensor_data (ts, sid, val) VALUES (clock_timestamp(), 7, random() * 100) RETURNING *")
    written = pa.concat_tables([written, cursor.fetch_arrow_table().cast(written.schema)])
    assert written["pk"].to_pylist() == list(range(1, ROUNDS * SENSORS + 2))
    newest = dict(zip(written["sid"].to_pylist(), written["val"].to_pylist(), strict=True))
    for name, sql in NEWEST.items():
        assert sorted(sensors.rows(sql)) == sorted(newest.items()), name
        plan = str(sensors.rows("EXPLAIN " + sql))
        assert "array_agg(" not in plan, name
        assert "Sort" not in plan, name
    # The window numbers only the rows that could still have been the newest when they were read.
    numbered = re.search(r"Window row_number +rows=(\d+)", str(sensors.rows("EXPLAIN ANALYZE " + NEWEST["row_number"])))
    assert numbered
    assert int(numbered[1]) < len(written)


def fold_until_drained(server, writer):
    with server.connect() as connection, connection.cursor() as job:
        while True:
            finished = writer.done()
            job.execute(JOB + " RETURNING n", (SENSORS // 7,))
            if not job.fetch_arrow_table() and finished:
                return


def test_two_jobs_at_once_count_no_row_twice(sensors):
    sensors.rows(HOURLY)
    first = write(sensors, 1)
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write, sensors, ROUNDS - 1)
        for job in [pool.submit(fold_until_drained, sensors, writer) for _ in range(2)]:
            job.result()
    written = pa.concat_tables([first, writer.result()])
    sensors.kill()
    sensors.start()

    assert sensors.rows("SELECT count(*) FROM sensor_data") == [(0,)]
    with new_duckdb() as oracle:
        oracle.register("written", written)
        expected = oracle.sql("""
            SELECT sid, strftime(ts, '%Y%m%d%H'), min(val), max(val), sum(val), count(*), list(pk ORDER BY pk)
            FROM written GROUP BY 1, 2 ORDER BY 1, 2
        """).fetchall()
    assert sensors.rows("SELECT * FROM hourly ORDER BY sid, hour") == expected
    assert sensors.rows(WRITE + " RETURNING pk", 1, 1) == [(len(written) + 1,)]
