"""Random tables, and queries on them."""

import random
from dataclasses import replace

from tests.sql.generator import grammar, windows
from tests.sql.generator.expressions import COMPARISONS, Expressions, Scope, Term

# Each table's rows and its columns' types. It also has the column id, which numbers the rows.
TABLES = {
    "events": (14, ["ts", "int", "int", "text", "float", "num", "bool"]),
    "things": (8, ["int", "text", "num", "date", "ints", "json"]),
    "shifts": (6, ["int", "tstz", "ts", "span", "float", "text"]),
    "vacant": (0, ["int", "text"]),
}
# A query reads at most about this many tables, which bounds its rows.
MOST_TABLES = 5


def named(values: list[str]) -> str:
    return ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))


def columns(alias: str, kinds: list[str]) -> tuple[Term, ...]:
    return tuple(Term(f"{alias}.c{i}", kind) for i, kind in enumerate(kinds))


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.make = Expressions(self.rng, self.subquery)
        self.tables_read = self.aliases = 0
        self.with_queries: dict[str, list[str]] = {}

    def tables(self) -> list[str]:
        """Returns the statements that make and fill the tables."""
        statements = []
        for name, (count, kinds) in TABLES.items():
            definitions = "".join(f", c{i} {grammar.SQL_TYPES[kind]}" for i, kind in enumerate(kinds))
            statements.append(f"CREATE TABLE {name} (id INT{' PRIMARY KEY' * (name == 'things')}{definitions})")
            rows = [f"({i}, {', '.join(map(self.make.literal, kinds))})" for i in range(count)]
            statements += [f"INSERT INTO {name} VALUES {', '.join(rows)}"] * (count > 0)
        return [*statements, "CREATE INDEX ON events (c1)"]

    def statement(self) -> tuple[str, bool]:
        """Returns a query, and whether its rows have one right order."""
        self.tables_read = self.aliases = 0
        kinds, scope = self.kinds(), Scope(levels=self.rng.choice([0, 1, 1, 2, 3]))
        if self.chance(0.2):
            return self.select(kinds, scope, inexact=True), False
        if self.chance(0.2):
            return f"({self.query(kinds, scope, may_limit=False)}) {self.total_order(kinds)}", True
        return self.query(kinds, scope), False

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def kinds(self) -> list[str]:
        return [self.make.any_type() for _ in range(self.rng.randint(1, 3))]

    def alias(self) -> str:
        self.aliases += 1
        return f"t{self.aliases}"

    def total_order(self, kinds: list[str]) -> str:
        positions = self.rng.sample(range(1, len(kinds) + 1), len(kinds))
        return f"ORDER BY {', '.join(f'{position}{self.make.direction()}' for position in positions)}"

    def query(self, kinds: list[str], scope: Scope, may_limit: bool = True) -> str:
        """Returns a query whose columns c0, c1 and so on have some types."""
        deeper = replace(scope, levels=scope.levels - 1)
        may_nest = scope.levels > 0 and self.tables_read < MOST_TABLES
        if may_nest and self.chance(0.15):
            operator = self.rng.choice(["UNION", "INTERSECT", "EXCEPT"]) + self.rng.choice(["", " ALL"])
            sql = f"({self.query(kinds, deeper)}) {operator} ({self.query(kinds, deeper)})"
        elif may_nest and self.chance(0.1):
            sql = self.with_query(kinds, deeper)
        else:
            sql = self.select(kinds, scope)
        if may_limit and self.chance(0.15):
            limit = self.rng.choice(["LIMIT {}", "LIMIT {} OFFSET 2", "FETCH FIRST {} ROWS WITH TIES"])
            sql += f" {self.total_order(kinds)} {limit.format(self.rng.randint(0, 6))}"
        return sql

    def with_query(self, kinds: list[str], scope: Scope) -> str:
        name, inner = f"w{self.alias()}", ["int", *self.kinds()]
        body = self.query(inner, Scope(levels=scope.levels))
        if self.chance(0.4):
            step = Scope(local=columns("r", inner))
            values = named(["r.c0 + 1", *(self.make.make(kind, step, 0) for kind in inner[1:])])
            typed = named([f"c{i}::{grammar.SQL_TYPES[kind]}" for i, kind in enumerate(inner)])
            recursion = f"SELECT {values} FROM {name} r WHERE r.c0 BETWEEN 0 AND 3"
            body = f"SELECT {typed} FROM ({body}) s UNION {self.rng.choice(['', 'ALL'])} {recursion}"
        self.with_queries[name] = inner
        sql = f"WITH RECURSIVE {name} AS ({body}) {self.select(kinds, scope)}"
        del self.with_queries[name]
        return sql

    def subquery(self, kind: str, scope: Scope) -> str | None:
        if self.tables_read >= MOST_TABLES:
            return None
        inner = scope.inner()
        if kind == "bool" and self.chance(0.9):
            if self.chance(0.35):
                return f"{self.rng.choice(['', 'NOT '])}EXISTS ({self.query(['int'], inner)})"
            kinds = self.kinds()[: self.rng.choice([1, 1, 1, 2])]
            operators = ["IN", "NOT IN"]
            if len(kinds) == 1:
                operators.append(f"{self.rng.choice(COMPARISONS)} {self.rng.choice(['ANY', 'ALL'])}")
            needles = ", ".join(self.make.make(each, scope, 1) for each in kinds)
            return f"({needles}) {self.rng.choice(operators)} ({self.query(kinds, inner)})"
        if self.chance(0.6):
            return self.select([kind], inner, one_row=True)
        return f"{self.query([kind], inner, may_limit=False)} {self.total_order([kind])} LIMIT 1"

    def source(self, scope: Scope, beside: tuple[Term, ...]) -> tuple[str, tuple[Term, ...]]:
        """Returns an item of FROM, which may read the columns beside it."""
        alias = self.alias()
        if scope.levels > 0 and self.tables_read < MOST_TABLES and self.chance(0.35):
            kinds, inner = ["int", *self.kinds()], Scope(outer=scope.outer + beside, levels=scope.levels - 1)
            return f"{'LATERAL ' * bool(beside)}({self.query(kinds, inner)}) {alias}", columns(alias, kinds)
        self.tables_read += 1
        if self.with_queries and self.chance(0.6):
            name = self.rng.choice(list(self.with_queries))
            return f"{name} {alias}", columns(alias, self.with_queries[name])
        if self.chance(0.12):
            call = self.rng.choice(["generate_series({int} % 3, {int} % 5)", "unnest({ints})"])
            sql = self.make.fill(call, "int", Scope(local=beside, outer=scope.outer), 1)
            return f"{sql} {alias}(c0)", columns(alias, ["int"])
        if self.chance(0.06):
            kinds = ["int", self.make.any_type()]
            rows = ", ".join(f"({', '.join(map(self.make.literal, kinds))})" for _ in range(3))
            return f"(VALUES {rows}) {alias}(c0, c1)", columns(alias, kinds)
        name = self.rng.choices(list(TABLES), [8, 6, 4, 1])[0]
        return f"{name} {alias}", (Term(f"{alias}.id", "int"), *columns(alias, TABLES[name][1]))

    def comparison(self, left: tuple[Term, ...], right: tuple[Term, ...], operator: str = "=") -> str:
        pairs = [(a.sql, b.sql) for a in left for b in right if a.type == b.type]
        return f" {operator} ".join(self.rng.choice(pairs)) if pairs else "true"

    def joined(self, scope: Scope) -> tuple[str, Scope]:
        sql, local = self.source(scope, ())
        while self.tables_read < MOST_TABLES and self.chance(0.3):
            kind = self.rng.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "CROSS"])
            may_see_left = kind not in ("RIGHT", "FULL") and self.chance(0.6)
            item, added = self.source(scope, local if may_see_left else ())
            # PostgreSQL has FULL JOIN only on an equality.
            conditions = [self.comparison(local, added)] * (kind == "FULL" or self.chance(0.8))
            local += added
            if not conditions or self.chance(0.35):
                # Freshet refuses a subquery that reads both sides of a FULL JOIN.
                levels = 0 if kind == "FULL" else scope.levels
                conditions.append(self.make.make("bool", replace(scope, local=local, levels=levels)))
            if self.chance(0.2):
                conditions.append(self.comparison(local[: -len(added)], added, self.rng.choice(COMPARISONS)))
            sql += f" {kind} JOIN {item}" + f" ON {' AND '.join(conditions)}" * (kind != "CROSS")
        scope = replace(scope, local=local)
        conditions = [self.make.make("bool", scope)] if self.chance(0.35) else []
        if scope.outer and self.chance(0.6):
            conditions.append(self.comparison(local, scope.outer, self.rng.choice(["=", *COMPARISONS])))
        return f" FROM {sql}" + f" WHERE {' AND '.join(conditions)}" * bool(conditions), scope

    def grouped(self, kinds: list[str], scope: Scope, one_row: bool) -> tuple[str, Scope]:
        """Returns GROUP BY and HAVING, and the scope of the groups."""
        keys = [] if one_row else self.rng.sample(scope.local, min(self.rng.randint(0, 3), len(scope.local)))
        keys = [Term(f"({key.sql} % 2)", "int") if key.type == "int" and self.chance(0.3) else key for key in keys]
        terms = [Term(sql, kind) for kind in [*kinds, "int"] if (sql := self.make.aggregate(kind, scope))]
        listed = ", ".join(key.sql for key in keys)
        if keys and self.chance(0.25):
            terms.append(Term(f"grouping({listed})", "int"))
            listed = self.rng.choice(["ROLLUP ({})", "CUBE ({})", "GROUPING SETS ({}, ())"]).format(listed)
        groups = replace(scope, local=(*keys, *terms))
        having = f" HAVING {self.make.make('bool', groups)}" if self.chance(0.2) else ""
        return f" GROUP BY {listed or '()'}{having}", groups

    def select(self, kinds: list[str], scope: Scope, one_row: bool = False, inexact: bool = False) -> str:
        clauses, scope = self.joined(scope)
        rows, added = scope, []
        if one_row or self.chance(0.3):
            grouping, scope = self.grouped(kinds, scope, one_row)
            clauses += grouping
        if inexact and scope is rows:
            added.append(self.make.fill(self.rng.choice(grammar.INEXACT), "float", scope, 1))
        elif inexact:
            added.append(self.make.call(self.rng.choice(grammar.INEXACT_AGGREGATES), "float", rows))
        calls = [windows.by_peers(self.make, scope), windows.by_rows(self.make, scope)] if self.chance(0.25) else []
        values = []
        for kind in kinds:
            fitting = [call.sql for call in calls if call.type == kind]
            values.append(self.rng.choice(fitting) if fitting else self.make.make(kind, scope))
        return f"SELECT {'DISTINCT ' * (not inexact and self.chance(0.12))}{named(values + added)}{clauses}"
