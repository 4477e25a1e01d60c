"""Random queries equal DuckDB's, on tables large enough for summaries, through a random history of changes."""

import math
import os
import random
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from tests.oracle import new_duckdb
from tests.server import tuples

START = datetime(2024, 1, 30)
SPAN = 4 * 86400
SEEDS = range(30 if os.environ.get("FRESHET_TEST_LONG") else 3)
COLUMNS = "id BIGINT, ts TIMESTAMP, host TEXT, core INT, x DOUBLE, n INT, d NUMERIC(10,2), s TEXT"
LAYOUTS = [
    f"STREAM t ({COLUMNS}) WITH (series = 'host, core')",
    f"STREAM t ({COLUMNS}) WITH (series = 'host')",
    f"TABLE t ({COLUMNS}, PRIMARY KEY (id)); CREATE INDEX ON t (n)",
    f"STREAM t ({COLUMNS})",
]


def random_rows(rng, first, count, start, end):
    """Returns rows between two seconds. No two rows share a time, since DuckDB breaks ties as it likes."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    ids = np.arange(first, first + count)

    def with_nulls(values):
        return pa.array(values, mask=numbers.random(count) < rng.choice([0, 0, 0.01, 0.6]))

    micros = np.sort(numbers.integers(start, end, count)) * 1_000_000 + ids
    return pa.table(
        {
            "id": ids,
            "ts": np.datetime64(START, "us") + micros,
            "host": with_nulls(numbers.choice(["a", "b", "c", "rare"], count, p=[0.7, 0.2, 0.099, 0.001])),
            "core": numbers.integers(0, 2, count),
            "x": with_nulls(numbers.integers(-4000, 4000, count) / 4),
            "n": with_nulls(numbers.integers(0, 1000, count)),
            "d": with_nulls(numbers.integers(-500, 500, count) / 4),
            "s": with_nulls(numbers.choice(["", "on", "off", "über"], count)),
        }
    )


def instant(rng):
    step = rng.choice([1, 3600, 86400])
    return f"TIMESTAMP '{START + timedelta(seconds=rng.randrange(SPAN) // step * step)}'"


def condition(rng):
    def one():
        compare = rng.choice(["<", "<=", ">", ">="])
        return rng.choice(
            [f"ts {compare} {instant(rng)}"] * 5
            + [f"host = '{rng.choice(['a', 'b', 'rare', 'none'])}'", "host IN ('a', 'c')", "host IS NULL", "core = 1"]
            + [f"x {compare} {rng.randint(-1100, 1100)}", f"n = {rng.randrange(1000)}", f"n {compare} 990"]
            + [f"d {compare} 12.345", "s <> 'on'", "x IS NOT NULL", "(n < 5 OR host > 'b')", f"id {compare} 40000"]
        )

    return " AND ".join(one() for _ in range(rng.randint(0, 3))) or "true"


def bucket(rng):
    width = rng.choice(["1 hour", "6 hours", "1 day", "7 days", "50 minutes"])
    return rng.choice([f"time_bucket(INTERVAL '{width}', ts)", f"date_trunc('{rng.choice(['day', 'month'])}', ts)"])


def grouped(rng):
    keys = rng.sample(["host", "core", bucket(rng), rng.choice(["s", "n % 7", "host"])], rng.randint(0, 2))
    functions = ["count", "sum", "avg", "min", "max", "stddev_samp", "var_pop"]
    choices = [f"{function}({column})" for function in functions for column in "xnd"]
    choices += [
        "count(*)",
        "max(ts)",
        "min(s)",
        "count(DISTINCT n)",
        "first(id, ts)",
        "last(id, ts)",
        "last(x, ts)",
    ] * 2
    measures = rng.sample(choices, rng.randint(1, 3))
    grouping = f"GROUP BY {', '.join(keys)}" if keys else ""
    return f"SELECT {', '.join(keys + measures)} FROM t WHERE {condition(rng)} {grouping}"


def newest(rng):
    keys = rng.choice(["host", "host, core", "core, host", "s"])
    return f"SELECT DISTINCT ON ({keys}) * FROM t WHERE {condition(rng)} ORDER BY {keys}, ts {direction(rng)}"


def direction(rng):
    return rng.choice(["ASC", "DESC"])


def top(rng):
    order = rng.choice(["ts", f"x {direction(rng)} NULLS LAST, id", "host, ts"])
    return f"SELECT * FROM t WHERE {condition(rng)} ORDER BY {order} {direction(rng)} LIMIT {rng.choice([1, 30])}"


def newest_buckets(rng):
    return f"SELECT {bucket(rng)}, max(x) FROM t WHERE {condition(rng)} GROUP BY 1 ORDER BY 1 {direction(rng)} LIMIT 3"


def windowed(rng):
    over = f"{rng.choice(['', 'PARTITION BY host', 'PARTITION BY host, core'])} ORDER BY ts {direction(rng)}"
    frame = f"ROWS BETWEEN {rng.choice([1, 100, 5000, 'UNBOUNDED'])} PRECEDING AND {rng.choice([0, 3])} FOLLOWING"
    call = rng.choice(["row_number()", "lag(x)", "lead(n, 3)", "sum(n)", "avg(x)", "max(d)", "count(x)"])
    inner = f"SELECT id, {call} OVER ({over} {frame if call[:3] not in ('row', 'lag', 'lea') else ''}) AS w FROM t"
    outer = rng.choice(["true", "true", "w <= 2"])
    return f"SELECT id % 5, count(w), sum(abs(w)) FROM ({inner} WHERE {condition(rng)}) q WHERE {outer} GROUP BY 1"


def joined(rng):
    left, right = (f"(SELECT * FROM t WHERE {condition(rng)})" for _ in range(2))
    kind, keys = (
        rng.choice(["", "LEFT"]),
        rng.choice(["", "a.host = b.host AND", "a.host = b.host AND a.core = b.core AND"]),
    )
    join = rng.choice(
        [f"ASOF {kind} JOIN {right} b ON {keys} a.ts {rng.choice(['>=', '>', '<=', '<'])} b.ts"] * 2
        + [f"{kind} JOIN {right} b ON {keys} a.n = b.id"]
    )
    return f"SELECT a.core, count(*), count(b.x), sum(b.id), sum(a.n - b.n) FROM {left} a {join} GROUP BY 1"


def assert_same(ours, theirs, sql):
    def exact(value):
        return float(value) if isinstance(value, int | Decimal) else value

    def order(row):
        return [f"{value + 0.0:.5e}" if isinstance(value, float) else str(value) for value in row], str(row)

    ours, theirs = (sorted((list(map(exact, row)) for row in rows), key=order) for rows in (ours, theirs))
    assert len(ours) == len(theirs), sql
    for our_row, their_row in zip(ours, theirs, strict=True):
        for a, b in zip(our_row, their_row, strict=True):
            close = isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-11, abs_tol=1e-8)
            assert close or a == b, (sql, our_row, their_row)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_queries(server, seed):
    rng = random.Random(seed)
    oracle = new_duckdb()
    oracle.execute(f"CREATE TABLE t ({COLUMNS})")
    server.table(f"CREATE {LAYOUTS[seed % len(LAYOUTS)]}")
    written = 0

    def load(count, start, end):
        nonlocal written
        rows = random_rows(rng, written, count, start, end)
        written += count
        oracle.from_arrow(rows).insert_into("t")
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("t", rows, mode="append")

    for step in range(6):
        load(rng.choice([3000, 80_000]), step * SPAN // 6, (step + 1) * SPAN // 6)
        load(rng.choice([1, 200]), -SPAN * rng.choice([0, 50]), SPAN)
        if rng.random() < 0.4:
            change = rng.choice(["DELETE FROM t", "UPDATE t SET x = -x", "UPDATE t SET host = 'c'"])
            sql = f"{change} WHERE {condition(rng)} AND id % {rng.choice([3, 5000])} = 0"
            oracle.execute(sql)
            server.table(sql)
        server.table(rng.choice(["SELECT 1", "CHECKPOINT", "CHECKPOINT", "VACUUM"]))
        if rng.random() < 0.3:
            server.kill()
            server.start()
        for _ in range(15):
            sql = rng.choice([grouped, grouped, grouped, newest, top, newest_buckets, windowed, joined])(rng)
            theirs = sql.replace("first(", "arg_min_null(").replace("last(", "arg_max_null(")
            assert_same(tuples(server.table(sql)), oracle.sql(theirs).fetchall(), sql)
