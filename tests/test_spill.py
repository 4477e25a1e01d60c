"""Sorts and windows over several times the memory budget equal DuckDB's, and the process stays near that budget."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from tests.oracle import new_duckdb
from tests.server import Server, ticket

MIB = 1 << 20
LONG = os.environ.get("FRESHET_TEST_LONG")
ROWS, BUDGET = (30_000_000, 512 * MIB) if LONG else (1_000_000, 32 * MIB)
# An odd multiplier scatters numbers without making two of them equal.
SCATTER = np.int64(0x1E3779B97F4A7C15)


@pytest.fixture(scope="module")
def facts():
    numbers = np.arange(ROWS)
    return pa.table(
        {
            "id": numbers * SCATTER,
            "sensor": numbers % (ROWS // 30),
            "name": pa.array(numbers * 7919 % ROWS).cast(pa.string()),
            "n": (numbers * 31 % 101).astype(np.int32),
        }
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory, facts):
    running = Server(tmp_path_factory.mktemp("spill"), f"--memory={BUDGET}")
    with running.connect() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("facts", facts.to_reader(max_chunksize=20_000))
    yield running
    running.stop()


def test_sort_returns_every_row_in_order(server, facts):
    assert server.table("SELECT * FROM facts ORDER BY id").equals(facts.sort_by("id"))
    plan = server.rows("EXPLAIN ANALYZE SELECT name FROM facts ORDER BY n, id")
    assert any(line.startswith("Spilled to disk") for (line,) in plan)
    assert not list((server.data / "spill").iterdir())


CALLS = [
    "rank() OVER (PARTITION BY sensor ORDER BY name)",
    "row_number() OVER (PARTITION BY id)",
    "sum(n) OVER (ORDER BY n)",
    "count(*) OVER () - ntile(7) OVER (ORDER BY id)",
    "sum(n) OVER (ORDER BY sensor RANGE BETWEEN 5000 PRECEDING AND 3 FOLLOWING)",
    "lag(n, 400000, 0) OVER (ORDER BY id)",
]


@pytest.mark.parametrize("call", CALLS[:1] if LONG else CALLS)
def test_window_equals_duckdb(server, facts, call):
    sql = f"SELECT count(*), sum(w % 1000003 * (id % 1009)) FROM (SELECT id, {call} AS w FROM facts) AS windowed"
    assert server.rows(sql) == new_duckdb().register("facts", facts).execute(sql).fetchall()


def test_abandoned_sort_gives_its_file_back(server):
    def spill_files():
        return [link for link in Path(f"/proc/{server.process.pid}/fd").iterdir() if "/spill/" in str(link.resolve())]

    reader = server.client.do_get(ticket("SELECT * FROM facts ORDER BY name"))
    reader.read_chunk()
    assert spill_files()
    reader.cancel()
    while spill_files():
        server.rows("SELECT 1")


def test_process_stays_near_the_budget(server):
    server.require_within_budget(BUDGET)
