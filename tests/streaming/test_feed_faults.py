"""What has gone wrong with subscriptions in other systems."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from tests.server import Server
from tests.streaming.feed import Feed
from tests.streaming.sizes import size

NOON = datetime(2024, 3, 1, 12)


def at(seconds):
    return NOON + timedelta(seconds=seconds)


@pytest.fixture(autouse=True)
def readings(server):
    server.table("CREATE STREAM r (ts TIMESTAMP, k INT, v INT)")


def insert(server, *rows):
    for seconds, key, value in rows:
        server.table("INSERT INTO r VALUES (?, ?, ?)", str(at(seconds)), key, value)


def test_the_window_of_the_last_rows_comes_out(server):
    feed = Feed(server, "SELECT WindowBegin(), sum(v) FROM r GROUP BY TUMBLE(ts, INTERVAL '1 minute') EMIT CHANGES")
    server.table("INSERT INTO r SELECT ?::timestamp, n, n FROM generate_series(1, 3) n", str(NOON))
    assert feed.step() == [(NOON, 6, "upsert")]


@pytest.mark.parametrize("keys", [[], [7], [None], [7, None]], ids=str)
@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ("TUMBLE(ts, INTERVAL '10 seconds')", [(0, 10, 3), (20, 30, 4)]),
        (
            "HOP(ts, INTERVAL '10 seconds', INTERVAL '5 seconds')",
            [(-5, 5, 1), (0, 10, 3), (5, 15, 2), (15, 25, 4), (20, 30, 4)],
        ),
        ("SESSION(ts, INTERVAL '10 seconds')", [(1, 16, 3), (22, 32, 4)]),
    ],
)
def test_each_window_kind_gives_its_bounds_under_any_key(server, window, expected, keys):
    key = "k, " if keys else ""
    sql = f"SELECT {key}WindowBegin() AS t0, WindowEnd() AS t1, sum(v) AS total FROM r GROUP BY {key}{window}"
    rows = [(*([k] if keys else []), at(t0), at(t1), total) for k in keys or [0] for t0, t1, total in expected]
    feed = Feed(server, f"{sql} IDLE NONE EMIT CHANGES")
    server.table(f"CREATE MATERIALIZED VIEW kept AS {sql}")
    insert(server, *[(seconds, k, v) for seconds, v in [(1, 1), (6, 2), (22, 4)] for k in keys or [0]])
    assert set(server.rows(sql)) == set(server.rows("SELECT * FROM kept")) == set(rows)
    insert(server, (1000, 0, 0))
    feed.reach(rows)


def test_a_late_row_that_bridges_two_sessions_merges_them(server):
    sql = "SELECT WindowBegin(), WindowEnd(), count(*) FROM r GROUP BY SESSION(ts, INTERVAL '10 seconds')"
    feed = Feed(server, f"{sql} IDLE NONE EMIT CHANGES")
    insert(server, (0, 0, 0), (15, 0, 0), (100, 0, 0))
    feed.reach([(at(0), at(10), 1), (at(15), at(25), 1)])
    insert(server, (8, 0, 0))
    assert sorted((t0, t1, op) for t0, t1, _, op in feed.step()) == [
        (at(0), at(10), "delete"),
        (at(0), at(25), "upsert"),
        (at(15), at(25), "delete"),
    ]


def test_a_count_under_load_never_falls(server):
    feed = Feed(server, "SELECT count(*) FROM r EMIT CHANGES")
    each = size(100, 3_000)
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(insert, server, *[(n, k, n) for n in range(each)]) for k in range(4)]
        counts = [count for count, _ in feed.reach([(4 * each,)])]
        for writer in writers:
            writer.result()
    assert counts == sorted(counts)
    assert server.rows("SELECT count(*) FROM r") == [(counts[-1],)]


@pytest.mark.parametrize("source", ["r WHERE v % 3 > 0", "latest", "totals"])
def test_a_subscriber_cut_at_random_points_loses_and_repeats_nothing(server, source):
    server.table("CREATE TABLE latest (k INT PRIMARY KEY, v INT) WITH (on_conflict = 'replace')")
    server.table("CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) AS v FROM r GROUP BY k")
    chance, sql = random.Random(source), f"SELECT k, v FROM {source}"
    feed = Feed(server, f"{sql} EMIT CHANGES FROM START WITH PROGRESS")
    feed.step()
    for turn in range(size(25, 400)):
        for table, columns in [("r", "now(), "), ("latest", "")]:
            server.table(f"INSERT INTO {table} SELECT {columns}n, n * {turn} FROM generate_series(1, 9) n")
            server.table(f"UPDATE {table} SET v = v + 1 WHERE k = ?", chance.randrange(10))
            server.table(f"DELETE FROM {table} WHERE k = ?", chance.randrange(10))
        if chance.random() < 0.6:
            feed.step()
        else:  # A change that is read and not yet applied is lost with the connection.
            next(feed.changes)
        feed.close()
        if turn % 10 == 9:
            server.table(chance.choice(["CHECKPOINT", "VACUUM"]))
            server.kill()
            server.start()
        feed.connect(server, f"{sql} EMIT CHANGES FROM {feed.cursor} WITH PROGRESS")
    feed.reach(server.rows(sql))


def test_a_feed_that_is_not_read_holds_no_memory_and_delays_nobody(tmp_path):
    server, written = Server(tmp_path / "small", "--memory=64MiB"), 0
    try:
        server.table("CREATE STREAM blobs (n INT, body BYTEA)")
        stalled = Feed(server, "SELECT * FROM blobs EMIT CHANGES")
        counting = Feed(server, "SELECT count(*) FROM blobs EMIT CHANGES")
        bodies = np.random.default_rng(1)
        peaks = []
        for mebibytes in (100, size(150, 1_000)):
            rows = ({"n": range(256), "body": [bodies.bytes(4096) for _ in range(256)]} for _ in range(mebibytes))
            server.commit_in_turn(("blobs", pa.record_batch(columns)) for columns in rows)
            written += 256 * mebibytes
            counting.reach([(written,)])
            peaks.append(server.peak_memory())
        assert peaks[1] - peaks[0] < 75 << 20
    finally:
        server.stop()
    with pytest.raises(pa.ArrowException):
        list(stalled.changes)


def test_abandoned_subscriptions_leave_nothing(server):
    def footprint():
        counts = "SELECT (SELECT count(*) FROM system.subscriptions), (SELECT count(*) FROM system.queries)"
        return server.rows(counts), len(os.listdir(f"/proc/{server.process.pid}/fd"))

    insert(server, (0, 1, 1))
    before = footprint()
    for n in range(size(200, 1_000)):
        feed = Feed(server, f"SELECT k, count(*) + {n % 50} FROM r GROUP BY k EMIT CHANGES")
        feed.step()
        feed.close()
    while footprint() != before:
        time.sleep(0.05)
    assert footprint() == before


@pytest.mark.parametrize(
    ("source", "ddl", "message"),
    [
        ("r", "DROP STREAM r CASCADE", '"r" was dropped'),
        ("r", "ALTER TABLE r DROP COLUMN v CASCADE", '"r" was altered'),
        ("totals", "DROP MATERIALIZED VIEW totals", '"totals" was dropped'),
        ("totals", "DROP STREAM r CASCADE", '"totals" was dropped'),
    ],
)
def test_ddl_ends_a_subscription_and_says_so(server, source, ddl, message):
    server.table("CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) AS v FROM r GROUP BY k")
    feed = Feed(server, f"SELECT k, v FROM {source} EMIT CHANGES")
    server.table(ddl)
    with pytest.raises(pa.ArrowException, match=message):
        feed.step()


def test_leaving_a_where_or_a_having_sends_a_delete(server):
    insert(server, (0, 1, 10))
    rows = Feed(server, "SELECT k, v FROM r WHERE v > 5 EMIT CHANGES FROM START")
    groups = Feed(server, "SELECT k FROM r GROUP BY k HAVING sum(v) > 5 EMIT CHANGES")
    assert (rows.step(), groups.step()) == ([(1, 10, "insert")], [(1, "upsert")])
    server.table("UPDATE r SET v = 2")
    assert (rows.step(), groups.step()) == ([(1, 10, "delete")], [(1, "delete")])


def test_a_lookup_meets_the_table_as_it_is_at_each_commit(server):
    server.table("CREATE TABLE names (k INT PRIMARY KEY, version INT)")
    server.table("INSERT INTO names VALUES (1, 0)")
    sql = "SELECT v, version FROM r LEFT JOIN names USING (k)"
    server.table(f"CREATE STREAM derived AS {sql} EMIT CHANGES")
    server.table(f"CREATE MATERIALIZED VIEW kept AS {sql}")
    feed, turns = Feed(server, f"{sql} EMIT CHANGES"), range(1, size(60, 1_000))
    for turn in turns:
        server.table("UPDATE names SET version = ?", turn)
        insert(server, (turn, 1, turn))
    assert feed.reach((turn, turn) for turn in turns) == [(turn, turn, "insert") for turn in turns]
    server.kill()
    server.start()
    assert sorted(server.rows("SELECT * FROM derived")) == [(turn, turn) for turn in turns]
    assert sorted(server.rows("SELECT * FROM kept")) == [(turn, turns[-1]) for turn in turns]


@pytest.mark.parametrize("rows", [1, 9, 1000])
def test_a_step_of_any_size_has_the_values_of_its_query(server, rows):
    server.table("INSERT INTO r SELECT now(), n, nullif(n % 4, 2) FROM generate_series(1, ?) n", rows)
    values = [
        "v", "v::smallint", "v > 1", "v / 3.0", "v::real", "repeat('é', v)", "v::text::bytea", "ts", "ts::date",
        "ts::time", "v * INTERVAL '1 hour'", "md5(v::text)::uuid", "to_jsonb(v)", "v::numeric(30, 2)",
    ]  # fmt: skip
    for shown in (values, [*values, "ARRAY[v, NULL]"], [*values, "NULL"]):
        query = f"SELECT k, {', '.join(f'{value} AS c{n}' for n, value in enumerate(shown))} FROM r"
        sent = server.table(f"{query} EMIT CHANGES FROM START LIMIT 1")
        sent.validate(full=True)
        assert sent.drop_columns(["_op", "_cursor"]).to_pylist() == server.table(f"{query} ORDER BY k").to_pylist()
