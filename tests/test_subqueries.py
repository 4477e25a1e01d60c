"""Random nests of correlated subqueries, LATERAL and set operations give PostgreSQL's rows.

Every generated relation has the integer columns a, b and c, and may read those of all around it.
"""

import itertools
import os
import re
from collections import Counter

from tests.test_random_queries import TABLES, Generator


class Subqueries(Generator):
    def __init__(self, seed):
        super().__init__(seed)
        self.aliases = itertools.count()

    def new_alias(self):
        alias = f"r{next(self.aliases)}"
        return alias, [f"{alias}.{name}" for name in "abc"]

    def item(self, outer, depth):
        alias, columns = self.new_alias()
        if depth > 0 and self.random.random() < 0.35:
            return f"({self.rows_query(outer, depth - 1)}) AS {alias}", columns
        return f"{self.pick(list(TABLES))} AS {alias}", columns

    def source(self, outer, depth):
        """Returns FROM and WHERE, and the columns of FROM."""
        sql, columns = self.item(outer, depth)
        if depth > 0 and self.random.random() < 0.3:
            kind = self.pick(["INNER", "LEFT", "RIGHT", "FULL", "INNER LATERAL", "LEFT LATERAL", "LEFT SERIES"]).split()
            alias, added = self.new_alias()
            if "LATERAL" in kind:
                right = f"LATERAL ({self.rows_query(columns + outer, depth - 1)}) AS {alias}"
            elif "SERIES" in kind:
                bounds = f"generate_series(3, {self.pick(columns + outer)}), generate_series(1, 1)"
                right = f"ROWS FROM ({bounds}) WITH ORDINALITY AS {alias} (a, b, c)"
            else:
                right, added = self.item(outer, depth - 1)
            on = f"{self.pick(columns)} = {self.pick(added)}"
            if kind != ["FULL"] and self.random.random() < 0.4:
                on += f" AND {self.test(columns + added, outer, depth - 1)}"
            sql += f" {kind[0]} JOIN {right} ON {'true' if len(kind) > 1 and self.random.random() < 0.6 else on}"
            columns += added
        tests = [self.test(columns, outer, depth) for _ in range(self.pick([0, 1, 1, 1, 2]))]
        return f"FROM {sql} WHERE {' AND '.join(tests) or 'true'}", columns

    def test(self, columns, outer, depth):
        seen = columns + outer
        if depth <= 0 or self.random.random() < 0.4:
            if outer and self.random.random() < 0.7:
                operator = self.pick(["=", "=", "=", "=", "<", "<>", "IS NOT DISTINCT FROM"])
                return f"({self.pick(columns)} {operator} {self.pick(outer)})"
            return f"({self.condition(seen)})"
        negation, operator = self.pick(["", "NOT"]), self.pick(["=", "<>", "<", ">="])
        match self.pick(["exists", "in", "row", "quantified", "scalar", "or"]):
            case "exists":
                return f"({negation} EXISTS ({self.rows_query(seen, depth - 1)}))"
            case "in":
                return f"({self.value(seen)} {negation} IN ({self.column_query(seen, depth - 1)}))"
            case "row":
                row = ", ".join(self.value(seen) for _ in "abc")
                return f"(({row}) {negation} IN ({self.rows_query(seen, depth - 1)}))"
            case "quantified":
                quantifier = self.pick(["ANY", "ALL"])
                return f"({self.value(seen)} {operator} {quantifier} ({self.column_query(seen, depth - 1)}))"
            case "scalar":
                return f"({self.value(seen)} {operator} {self.scalar(seen, depth - 1)})"
        return f"({self.test(columns, outer, depth)} OR {self.test(columns, outer, 0)})"

    def cell(self, columns, outer, depth):
        if depth <= 0 or self.random.random() < 0.75:
            return self.value(columns + outer if self.random.random() < 0.2 else columns)
        scalar, test = self.scalar(columns + outer, depth - 1), self.test(columns, outer, depth)
        return self.pick([scalar, f"{test}::int", f"CASE WHEN {self.condition(columns)} THEN {scalar} END"])

    def measure(self, columns):
        return self.pick(["count(*)", *(f"{name}({self.pick(columns)})" for name in ("count", "min", "max"))])

    def scalar(self, outer, depth):
        source, columns = self.source(outer, depth)
        if self.random.random() < 0.6:
            having = self.pick(["", "", "", " HAVING count(*) < 4"])
            return f"(SELECT {self.measure(columns)}{self.pick(['', '', f' + {self.pick(outer)}'])} {source}{having})"
        return (
            f"(SELECT {self.cell(columns, outer, depth)} {source} ORDER BY 1 LIMIT 1{self.pick(['', '', ' OFFSET 1'])})"
        )

    def column_query(self, outer, depth):
        source, columns = self.source(outer, depth)
        return f"SELECT {self.cell(columns, outer, depth)} {source}"

    def rows_query(self, outer, depth):
        shape = self.pick(["plain", "plain", "plain", "distinct", "limit", "group", "total", "window", "set", "with"])
        if shape == "set" and depth > 0:
            operation = f"{self.pick(['UNION', 'INTERSECT', 'EXCEPT'])} {self.pick(['', 'ALL'])}"
            return f"({self.rows_query(outer, depth - 1)}) {operation} ({self.rows_query(outer, depth - 1)})"
        if shape == "with" and depth > 0:
            name, _ = self.new_alias()
            inner = f"SELECT {self.pick(['min', 'max'])}(b) FROM {name}"
            return f"WITH {name} AS ({self.rows_query(outer, depth - 1)}) SELECT * FROM {name} WHERE a <> ({inner})"
        source, columns = self.source(outer, depth)
        cells, key = [self.cell(columns, outer, depth) for _ in "abc"], self.pick(columns)
        if shape == "group":
            cells, source = [key, self.measure(columns), self.measure(columns)], f"{source} GROUP BY {key}"
        elif shape == "total":
            cells = [self.measure(columns) for _ in "abc"]
        elif shape == "window":
            cells[2] = f"rank() OVER (PARTITION BY {key} ORDER BY {self.pick(columns)})"
        elif shape == "limit":
            source += f" ORDER BY {self.order()} LIMIT {self.small()}"
        values = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, "abc", strict=True))
        return f"SELECT {'DISTINCT ' if shape == 'distinct' else ''}{values} {source}"


def test_random_subqueries_agree_with_postgresql(cursor, postgres):
    generator = Subqueries(seed=1)
    for table, definition in TABLES.items():
        insert = f"INSERT INTO {table} VALUES {generator.rows(table)}"
        cursor.execute(definition)
        cursor.execute(insert)
        postgres.execute(re.sub(r" WITH \(.*\)", "", definition).replace("STREAM", "TABLE"))
        postgres.execute(insert)
    postgres.execute("ANALYZE")
    for seed in range(10_000 if os.environ.get("FRESHET_TEST_LONG") else 300):
        sql = Subqueries(seed).rows_query([], depth=2)
        cursor.execute(sql)
        assert Counter(cursor.fetchall()) == Counter(postgres.execute(sql).fetchall()), f"seed {seed}: {sql}"
