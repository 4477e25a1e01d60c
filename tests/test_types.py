"""TIME, UUID, JSON, JSONB and arrays: the same answers as PostgreSQL, and the same values in every client."""

import json
import random
import re
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.server import tuples

EXPRESSIONS = (Path(__file__).parent / "sql" / "type_expressions.txt").read_text().splitlines()


def answers(server, postgres, sql):
    """Returns what Freshet and PostgreSQL give: their rows, or that they refuse."""
    try:
        ours = server.rows(sql)
    except pa.ArrowInvalid:
        ours = "error"
    try:
        theirs = postgres.execute(sql).fetchall()
    except psycopg.Error:
        theirs = "error"
    return ours, theirs


def test_expressions_agree_with_postgres(server, postgres):
    wrong = []
    for line in EXPRESSIONS:
        if line and not line.startswith("#"):
            expression = line.removeprefix("fails: ")
            ours, theirs = answers(server, postgres, f"SELECT ({expression})::text")
            if ours != theirs or (ours == "error") != (expression != line):
                wrong.append(f"{line}: {ours} for {theirs}")
    assert not wrong, "\n".join(wrong)


def random_json(rng, depth=3):
    """Returns text with few enough keys and values that two documents often have some in common."""
    space = rng.choice(["", "", " "])
    strings = ['"a"', '"b"', '"ab"', '""', '"\\u0061"', '"é"', '"\\"\\\\"', '"0"', '"\\n]"']
    numbers = ["0", "-0.0", "1", "1.0", "10e-1", "0.05", "5e-2", "-2", "-1.5", "12.5e1", "100", "0.5"]
    kind = rng.randrange(4 if depth else 2)
    if kind == 0:
        return rng.choice(strings)
    if kind == 1:
        return rng.choice(["null", "true", "false", *numbers])
    items = [random_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 2:
        return f"[{space}{','.join(items)}{space}]"
    return "{" + ",".join(f"{space}{rng.choice(strings)}{space}:{space}{item}" for item in items) + "}"


def random_array(rng, values):
    return "{" + ",".join(rng.choice([*values, "NULL"]) for _ in range(rng.choice([0, 1, 2, 2, 3, 20]))) + "}"


COLUMNS = {
    "j JSON": random_json,
    "b JSONB": random_json,
    "i INT[]": lambda rng: random_array(rng, ["-1", "0", "1", "256"]),
    "s TEXT[]": lambda rng: random_array(rng, ["a", "ab", '""', "b", '"\x01"', "0", "-1", "1"]),
    "f FLOAT8[]": lambda rng: random_array(rng, ["0", "-0", "NaN", "-1.5", "Infinity"]),
    "g INTERVAL[]": lambda rng: random_array(rng, ["1 day", "24:00", "-1 mon"]),
    "u UUID": lambda rng: str(uuid.UUID(int=rng.choice([0, 1, 2**127, 2**128 - 1, 2**63, 2**64]))),
    "c TIME": lambda rng: rng.choice(["0:00", "9:30:00.25", "23:59:59.999999"]),
}
ORDERED = "bisfguc"
OF_ONE_ROW = """
    j; b; j::jsonb; j -> 'a'; b -> 'a'; j ->> 'b'; b ->> '"\\'; j -> -1; j ->> 0; j #> s; b #>> s[1:2]; b ? 'a';
    b ?| s; b ?& s; jsonb_pretty(b); jsonb_strip_nulls(b); json_strip_nulls(j, true)::jsonb; json_typeof(j);
    to_jsonb(t); row_to_json(t); array_sort(s); array_sort(i, true, false); array_position(f, 0);
    array_positions(g, '1 day'); array_remove(f, 'NaN'); array_replace(s, NULL, 'x'); i[2]; s[2:3]; 1 = ANY (i);
    0 <= ALL (i); 'a' <> ALL (s); i::text[]; array_to_string(s, '-', '*'); i::text::int[]; k = ANY ('{1,5,NULL}');
    c::interval"""
OF_TWO_ROWS = """
    t.b @> o.b; t.b <@ o.b; t.b || o.b; t.b < o.b; t.i || o.i; t.i @> o.i; t.s && o.s; t.f <@ o.f; t.g = o.g;
    t.i[1] = ANY (o.i); jsonb_set(jsonb_build_object('a', t.b), '{a,0}', o.b); jsonb_build_array(t.b) #- '{0,-1}';
    jsonb_insert(jsonb_build_array(t.b), '{0,-2}', o.b, t.k % 2 = 0); (t.b || '[]') - o.s"""


def test_stored_values_agree_with_postgres(server, postgres):
    rng = random.Random(1)

    def both(sql):
        server.table(sql)
        postgres.execute(sql)

    def check(sql):
        ours, theirs = answers(server, postgres, sql)
        assert ours == theirs != "error", sql

    def cell(make):
        return "NULL" if rng.random() < 0.05 else f"'{make(rng)}'"

    both(f"CREATE TABLE t (k INT PRIMARY KEY, {', '.join(COLUMNS)})")
    for first in (0, 150):
        server.table("CHECKPOINT")
        rows = [f"({k}, {', '.join(map(cell, COLUMNS.values()))})" for k in range(first, first + 150)]
        both(f"INSERT INTO t VALUES {', '.join(rows)}")
    for expression in OF_ONE_ROW.split(";"):
        check(f"SELECT ({expression})::text FROM t ORDER BY k")
    for expression in OF_TWO_ROWS.split(";"):
        check(f"SELECT ({expression})::text FROM t, t AS o WHERE o.k < 12 ORDER BY t.k, o.k")
    for c in ORDERED:
        check(f"SELECT k FROM t ORDER BY {c} DESC, k")
        check(f"SELECT k FROM t ORDER BY {c}, k LIMIT 40")
        check(f"SELECT min(k), count(*) FROM t GROUP BY {c} ORDER BY 1")
        check(f"SELECT count(*), count(DISTINCT t.{c}) FROM t JOIN t AS o USING ({c})")
        check(f"SELECT rank() OVER (ORDER BY {c}), count(*) OVER (PARTITION BY {c}) FROM t ORDER BY k")
        for (value,) in postgres.execute(f"SELECT {c}::text FROM t WHERE k % 70 = 0 AND {c} IS NOT NULL").fetchall():
            check(f"SELECT k FROM t WHERE {c} = '{value}' ORDER BY k")
            check(f"SELECT count(*) FROM t WHERE {c} < '{value}'")
    check("SELECT min(i)::text, max(s)::text, min(c)::text, max(f) = '{NULL}' FROM t")


KEY = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")
NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)
LISTS = {
    "flags": pa.array([[True, None], [], None]),
    "small": pa.array([[-1], None, [None]], pa.list_(pa.int16())),
    "large": pa.array([[], [1.5, -2.0], [0.0]], pa.large_list(pa.float64())),
    "fixed": pa.array([[1, 2], [3, 4], [5, None]], pa.list_(pa.int64(), 2)),
    "names": pa.array([["", "é\0\1", None], None, ["a"]]),
    "prices": pa.array([[Decimal("1.50")], [Decimal("-0.01"), None], []], pa.list_(pa.decimal128(9, 2))),
    "days": pa.array([None, [date(1969, 12, 31)], []]),
    "moments": pa.array([[NOON], [], [None, NOON]]),
}
ROWS = pa.table(
    {
        "k": [1, 2, 3],
        "id": pa.array([KEY.bytes, bytes(16), None], pa.uuid()),
        "doc": pa.array(['{"a": [1, "é"]}', None, "null"], pa.json_()),
        "clock": pa.array([None, time(0, 0), time(23, 59, 59, 999999)]),
        **LISTS,
    }
)


