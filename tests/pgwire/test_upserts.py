"""One-row upserts: beside PostgreSQL, beside each other, and beside all that follows a table."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from psycopg import Error, errors

from tests.pgwire.clients import connect
from tests.server import tuples

UPSERT = "INSERT INTO t VALUES (%s, '2024-01-01', %s) ON CONFLICT ({}) DO UPDATE SET ts = excluded.ts, v = excluded.v"
OTHERS = [
    "INSERT INTO t VALUES (%s, '2024-01-01', %s)",
    "INSERT INTO t VALUES (%s, '2024-01-01', %s) ON CONFLICT DO NOTHING",
    "DELETE FROM t WHERE k = %s AND v > %s",
    "UPDATE t SET v = v + 1 WHERE k = %s AND v > %s",
]
TOTALS = "SELECT v % 3 AS r, count(*) AS n, sum(v) AS total FROM t GROUP BY 1"


def write(server, upsert, seed):
    generator = random.Random(seed)
    with connect(server) as pg:
        for turn in range(80):
            sql = generator.choice([upsert] * 8 + OTHERS)
            with suppress(errors.UniqueViolation, errors.CheckViolation):
                pg.execute(sql, [generator.randrange(12), generator.randrange(-1, 30)])
            if turn == 20 + 10 * seed:
                pg.execute("CHECKPOINT t")


@pytest.mark.parametrize(("key", "options"), [("k", ""), ("k, ts", "WITH (series = 'k', hot = '0')")])
def test_views_subscribers_indexes_recovery_and_the_lake_agree(server, pg, read_with_pyiceberg, key, options):
    upsert = UPSERT.format(key)
    pg.execute(f"CREATE TABLE t (k INT, ts TIMESTAMP, v INT CHECK (v >= 0), PRIMARY KEY ({key})) {options}")
    pg.execute(f"CREATE INDEX ON t (v); CREATE MATERIALIZED VIEW totals AS {TOTALS}")
    pg.execute("DECLARE feed CURSOR FOR SELECT k, ts, v FROM t EMIT CHANGES")
    assert "overwriting" in str(pg.execute(f"EXPLAIN {upsert % (1, 1)}").fetchall())
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda seed: write(server, upsert, seed), range(3)))
    last = 99
    pg.execute(upsert, [last, 0])
    followed: dict[int, int] = {}
    while last not in followed:
        for k, _, v, op, _ in pg.execute("FETCH ALL FROM feed"):
            if op == "delete":
                del followed[k]
            else:
                followed[k] = v
    rows = sorted(followed.items())
    assert server.rows("SELECT k, v FROM t ORDER BY k") == rows
    server.kill()
    server.start()
    assert server.rows("SELECT k, v FROM t ORDER BY k") == rows
    assert sorted(row for v in range(60) for row in server.rows("SELECT k, v FROM t WHERE v = ?", v)) == rows
    assert server.rows("TABLE totals ORDER BY 1") == server.rows(f"{TOTALS} ORDER BY 1")
    server.rows("CHECKPOINT t")
    assert sorted(tuples(read_with_pyiceberg(server, "t").select(["k", "v"]))) == rows


ACTIONS = [
    "DO UPDATE SET v = excluded.v, s = excluded.s WHERE t.v < excluded.v",
    "DO UPDATE SET n = t.n + %(v)s, s = right(t.s || excluded.s, 4) RETURNING *",
    "DO UPDATE SET n = DEFAULT, v = 12 / t.v WHERE t.v <> 0 AND 12 / t.v > %(v)s RETURNING n, v",
    "DO UPDATE SET v = t.v - 3 WHERE now() > '2020-01-01' AND t.s <> %(s)s",
    "DO UPDATE SET k = t.k + 1",
    "DO UPDATE SET n = (SELECT count(*) FROM t)",
    "DO UPDATE SET n = 0 WHERE NULL",
    "DO NOTHING RETURNING k",
]


def outcome(connection, sql, params):
    try:
        cursor = connection.execute(sql, params, prepare=True)
    except Error as error:
        return error.sqlstate
    return cursor.rowcount, cursor.description and cursor.fetchall()


def test_prepared_upserts_that_read_the_stored_row_act_as_in_postgres(pg, postgres):
    generator = random.Random(1)
    for connection in (pg, postgres):
        connection.execute("CREATE TABLE t (k INT PRIMARY KEY, v INT CHECK (v >= 0), s VARCHAR(4), n INT DEFAULT 1)")
    for _ in range(300):
        row = generator.choice(["%(k)s, %(v)s, %(s)s", "%(k)s, %(v)s + 1, upper(%(s)s)"])
        sql = f"INSERT INTO t VALUES ({row}) ON CONFLICT (k) {generator.choice(ACTIONS)}"
        params = {"k": generator.randrange(8), "v": generator.randrange(6), "s": generator.choice(["a", "bc", None])}
        if generator.random() < 0.05:
            sql = "DELETE FROM t WHERE k >= %(k)s"
        assert outcome(pg, sql, params) == outcome(postgres, sql, params), (sql, params)
        assert outcome(pg, "TABLE t ORDER BY k", None) == outcome(postgres, "TABLE t ORDER BY k", None), (sql, params)


def count_and_collect(server, seed):
    """Adds 1 to 150 counters, and returns the sum of those that it deleted meanwhile."""
    generator, collected = random.Random(seed), 0
    with connect(server) as pg:
        for turn in range(150):
            key = [generator.randrange(6)]
            pg.execute("INSERT INTO t VALUES (%s, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1", key, prepare=True)
            if turn % 20 == seed:
                collected += sum(n for (n,) in pg.execute("DELETE FROM t WHERE k = %s RETURNING n", key))
            if turn == 20 * seed:
                pg.execute("CHECKPOINT t; VACUUM t")
    return collected


def test_concurrent_counters_lose_no_count(server, pg):
    pg.execute("CREATE TABLE t (k INT PRIMARY KEY, n INT)")
    with ThreadPoolExecutor(6) as pool:
        collected = sum(pool.map(lambda seed: count_and_collect(server, seed), range(6)))
    assert server.rows("SELECT coalesce(sum(n), 0)::BIGINT, count(*) = count(DISTINCT k) FROM t") == [
        (6 * 150 - collected, True)
    ]
