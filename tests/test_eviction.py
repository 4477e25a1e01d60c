"""Evicted rows, through real clients: every type in each reader, crashes, backfills, and S3."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pyarrow import flight

from tests.lake_readers import duckdb_on, pyiceberg_on, spark_on
from tests.server import tuples

LOCAL_ROWS = "SELECT coalesce(sum(rows), 0) FROM system.files WHERE table_name = 't' AND tier <> 'lake'"
KEY = "f47ac10b-58cc-4372-a567-0e02b2c3d479"
# Each type, a value as SQL spells it, and what readers of the lake get.
TYPES = [
    ("BOOLEAN", "true", True),
    ("SMALLINT", "-32768", -32768),
    ("INT", "-7", -7),
    ("BIGINT", "9223372036854775807", 2**63 - 1),
    ("REAL", "1.5", 1.5),
    ("DOUBLE PRECISION", "-Infinity", float("-inf")),
    ("NUMERIC(9,2)", "-0.01", Decimal("-0.01")),
    ("NUMERIC(18,3)", "-999999999999999.999", Decimal("-999999999999999.999")),
    ("NUMERIC(38,0)", "-" + "9" * 38, Decimal("-" + "9" * 38)),
    ("TEXT", "東京", "東京"),
    ("VARCHAR(3)", "", ""),
    ("BYTEA", r"\x00ff", b"\0\xff"),
    ("DATE", "1969-12-31", date(1969, 12, 31)),
    ("TIMESTAMP", "1969-12-31 23:59:59.000001", datetime(1969, 12, 31, 23, 59, 59, 1)),
    ("TIMESTAMPTZ", "2024-01-01 12:00+02", datetime(2024, 1, 1, 10, tzinfo=UTC)),
    ("INTERVAL", "1 year -2 days", "1 year -2 days"),
    ("TIME", "09:05:00.25", "09:05:00.25"),
    ("UUID", KEY, KEY),
    ("JSON", '{"a" :1}', '{"a" :1}'),
    ("JSONB", '{"a" :1}', '{"a": 1}'),
    ("TEXT[]", "{a,NULL}", ["a", None]),
    ("NUMERIC(5,1)[]", "{-1.5}", [Decimal("-1.5")]),
]


def test_every_type_and_name_in_each_reader(server, spark):
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(TYPES))
    values = ", ".join(f"'{value}'" for _, value, _ in TYPES)
    server.table(f"""
        CREATE TABLE t (k INT); INSERT INTO t VALUES (9); CHECKPOINT; DROP TABLE t;
        CREATE TABLE first_name (k INT, {columns}) WITH (hot = '0');
        INSERT INTO first_name VALUES (1, {values}), (3, {values}); INSERT INTO first_name (k) VALUES (2)""")
    before = server.rows("SELECT * FROM first_name WHERE k < 3 ORDER BY k")
    server.table("CHECKPOINT; ALTER TABLE first_name RENAME TO t")
    assert server.rows(LOCAL_ROWS) == [(0,)]
    server.table("DELETE FROM t WHERE k = 3; CHECKPOINT")
    assert server.rows("SELECT * FROM t ORDER BY k") == before

    names = [f"c{i}" for i in range(len(TYPES))]
    catalog, sql = pyiceberg_on(server.http_url), f"SELECT {', '.join(names)} FROM freshet.public.t ORDER BY k"
    assert catalog.list_tables("public") == [("public", "t")]
    for reader, rows in {
        "PyIceberg": catalog.load_table("public.t").scan().to_arrow().sort_by("k").select(names),
        "Spark": spark_on(spark, server.http_url).sql(sql).toArrow(),
        "DuckDB": duckdb_on(server.http_url).sql(sql).to_arrow_table(),
    }.items():
        full, empty = tuples(rows)
        assert set(empty) == {None}, reader
        for (kind, _, expected), found in zip(TYPES, full, strict=True):
            if isinstance(found, datetime) and kind == "TIMESTAMP":
                found = found.replace(tzinfo=None)
            assert (str(found) if kind == "UUID" else found) == expected, (reader, kind)


@pytest.mark.parametrize("place", ["local", "s3"])
def test_totals_hold_through_exports_evictions_and_kills(request, start_server, place):
    rng = random.Random(1)
    server = start_server(s3_url=request.getfixturevalue("s3").url if place == "s3" else None)
    server.table("""
        CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (series = 'k', hot = '0', lake_lag = '0');
        INSERT INTO t SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '5 minutes', n % 14, 0
        FROM generate_series(0, 1399) n; CHECKPOINT""")
    totals = "SELECT count(*), count(DISTINCT ts), sum(v) FROM t"

    def change_until_killed():
        while True:
            upkeep = rng.choice(["CHECKPOINT", "CHECKPOINT", "VACUUM", "VACUUM (PURGE)"])
            server.table(f"UPDATE t SET v = v + k % 2 * 2 - 1 WHERE k / 2 = {rng.randrange(7)}; {upkeep}")

    def count_until_killed():
        while True:
            assert server.rows(totals) == [(1400, 1400, 0)]

    for _ in range(6):
        with ThreadPoolExecutor() as pool:
            loops = [pool.submit(change_until_killed), pool.submit(count_until_killed)]
            time.sleep(rng.uniform(0.05, 0.5))
            server.kill()
            for loop in loops:
                assert isinstance(loop.exception(), flight.FlightUnavailableError), loop.exception()
        server.start()
        assert server.rows(totals) == [(1400, 1400, 0)]
    server.table("VACUUM (PURGE)")
    assert server.rows(LOCAL_ROWS) == [(0,)]
    assert server.rows(totals) == [(1400, 1400, 0)]


def test_a_view_is_built_from_every_tier(server):
    some = "INSERT INTO t SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '1 hour', n % 3, n FROM generate_series({}) n"
    query = "SELECT date_trunc('day', ts) AS day, k, count(*) AS n, max(v) AS top FROM t GROUP BY 1, 2"
    server.table(f"""
        CREATE STREAM t (ts TIMESTAMP, k INT, v INT) WITH (series = 'k', hot = '0');
        {some.format("1, 100")}; CHECKPOINT;
        ALTER TABLE t SET (hot = '1 day'); {some.format("50, 150")}; CHECKPOINT; {some.format("1, 10")};
        CREATE MATERIALIZED VIEW daily AS {query}""")
    assert server.rows("SELECT evicted_rows, memory_rows FROM system.tables WHERE table_name = 't'") == [(100, 10)]
    for change in ["SELECT 1", "DELETE FROM t WHERE v % 24 > 19", "UPDATE t SET v = -v WHERE k = 1; VACUUM (PURGE) t"]:
        server.table(change)
        assert sorted(server.rows("SELECT * FROM daily")) == sorted(server.rows(query)), change
