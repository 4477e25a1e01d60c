"""DataFusion's plans give the rows that DataFusion itself does, and those of TPC-H give DuckDB's."""

import os

import pytest
from adbc_driver_manager import Error
from datafusion import SessionConfig, SessionContext
from datafusion.substrait import Producer, Serde

from tests import tpch
from tests.rows import same_rows
from tests.server import Server, tuples

QUERIES = [
    "SELECT * FROM t ORDER BY s DESC NULLS LAST, b LIMIT 5 OFFSET 2",
    "SELECT count(*), sum(a), sum(b) / 7, avg(x), median(x), stddev(x), var(x), min(day) FROM t",
    "SELECT a, count(DISTINCT s), sum(d) FILTER (WHERE b > 0) FROM t GROUP BY a HAVING max(b) > 15",
    "SELECT a, s, grouping(a), grouping(s, a), sum(b) FROM t GROUP BY ROLLUP (a, s)",
    "SELECT p, q, count(*) FROM (SELECT a AS p, a AS q FROM u) GROUP BY CUBE (p, q)",
    "SELECT a % 2, count(*) FROM t GROUP BY CUBE (a % 2, s)",
    "SELECT string_agg(s, ',' ORDER BY b DESC), array_agg(a ORDER BY b) FROM t",
    "SELECT first_value(a ORDER BY b DESC), last_value(s ORDER BY b DESC) FROM t",
    "SELECT DISTINCT ON (a) a, b FROM t ORDER BY a, b DESC",
    "SELECT b FROM t WHERE s LIKE 'a%' OR s NOT ILIKE 'b%' AND a BETWEEN 1 AND 3 OR s LIKE '%\\%'",
    "SELECT b FROM t WHERE a NOT IN (1, 2, 4, 5, 6) AND ts > '2024-01-31' AND day < DATE '2024-04-01'",
    "SELECT extract(year FROM day), extract(second FROM ts), date_trunc('day', ts), ts + INTERVAL '1 month' FROM t",
    "SELECT substring(s FROM 2 FOR 2), s || 'x', concat(s, 'x'), trim(s), upper(s), length(s) FROM t",
    "SELECT CASE a WHEN 1 THEN 'one' END, CASE WHEN b < 0 THEN d ELSE 0 END, coalesce(a, -1), greatest(a, 2) FROM t",
    "SELECT -a, b / 4, b % 4, b & 6, a << 2, log(x), log(2, x), sqrt(x), d * d, CAST(a AS TINYINT), NULL FROM t",
    "SELECT a IS DISTINCT FROM 1, (a > 1) IS NOT TRUE, s IS NULL FROM t",
    "SELECT b, sum(a) OVER (PARTITION BY s ORDER BY ts ROWS 1 PRECEDING), sum(a) OVER () FROM t",
    "SELECT rank() OVER (ORDER BY a), lag(a, 2) OVER (ORDER BY b), sum(a) OVER (ORDER BY b RANGE 4 PRECEDING) FROM t",
    "SELECT b FROM (SELECT b, row_number() OVER (PARTITION BY a ORDER BY ts DESC) AS place FROM t) WHERE place = 1",
    "SELECT b, n FROM t FULL JOIN u ON t.a = u.a AND b < n - 5",
    "SELECT b, n FROM t RIGHT JOIN u ON t.a = u.a",
    "SELECT count(*) FROM t, u",
    "SELECT b FROM t WHERE a IN (SELECT a FROM u) AND x > (SELECT avg(x) FROM t v WHERE v.s = t.s)",
    "SELECT b FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE u.a = t.a) OR b = -7",
    "SELECT b, (SELECT max(n) FROM u) FROM t",
    "SELECT a FROM t INTERSECT SELECT a FROM u UNION SELECT 77 EXCEPT SELECT 1",
    "SELECT * FROM (VALUES (1, 'a'), (2, NULL))",
    "SELECT 1 WHERE false",
]


def context_of(tables):
    context = SessionContext(SessionConfig().with_target_partitions(1))
    for name, table in tables.items():
        context.from_arrow(table, name)
    return context


def plan_of(context, sql):
    return Serde.serialize_to_plan(sql, context).encode()


@pytest.mark.parametrize("sql", QUERIES)
def test_query(run, tables, sql):
    context = context_of(tables)
    ours, theirs = run(plan_of(context, sql)), tuples(context.sql(sql).to_arrow_table())
    assert same_rows(ours, theirs, ordered="LIMIT" in sql), (ours, theirs)


def test_unoptimized_plan(run, tables):
    context = context_of(tables)
    sql = "SELECT b, a IN (SELECT a FROM u) FROM t WHERE a NOT IN (SELECT a FROM u WHERE n < 40) AND x < 3 ORDER BY b"
    plan = Producer.to_substrait_plan(context.sql(sql).logical_plan(), context).encode()
    assert run(plan) == [(-10, None), (-1, None), (2, None)]


def test_what_is_not_built_is_refused_by_name(run, tables):
    with pytest.raises(Error, match="cast that gives NULL when it fails"):
        run(plan_of(context_of(tables), "SELECT try_cast(s AS INT) FROM t"))


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    oracle = tpch.generate(0.5 if os.environ.get("FRESHET_TEST_LONG") else 0.02)
    context = context_of({name: oracle.table(name).limit(1).to_arrow_table() for name in tpch.TABLES})
    server = Server(tmp_path_factory.mktemp("tpch"))
    try:
        tpch.load(oracle, server)
        with server.connect() as connection, connection.cursor() as cursor:
            yield oracle, context, cursor
    finally:
        server.stop()


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(benchmark, number):
    oracle, context, cursor = benchmark
    sql = tpch.queries(oracle)[number]
    cursor.execute(plan_of(context, sql))
    ours, theirs = tuples(cursor.fetch_arrow_table()), oracle.execute(sql).fetchall()
    assert theirs
    assert same_rows(ours, theirs, ordered=True), (ours, theirs)