def test_arrow_values_survive_storage_and_the_lake(server, cursor, read_with_pyiceberg, spark_catalog):
    cursor.adbc_ingest("t", ROWS)
    for sql in ("SELECT 1", "CHECKPOINT"):
        assert tuples(server.table("SELECT * FROM t ORDER BY k")) == tuples(ROWS)
        server.table(sql)
        server.kill()
        server.start()
        read = server.table("SELECT * FROM t ORDER BY k")
        read.validate(full=True)
        assert tuples(read) == tuples(ROWS)
    assert read.schema.types[1:4] == ROWS.schema.types[1:4]
    assert server.table("SELECT * FROM t LIMIT 0").schema.types == read.schema.types

    spark = spark_catalog(server)
    for lake in (read_with_pyiceberg(server, "t"), spark.table("freshet.public.t").toArrow()):
        rows = lake.sort_by("k")
        assert tuples(rows.select(["doc", *LISTS])) == tuples(ROWS.select(["doc", *LISTS]))
        assert [value and str(value) for value in rows["id"].to_pylist()] == [str(KEY), str(uuid.UUID(int=0)), None]
        assert rows["clock"].to_pylist() == [None, "00:00:00", "23:59:59.999999"]
    assert spark.sql(f"SELECT k FROM freshet.public.t WHERE id = '{KEY}'").head().k == 1


