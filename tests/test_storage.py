"""What storage promises, through the built binary and stock clients."""

import contextlib
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import flight

from tests.oracle import new_duckdb
from tests.server import FREE_PORTS, Server, freshet, ticket, tuples

LONG = bool(os.environ.get("FRESHET_TEST_LONG"))
BUDGET_MIB = 512 if LONG else 128
READINGS = "CREATE STREAM r (ts TIMESTAMP, sid INT, v DOUBLE) WITH (series = 'sid'{})"
START = 1_700_000_000_000_000


def readings(lo, hi, series):
    n = np.arange(lo, hi)
    times = pa.array(START + n // series * 1_000_000, pa.timestamp("us"))
    return pa.record_batch({"ts": times, "sid": (n % series).astype(np.int32), "v": n * 7919 % 10_000 / 100})


def batches(rows, series, size=50_000):
    return (readings(lo, min(rows, lo + size), series) for lo in range(0, rows, size))


def load(server, rows):
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("r", pa.RecordBatchReader.from_batches(readings(0, 1, 1).schema, rows), mode="append")


def blocks(server, sql):
    plan = "\n".join(line for (line,) in server.rows(f"EXPLAIN ANALYZE {sql}"))
    [counts] = re.findall(r"read=(\d+).*skipped=(\d+).*summar\w*=(\d+)", plan)
    return dict(zip(("read", "skipped", "summarized"), map(int, counts), strict=True))


@pytest.fixture
def small(tmp_path):
    running = Server(tmp_path / "data", "--memory", f"{BUDGET_MIB}MiB")
    yield running
    running.stop()


def test_a_load_larger_than_memory_is_atomic(small):
    rows = BUDGET_MIB * 100_000
    small.table(READINGS.format("").replace("v DOUBLE", "v DOUBLE CHECK (v >= 0)"))
    spoilt = readings(0, 1, 1).set_column(2, "v", pa.array([-1.5]))
    with pytest.raises(Exception, match=rf"row {rows + 1}\b.*-1\.5"):
        load(small, (batch for part in (batches(rows, 100), [spoilt]) for batch in part))
    assert small.rows("SELECT count(*) FROM r") == [(0,)]
    assert not list((small.data / "tables").glob("*.sst"))
    load(small, batches(rows, 100))
    small.require_within_budget(BUDGET_MIB << 20)
    small.kill()
    small.start()
    assert small.rows("SELECT count(*), count(DISTINCT sid) FROM r") == [(rows, 100)]


def test_a_kill_during_heavy_ingest_recovers_in_the_same_memory(small):
    small.table(READINGS.format(""))
    writer, replies = small.client.do_put(flight.FlightDescriptor.for_path("r"), readings(0, 1, 1).schema)

    def send():
        with contextlib.suppress(flight.FlightError, pa.ArrowException, OSError), writer:
            for batch in batches(10**10, 1000):
                writer.write_batch(batch)

    sender = threading.Thread(target=send)
    sender.start()
    acknowledged = BUDGET_MIB * 50_000
    for _ in range(acknowledged // 50_000):
        replies.read()
    small.require_within_budget(BUDGET_MIB << 20)
    small.kill()
    sender.join()
    small.start()
    [(rows,)] = small.rows("SELECT count(*) FROM r")
    assert rows >= acknowledged
    assert rows % 50_000 == 0
    assert small.rows("SELECT max(ts) FROM r") == [(readings(rows - 1, rows, 1000)["ts"][0].as_py(),)]
    small.require_within_budget(BUDGET_MIB << 20)


def test_series_of_one_row_each(small):
    series = BUDGET_MIB * 4000
    small.table(READINGS.format(""))
    for batch in batches(series, series):
        load(small, [batch])
    small.table("CHECKPOINT")
    assert small.rows("SELECT count(*), max(sid) FROM r") == [(series, series - 1)]
    assert small.rows("SELECT v FROM r WHERE sid = 1") == [(79.19,)]
    small.require_within_budget(BUDGET_MIB << 20)


def test_one_row_inserts_from_many_clients(server):
    each = 1563 if LONG else 30
    server.table("CREATE TABLE t (k INT PRIMARY KEY, client INT)")

    def insert(client):
        with flight.connect(server.flight_url) as connection:
            for k in range(client * each, (client + 1) * each):
                connection.do_get(ticket("INSERT INTO t VALUES (?, ?)", k, client)).read_all()
                if k % 10 == 0:
                    found = connection.do_get(ticket("SELECT client FROM t WHERE k = ?", k)).read_all()
                    assert tuples(found) == [(client,)]

    with ThreadPoolExecutor(64) as pool:
        list(pool.map(insert, range(64)))
    assert server.rows("SELECT count(*), count(DISTINCT client) FROM t") == [(64 * each, 64)]


def test_late_rows_cost_their_own_size(server):
    rows = 10_000_000 if LONG else 600_000
    server.table(READINGS.format(""))
    load(server, batches(rows, 1))
    server.table("VACUUM")
    sealed = "SELECT file_name, tier, rows, bytes FROM system.files WHERE tier IN ('sstable', 'late')"
    before = set(server.rows(sealed))
    for n in np.random.default_rng(1).integers(rows // 2, size=1000 if LONG else 100):
        server.table("INSERT INTO r VALUES (?, 0, 1)", str(readings(n, n + 1, 1)["ts"][0]))
    server.table("CHECKPOINT")
    [(_, tier, late, size)] = set(server.rows(sealed)) ^ before
    assert tier == "late"
    assert size < 2000 + 20 * late
    server.table("VACUUM")
    assert server.rows("SELECT sum(rows), max(tier) FROM system.files WHERE tier IN ('sstable', 'late')") == [
        (rows + late, "sstable")
    ]


def test_aggregates_come_from_summaries(server):
    rows = pa.Table.from_batches(batches(900_000, 3))
    server.table(READINGS.format(", sketches = 'v'"))
    load(server, rows.to_batches())
    server.table("CHECKPOINT")
    oracle = new_duckdb()
    oracle.register("r", rows)
    where = "FROM r WHERE ts >= '2023-11-14 23:30:07' AND ts < '2023-11-18 01:02:03'"
    measures = "count(*), sum(v), min(v), max(v), avg(v), var_samp(v), stddev_pop(v), {}(v, ts), {}(v, ts)"
    for keys in ("sid", "sid, date_trunc('day', ts)", "sid, time_bucket(INTERVAL '6 hours', ts)"):
        sql = f"SELECT {measures} {where} GROUP BY {keys} ORDER BY {keys}"
        expected = oracle.sql(sql.format("arg_min", "arg_max")).fetchall()
        assert server.rows(sql.format("first", "last")) == [pytest.approx(row, rel=1e-9) for row in expected]
        work = blocks(server, sql.format("first", "last"))
        assert work["read"] <= 24
        assert work["summarized"] > 700
        assert work["skipped"] > 50

    sketched = f"SELECT approx_quantile(v, 0.9), approx_count_distinct(v) {where}"
    exact = oracle.sql(f"SELECT quantile_disc(v, 0.9), count(DISTINCT v) {where}").fetchall()
    assert server.rows(sketched) == [pytest.approx(exact[0], rel=0.03)]
    assert blocks(server, sketched)["read"] <= 24
    assert blocks(server, "SELECT DISTINCT ON (sid) * FROM r ORDER BY sid, ts DESC")["read"] <= 3


def test_an_index_is_used_and_columns_change_without_a_rewrite(server):
    server.table(READINGS.format(""))
    load(server, batches(300_000, 3))
    server.table("CREATE INDEX by_v ON r (v); CHECKPOINT")
    sql = "SELECT count(*), min(sid) FROM r WHERE v = 79.19"
    assert "by_v" in str(server.rows(f"EXPLAIN {sql}"))
    assert blocks(server, sql)["read"] <= 30
    sstables = "SELECT file_name FROM system.files WHERE tier = 'sstable' ORDER BY 1"
    before = server.rows(sstables)
    server.table("ALTER TABLE r ADD COLUMN unit TEXT DEFAULT 'C'; ALTER TABLE r RENAME COLUMN v TO value; CHECKPOINT")
    assert server.rows("SELECT count(*), min(sid), max(unit) FROM r WHERE value = 79.19") == [(30, 0, "C")]
    server.table("ALTER TABLE r DROP COLUMN unit; CHECKPOINT")
    assert server.rows(sstables) == before


def test_retention_reaches_both_tiers(server, read_with_pyiceberg):
    server.table(READINGS.format(", retention = '10 days'"))
    now = datetime.now(UTC).replace(tzinfo=None)
    for age in (0, 3, 7, 30):
        server.table("INSERT INTO r VALUES (?, 0, ?)", str(now - timedelta(days=age)), age)
    for retention, left in (("10 days", [0, 3, 7]), ("5 days", [0, 3])):
        server.table(f"ALTER TABLE r SET (retention = '{retention}'); CHECKPOINT")
        assert server.table("SELECT v FROM r ORDER BY v")["v"].to_pylist() == left
        assert sorted(read_with_pyiceberg(server, "r")["v"].to_pylist()) == left
    server.table("VACUUM")
    assert server.rows("SELECT sum(rows) FROM system.files WHERE tier IN ('sstable', 'late')") == [(2,)]


def test_damage_is_an_error_that_names_the_place(server):
    server.table(READINGS.format(""))
    load(server, batches(10_000, 1))
    server.table("CHECKPOINT")
    server.stop()
    [sstable] = (server.data / "tables").glob("*.sst")
    manifest = server.data / "MANIFEST"

    def flip(path):
        content = bytearray(path.read_bytes())
        content[20] ^= 1
        path.write_bytes(content)

    flip(manifest)
    refused = freshet("serve", "--data", server.data, *FREE_PORTS)
    assert re.search(r"MANIFEST is damaged at offset \d+", refused.stderr)
    flip(manifest)
    flip(sstable)
    server.start()
    with pytest.raises(Exception, match=rf"{sstable.name} is damaged at offset 12"):
        server.table("SELECT _seq, * FROM r")
