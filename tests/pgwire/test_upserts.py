"""A one-row upsert that reads nothing, beside all that follows a table."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from psycopg import errors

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