def test_parameters(server, cursor):
    cursor.execute("CREATE TABLE t (id UUID PRIMARY KEY, doc JSONB, tags TEXT[], n INT[], clock TIME)")
    cursor.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?)", (str(KEY), '{"b":1,"a":2}', ["x", None], [1, 2], time(9, 5)))
    cursor.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?)", (bytes(16), "[]", [], "{3}", "10:00"))
    for condition, value in {
        "id = ?": str(KEY),
        "id = ANY (?)": [str(KEY)],
        "doc @> ?": '{"a": 2}',
        "doc ? ?": "a",
        "tags && ?": ["x", "y"],
        "n[1] = ANY (?)": [1, 7],
        "? = ANY (n)": 2,
        "clock < ?": time(9, 6),
    }.items():
        cursor.execute(f"SELECT * FROM t WHERE {condition}", (value,))
        assert cursor.fetchall() == [(KEY, '{"a": 2, "b": 1}', ["x", None], [1, 2], time(9, 5))], condition
    in_ticket = "SELECT count(*) FROM t WHERE doc @> ? AND n = ? AND id = ANY (?)"
    assert server.rows(in_ticket, {"a": 2}, [1, 2], [str(KEY), None]) == [(1,)]


def test_any_of_a_parameter_skips_blocks(server):
    server.table("CREATE STREAM t (ts TIMESTAMP, sid INT) WITH (series = 'sid')")
    server.table("INSERT INTO t SELECT '2024-01-01', n % 10 FROM generate_series(1, 100000) AS n; CHECKPOINT")
    for condition, count in {"sid = ANY (?)": 10000, "NOT sid = ANY (?)": 0, "(sid = ANY (?)) IS NULL": 90000}.items():
        assert server.rows(f"SELECT count(*) FROM t WHERE {condition}", [3, None]) == [(count,)], condition

    def blocks(condition, *params):
        plan = server.rows(f"EXPLAIN ANALYZE SELECT * FROM t WHERE {condition}", *params)
        return re.findall(r"blocks: read\D*\d+", str(plan))[0]

    assert blocks("sid = ANY (?)", [3, 4]) == blocks("sid IN (3, 4)") != blocks("true")


def test_what_is_not_built_says_so(server):
    for expression in [
        "'{{1},{2}}'::int[]",
        "'[0:1]={1,2}'::int[]",
        "ARRAY[[1]]",
        "NULL::int[][]",
        "jsonb_path_exists('1', '$')",
        "JSON_VALUE('1', '$')",
        "JSON_ARRAYAGG(1)",
        "'a' LIKE ANY (string_to_array(random()::text, '.'))",
        "'10:00+02'::timetz",
    ]:
        with pytest.raises(pa.ArrowException, match="not supported"):
            server.table(f"SELECT {expression}")
    with pytest.raises(pa.ArrowException, match=r"operator does not exist: jsonb @\?"):
        server.table("SELECT '1'::jsonb @? '$'")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pa.array(["1", "{oops"], pa.json_()), "row 2: invalid input syntax for type json"),
        (pa.array([[1]], pa.list_(pa.decimal256(50, 0))), "Arrow type list"),
        (pa.array([1], pa.time64("ns")), "does not fit time exactly"),
    ],
)
def test_bad_arrow_values_are_refused(cursor, column, message):
    with pytest.raises(Exception, match=message):
        cursor.adbc_ingest("t", pa.table({"v": column}))


def test_import_and_print(server, tmp_path):
    pq.write_table(ROWS.select(["k", "id", "doc", "clock", "small"]), tmp_path / "rows.parquet")
    (tmp_path / "more.csv").write_text(f'k,id,doc,clock,small\n4,{KEY},"[1, 2]",9:05,"{{7,NULL}}"\n')
    for name in ("rows.parquet", "more.csv"):
        done = server.command("import", "t", tmp_path / name)
        assert done.returncode == 0, done.stderr
    printed = server.command("sql", "--format", "json", "-c", "SELECT * FROM t WHERE k IN (1, 4) ORDER BY k").stdout
    assert [json.loads(line) for line in printed.splitlines()] == [
        {"k": 1, "id": str(KEY), "doc": {"a": [1, "é"]}, "clock": None, "small": [-1]},
        {"k": 4, "id": str(KEY), "doc": [1, 2], "clock": "09:05:00", "small": [7, None]},
    ]
