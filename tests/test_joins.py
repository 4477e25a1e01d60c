"""Random joins of every kind agree with DuckDB, on tables whose sizes make the optimizer move them."""

import os
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from tests.oracle import new_duckdb
from tests.server import Server

LONG = bool(os.environ.get("FRESHET_TEST_LONG"))
SIZES = (0, 3, 40, 40, 300, 1500, 1500, 6000)


def random_table(rng, rows):
    def column(values, dtype):
        return pa.array(rng.integers(0, values, rows).astype(dtype), mask=rng.random(rows) < 0.05)

    names = column(6000, np.int32).cast(pa.string())
    keys = {"a": column(6000, np.int64), "b": column(3000, np.int32), "c": column(5, np.int32), "s": names}
    return pa.table({"id": np.arange(rows), **keys})


def link(rng, new, old):
    """A condition between two aliases that a row meets only a few times."""
    x, y = (f"{alias}.{rng.choice(['id', 'id', 'a', 'b'])}" for alias in (new, old))
    return rng.choice(
        [
            *[f"{x} = {y}"] * 6,
            f"{new}.s = {old}.s",
            f"{x} + 1 = {y}",
            f"{x} IS NOT DISTINCT FROM {old}.id AND {old}.id IS NOT NULL",
            f"{x} = {y} AND {new}.c {rng.choice(['=', '<', '<>', 'IS NOT DISTINCT FROM'])} {old}.c",
            f"{x} BETWEEN {y} - 1 AND {y}",
            f"({x} = {y} AND {new}.c = 1 AND {old}.c > 0 OR {x} = {y} AND {new}.c > 2 AND {old}.c < 4)",
        ]
    )


def restriction(rng, alias):
    table = f"t{rng.randrange(len(SIZES))} AS sub"
    return rng.choice(
        [
            f"{alias}.c <> 2",
            f"({alias}.a < 5000 OR {alias}.a IS NULL)",
            f"{rng.choice(['', 'NOT'])} EXISTS (SELECT 1 FROM {table} WHERE {link(rng, 'sub', alias)})",
            f"{alias}.id {rng.choice(['', 'NOT'])} IN (SELECT {rng.choice(['id', 'a', 'b'])} FROM {table})",
            f"{alias}.b {rng.choice(['', 'NOT'])} IN (SELECT b FROM {table} WHERE sub.c = {alias}.c AND sub.id < 30)",
        ]
    )


def random_query(rng):
    def table():
        name = f"t{rng.choice([rng.randrange(len(SIZES)), 5, 6, 7])}"
        grouped = f"(SELECT a, min(id) AS id, max(b) AS b, count(*) AS c, min(s) AS s FROM {name} GROUP BY a)"
        return rng.choice([name, name, name, grouped])

    aliases = [f"x{i}" for i in range(rng.choice([2, 2, 3, 3, 4, 6, 11]))]
    kinds = rng.choice([["INNER"], ["INNER", "LEFT"], ["INNER", "LEFT", "RIGHT", "FULL"]])
    source = f"{table()} x0"
    for i, alias in enumerate(aliases[1:], 1):
        source += f" {rng.choice(kinds)} JOIN {table()} {alias} ON {link(rng, alias, rng.choice(aliases[:i]))}"
    conditions = [restriction(rng, rng.choice(aliases)) for _ in range(rng.randrange(3))]
    if rng.random() < 0.2:
        conditions.append(" = ".join(f"{alias}.c" for alias in rng.sample(aliases, 2)))
    ids = ", ".join(f"{alias}.id" for alias in aliases)
    return f"SELECT {ids} FROM {source} WHERE {' AND '.join(conditions or ['true'])}"


def test_random_joins(server, cursor):
    oracle, values = new_duckdb(), np.random.default_rng(1)
    for number, size in enumerate(SIZES):
        rows = random_table(values, size)
        oracle.from_arrow(rows).create(f"t{number}")
        key = "PRIMARY KEY" if number % 2 else ""
        cursor.execute(f"CREATE TABLE t{number} (id BIGINT {key}, a BIGINT, b INT, c INT, s TEXT)")
        if size:
            cursor.adbc_ingest(f"t{number}", rows, mode="append")
    server.table("CHECKPOINT t6")
    answered = 0
    # DuckDB 1.5.5 never returns from the query of seed 587.
    for seed in range(count := 500 if LONG else 120):
        sql = random_query(random.Random(seed))
        expected = oracle.execute(sql).fetchall()
        assert Counter(server.rows(sql)) == Counter(expected), sql
        answered += bool(expected)
    assert answered > count / 2


@pytest.mark.parametrize("tables", [64, 256])
def test_a_long_chain_in_any_written_order_pairs_nothing_blindly(server, tables):
    server.table("CREATE TABLE link (id INT, next INT)")
    server.table("INSERT INTO link SELECT n, (n + 1) % 10 FROM generate_series(0, 9) AS n")
    rng = random.Random(tables)
    names = [f"link AS x{i}" for i in range(tables)]
    conditions = [f"x{i}.next = x{i + 1}.id" for i in range(tables - 1)] + ["x0.id = 3"]
    rng.shuffle(names)
    rng.shuffle(conditions)
    sql = f"SELECT x{tables - 1}.id FROM {', '.join(names)} WHERE {' AND '.join(conditions)}"
    assert all(" on " in line for (line,) in server.rows(f"EXPLAIN {sql}") if "Join" in line)
    assert server.rows(sql) == [((3 + tables - 1) % 10,)]


def test_a_join_tells_the_scan_which_keys_can_match(server):
    server.table("CREATE TABLE facts AS SELECT n AS id, n % 1000 AS kind FROM generate_series(1, 200000) AS n")
    server.table("CREATE TABLE wanted AS SELECT n * 3 AS id FROM generate_series(1, 300) AS n")
    server.table("CHECKPOINT")
    for facts in ("facts", "(SELECT id, count(*) FROM facts GROUP BY id) AS grouped"):
        lines = server.rows(f"EXPLAIN ANALYZE SELECT * FROM wanted JOIN {facts} USING (id)")
        [scan] = [line for (line,) in lines if "Scan facts" in line]
        assert "rows=300 " in scan
        assert "read=1 " in scan


def test_a_join_far_larger_than_memory(tmp_path):
    rows, memory = (30_000_000, "512MiB") if LONG else (1_500_000, "64MiB")
    server = Server(tmp_path, f"--memory={memory}")
    try:
        side = f"(SELECT n, n * 7919 AS key FROM generate_series(1::BIGINT, {rows}) AS n)"
        sql = f"SELECT count(*), count(b.n), sum(a.n - b.n) FROM {side} a FULL JOIN {side} b ON a.key = b.key + 7919"
        assert server.rows(sql) == [(rows + 1, rows, rows - 1)]
    finally:
        server.stop()
