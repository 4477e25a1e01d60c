"""Random nests of joins, groups, windows and limits give DuckDB's rows, in memory and after sealing.

Every generated relation has the integer columns a, b and c, so any can be the input of any other.
Where an order matters it is total, up to rows that are equal.
"""

import os
import random
from collections import Counter

from tests.oracle import new_duckdb

TABLES = {
    "events": "CREATE STREAM events (ts TIMESTAMP, a INT, b INT, c INT) WITH (series = 'a')",
    "quotes": "CREATE STREAM quotes (ts TIMESTAMP, a INT, b BIGINT, c SMALLINT) WITH (series = 'a')",
    "state": "CREATE TABLE state (ts TIMESTAMP, a INT PRIMARY KEY, b INT, c INT)",
}


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def small(self):
        return self.random.randint(0, 5)

    def rows(self, table):
        def value():
            return "NULL" if self.random.random() < 0.15 else self.small()

        count = 7 if table == "state" else 30
        # Times are unique within a table, since DuckDB settles ties in no given order.
        minutes = self.random.sample(range(60), count)
        return ", ".join(
            f"('2024-01-01 00:{minute:02}:00', {i if table == 'state' else value()}, {value()}, {value()})"
            for i, minute in enumerate(minutes)
        )

    def value(self, columns):
        x, y, n = self.pick(columns), self.pick(columns), self.small()
        case = f"CASE WHEN {x} < {n} THEN {y} END"
        return self.pick([x, x, x, x, f"{x} + {y}", f"{x} % 3", f"coalesce({x}, {n})", f"{n} + 1", case])

    def condition(self, columns):
        x, n = self.value(columns), self.small()
        if self.random.random() < 0.35:
            return f"({self.condition(columns)} {self.pick(['AND', 'AND', 'OR'])} {self.condition(columns)})"
        operator = self.pick(["=", "<>", "<", "<=", ">", ">="])
        return self.pick(
            [
                f"{x} {operator} {n}",
                f"{n} {operator} {x}",
                f"{x} {operator} {self.value(columns)}",
                f"{x} IS {self.pick(['', 'NOT'])} NULL",
                f"{x} {self.pick(['', 'NOT'])} IN ({n}, {self.pick([1, 2, 'NULL'])})",
                f"{x} BETWEEN {n - 2} AND {n}",
                f"{x} IS DISTINCT FROM {n}",
            ]
        )

    def maybe(self, keyword, columns):
        return f" {keyword} {self.condition(columns)}" if self.random.random() < 0.6 else ""

    def order(self):
        columns = self.random.sample("abc", 3)
        return ", ".join(f"{x} {self.pick(['ASC', 'DESC'])} NULLS {self.pick(['FIRST', 'LAST'])}" for x in columns)

    def select(self, source, columns):
        values = ", ".join(f"{self.value(columns)} AS {name}" for name in "abc")
        return f"SELECT {values} FROM {source}{self.maybe('WHERE', columns)}"

    def stored(self, _depth):
        """Reads tables in the ways that can use their stored order."""
        table, other = self.pick(list(TABLES)), self.pick(list(TABLES))
        where, direction = self.maybe("WHERE", "abc"), self.pick(["ASC", "DESC"])
        window = self.pick(["lag(c)", "lead(c, 2, 9)", "row_number()", "rank()", "sum(c)", "first_value(c)"])
        keys = self.pick(["l.a = r.a AND", "l.a = r.a AND", "l.b = r.a AND", "l.a = r.c AND", ""])
        asof = f"ASOF {self.pick(['', 'LEFT'])} JOIN {other} r ON {keys} l.ts {self.pick(['>=', '>', '<=', '<'])} r.ts"
        return self.pick(
            [
                f"SELECT a, b, c FROM {table}{where}",
                f"SELECT a, b, c FROM {table}",
                f"SELECT DISTINCT ON (a) a, b, c FROM {table}{where} ORDER BY a, ts {direction}",
                f"SELECT a, b, {window} OVER (PARTITION BY a ORDER BY ts {direction}) AS c FROM {table}{where}",
                self.select(f"{table} l {asof}", ["l.a", "l.b", "r.a", "r.c"]),
            ]
        )

    def join(self, depth):
        names = "lrs"[: self.pick([2, 2, 3])]
        source, columns = f"({self.query(depth)}) l", ["l.a", "l.b", "l.c"]
        for name in names[1:]:
            added = [f"{name}.{x}" for x in "abc"]
            key = f"{self.value(columns)} = {self.pick(added)}"
            columns += added
            kind = self.pick(["INNER", "INNER", "LEFT", "RIGHT"])
            source += f" {kind} JOIN ({self.query(depth - 1)}) {name} ON {key}{self.maybe('AND', columns)}"
        return self.select(source, columns)

    def group(self, depth):
        def measure():
            name = self.pick(["count", "sum", "min", "max"])
            call = f"{name}({self.pick(['', '', 'DISTINCT '])}{self.value('abc')})"
            return self.pick([call, call, "count(*)", f"{call} FILTER (WHERE {self.condition('abc')})"])

        source = f"({self.query(depth)}) t{self.maybe('WHERE', 'abc')}"
        key = self.pick(["t.a", "t.b", "t.c % 2", None])
        grouping = f" GROUP BY {key}" if key else ""
        having = self.maybe("HAVING", ["count(*)", "max(t.b)"])
        return f"SELECT {key or 1} AS a, {measure()} AS b, {measure()} AS c FROM {source}{grouping}{having}"

    def window(self, depth):
        function, frame = self.pick(
            [
                ("row_number()", ""),
                ("dense_rank()", ""),
                ("lag(b)", ""),
                ("count(c)", ""),
                ("sum(c)", "ROWS 2 PRECEDING"),
                ("max(c)", "ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING"),
                ("last_value(c)", "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"),
            ]
        )
        over = f"{self.pick(['', 'PARTITION BY a', 'PARTITION BY a, b % 2'])} ORDER BY {self.order()} {frame}"
        return f"SELECT a, b, {function} OVER ({over}) AS c FROM ({self.query(depth)}) t"

    def simple(self, depth):
        source = f"({self.query(depth)}) t"
        return self.pick(
            [
                self.select(source, "abc"),
                f"SELECT * FROM {source} WHERE {self.condition('abc')}",
                f"SELECT DISTINCT a, b % 2 AS b, a AS c FROM {source}",
                f"SELECT DISTINCT ON (b) * FROM {source} ORDER BY b, {self.order()}",
                f"SELECT * FROM {source} ORDER BY {self.order()} LIMIT {self.small() * 4} OFFSET {self.small()}",
                f"WITH w AS (SELECT * FROM {source}) SELECT a, x.b, y.c FROM w x LEFT JOIN w y USING (a)",
            ]
        )

    def query(self, depth):
        shapes = [self.join, self.group, self.window, self.simple, self.simple] if depth > 0 else [self.stored]
        return self.pick(shapes)(depth - 1)


def test_random_queries_match_duckdb(server):
    generator = Generator(seed=1)
    oracle = new_duckdb()
    # The oracle should be the plain reading of a query, so its own rewrites are off.
    oracle.execute("PRAGMA disable_optimizer")
    for table, definition in TABLES.items():
        server.rows(definition)
        oracle.execute(definition.replace("STREAM", "TABLE").partition(" WITH ")[0])
        insert = f"INSERT INTO {table} VALUES {generator.rows(table)}"
        server.rows(insert)
        oracle.execute(insert)
    server.rows("CREATE INDEX ON events (b, c)")

    count, answered = 5000 if os.environ.get("FRESHET_TEST_LONG") else 400, 0
    for i in range(count):
        if i == count // 2:
            server.rows("CHECKPOINT")
        sql = generator.query(generator.pick([0, 1, 2, 2, 3]))
        expected = Counter(oracle.execute(sql).fetchall())
        assert Counter(server.rows(sql)) == expected, sql
        answered += bool(expected)
    assert answered > count / 3
