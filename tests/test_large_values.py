"""Long values and wide tables stay whole, and within the memory budget, through every tier."""

import hashlib
import os

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import flight

from tests.lake_readers import duckdb_on
from tests.server import Server, ticket

MIB = 1 << 20
BUDGET = 256 * MIB
TOTAL = (512 if os.environ.get("FRESHET_TEST_LONG") else 160) * MIB
SERIES = 50
START = 1_700_000_000_000_000
# The length of each row's value.
LENGTHS = {
    "4KiB": lambda n: 4096,
    "200KB": lambda n: 200_000,
    "8MiB": lambda n: 8 * MIB,
    "skewed": lambda n: 5 * MIB if n % 20_000 == 77 else 20,
}
NOISE = np.random.default_rng(1).integers(33, 127, 9 * MIB, dtype=np.uint8).tobytes().decode()


def body(n, length):
    start = n * 7919 % MIB
    return NOISE[start : start + length]


def keys(lo, hi):
    n = np.arange(lo, hi)
    return {"ts": pa.array(START + n * 1000, pa.timestamp("us")), "sid": (n % SERIES).astype(np.int32), "n": n}


def texts(length):
    lo = sent = 0
    while sent < TOTAL:
        values: list[str] = []
        due = sent + 2 * MIB
        while sent < due:
            n = lo + len(values)
            values.append(body(n, length(n)))
            sent += len(values[-1]) + 24
        yield pa.record_batch(keys(lo, lo + len(values)) | {"body": values})
        lo += len(values)


def batches_of(server, sql):
    return (chunk.data for chunk in server.client.do_get(ticket(sql)))


def within_budget(server, step, margin=0):
    assert server.peak_memory() < 1.25 * BUDGET + margin, f"{server.peak_memory() // MIB} MiB in {step}"


def through_every_tier(server, rows, check):
    """Half of the rows come as commits and half as one load, and all are then moved to the lake."""
    batches = list(rows)
    count, half = sum(len(batch) for batch in batches), len(batches) // 2
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("t", pa.RecordBatchReader.from_batches(batches[0].schema, batches[:half]), mode="append")
    server.commit_in_turn(("t", batch) for batch in batches[half:])
    within_budget(server, "ingest")
    server.kill()
    server.start()
    for step in ("SELECT 1", "CHECKPOINT", "VACUUM", "ALTER TABLE t SET (hot = '0'); CHECKPOINT"):
        server.table(step)
        within_budget(server, step)
        seen = [check(batch) for batch in batches_of(server, "SELECT * FROM t")]
        assert np.array_equal(np.sort(np.concatenate(seen)), np.arange(count))
        within_budget(server, f"SELECT after {step}")
    assert server.rows("SELECT evicted_rows FROM system.tables WHERE table_name = 't'") == [(count,)]
    return count


@pytest.fixture
def small(tmp_path):
    running = Server(tmp_path / "data", f"--memory={BUDGET}")
    yield running
    running.stop()


@pytest.mark.parametrize("kind", LENGTHS)
def test_long_values(small, kind):
    length = LENGTHS[kind]

    def check(batch):
        numbers = batch["n"].to_pylist()
        assert len(batch) == 1 or batch.nbytes < 2 * MIB + length(77)
        assert batch["body"].to_pylist() == [body(n, length(n)) for n in numbers]
        return numbers

    small.table("CREATE STREAM t (ts TIMESTAMP, sid INT, n BIGINT, body TEXT) WITH (series = 'sid')")
    count = through_every_tier(small, texts(length), check)
    digest = hashlib.md5(body(count - 1, length(count - 1)).encode()).hexdigest()
    in_lake = duckdb_on(small.http_url).sql(f"SELECT md5(body) FROM freshet.public.t WHERE n = {count - 1}")
    assert in_lake.fetchall() == [(digest,)]


def test_500_columns(small):
    def column(n, i):
        return (n * (2 * i + 1) * 2654435761 % 2**32).astype(np.float64)

    def rows():
        for lo in range(0, TOTAL // 4000, 1000):
            yield pa.record_batch(
                keys(lo, lo + 1000) | {f"c{i}": column(np.arange(lo, lo + 1000), i) for i in range(500)}
            )

    def check(batch):
        numbers = batch["n"].to_numpy()
        assert all(np.array_equal(batch[f"c{i}"], column(numbers, i)) for i in range(0, 500, 71))
        return numbers

    columns = ", ".join(f"c{i} DOUBLE" for i in range(500))
    small.table(f"CREATE STREAM t (ts TIMESTAMP, sid INT, n BIGINT, {columns}) WITH (series = 'sid')")
    through_every_tier(small, rows(), check)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT body FROM generate_series(1, 2000) AS g(i) JOIN t ON n = i % 5",
        "SELECT reverse(body || i) FROM generate_series(1, 2000) AS g(i) JOIN t ON n = i % 5",
        "SELECT repeat('x', 200000) FROM generate_series(1, 2000)",
        "SELECT body FROM generate_series(1, 400) AS g(i), t ORDER BY i % 7, n",
    ],
)
def test_a_result_may_repeat_long_values(small, sql):
    small.table("CREATE TABLE t AS SELECT n, repeat(n::text, 200000) AS body FROM generate_series(0, 4) AS g(n)")
    assert sum(len(batch) for batch in batches_of(small, sql)) == 2000
    # A sort fills the budget by itself, and the program's code comes on top.
    within_budget(small, sql, margin=64 * MIB if "ORDER" in sql else 0)


def test_a_row_over_the_limit_is_refused(small):
    small.table("CREATE TABLE t (n INT PRIMARY KEY, a TEXT, b TEXT)")
    small.table(f"INSERT INTO t VALUES (1, repeat('x', {8 * MIB}), NULL), (2, 'a', repeat('y', {7 * MIB}))")
    for sql, place in {
        f"INSERT INTO t VALUES (3, '', ''), (4, 'a', repeat('y', {8 * MIB}))": 'row 2, column "b"',
        "UPDATE t SET b = 'more' WHERE n = 1": 'row 1, column "a"',
    }.items():
        with pytest.raises((pa.ArrowException, flight.FlightError), match=f"{place}: .* the limit is 8.0 MiB"):
            small.table(sql)
    assert small.rows("SELECT n, length(a), length(b) FROM t ORDER BY n") == [(1, 8 * MIB, None), (2, 1, 7 * MIB)]
