"""Random calls of window functions."""

from tests.sql.generator.expressions import Expressions, Scope, Term

DISTANCES = {
    "int": ["0", "1", "2"],
    "num": ["0.5", "1", "1.255"],
    "float": ["0.5", "2"],
    **{kind: ["'1 hour'", "INTERVAL '1 day'", "INTERVAL '1 month'"] for kind in ("date", "ts", "tstz", "span")},
}
COUNTS = ["0", "1", "2", "5"]


def frame(make: Expressions, unit: str, offsets: list[str]) -> str:
    before, after = ([f"{make.rng.choice(offsets)} {side}" for _ in offsets[:2]] for side in ("PRECEDING", "FOLLOWING"))
    bounds = ["UNBOUNDED PRECEDING", *before, "CURRENT ROW", "CURRENT ROW", *after, "UNBOUNDED FOLLOWING"]
    start, end = sorted(make.rng.sample(range(len(bounds)), 2))
    exclusion = make.rng.choice(["", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"])
    return f" {unit} BETWEEN {bounds[start]} AND {bounds[end]}{exclusion}"


def over(make: Expressions, scope: Scope, order: list[Term], framing: str = "") -> str:
    keys = [term.sql for term in make.rng.sample(scope.local, min(make.rng.choice([0, 1, 1, 2]), len(scope.local)))]
    partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
    ordering = f"ORDER BY {', '.join(term.sql + make.direction() for term in order)}" if order else ""
    return f" OVER ({partition}{ordering}{framing})"


def by_peers(make: Expressions, scope: Scope) -> Term:
    """Returns a call whose results do not depend on the order of the rows that tie."""
    key = make.rng.choice(scope.local)
    if make.rng.random() < 0.3:
        return Term(f"{make.rng.choice(['rank', 'dense_rank'])}(){over(make, scope, [key])}::int", "int")
    framing = make.rng.choice(["", frame(make, "GROUPS", COUNTS), frame(make, "RANGE", DISTANCES.get(key.type, []))])
    order = [key] if framing or make.rng.random() < 0.7 else []
    return aggregate(make, scope, over(make, scope, order, framing))


def by_rows(make: Expressions, scope: Scope) -> Term:
    """Returns a call in whose order only equal rows tie. Two such calls could still pair those up differently."""
    order = make.rng.sample(scope.local, len(scope.local))
    framed = over(make, scope, order, frame(make, "ROWS", COUNTS))
    value = make.rng.choice(scope.local)
    calls = [
        Term(f"row_number(){over(make, scope, order)}::int", "int"),
        Term(f"ntile({make.rng.randint(1, 4)}){over(make, scope, order)}::int", "int"),
        aggregate(make, scope, framed),
    ]
    for name in ("lag", "lead"):
        args = [value.sql, make.rng.choice([*COUNTS, "-1"]), make.make(value.type, scope, 0)][: make.rng.randint(1, 3)]
        calls.append(Term(f"{name}({', '.join(args)}){over(make, scope, order)}", value.type))
    picking = make.rng.choice(["first_value({})", "last_value({})", "nth_value({}, 2)"])
    return make.rng.choice([*calls, Term(picking.format(value.sql) + framed, value.type)])


def aggregate(make: Expressions, scope: Scope, window: str) -> Term:
    while True:
        kind = make.any_type()
        if sql := make.aggregate(kind, scope, window):
            return Term(sql, kind)
