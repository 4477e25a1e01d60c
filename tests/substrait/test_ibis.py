"""Ibis's plans give the rows of the SQL that says the same."""

from datetime import date, datetime

import ibis
import pytest
from ibis_substrait.compiler.core import SubstraitCompiler

from tests.rows import same_rows

t = ibis.table(
    {
        "a": "int32",
        "b": "int64",
        "s": "string",
        "x": "float64",
        "ts": "timestamp",
        "d": "decimal(10, 2)",
        "day": "date",
    },
    "t",
)
u = ibis.table({"a": "int32"}, "u")

CASES = {
    "SELECT * FROM t": t,
    "SELECT b FROM t ORDER BY b DESC LIMIT 3 OFFSET 1": t.order_by(ibis.desc("b")).limit(3, offset=1).select("b"),
    "SELECT b FROM t WHERE s LIKE '%a' AND a IN (0, 1) AND b BETWEEN -7 AND 14": (
        t.filter(t.s.like("%a"), t.a.isin([0, 1]), t.b.between(-7, 14)).select("b")
    ),
    "SELECT b FROM t WHERE ts > '2024-02-01' AND day < '2024-03-20'": (
        t.filter(t.ts > datetime(2024, 2, 1), t.day < date(2024, 3, 20)).select("b")
    ),
    "SELECT s, count(*), count(DISTINCT a), avg(b), sum(b), sum(d), stddev(x), var_pop(x) FROM t GROUP BY s": (
        t.group_by("s").aggregate(
            [t.count(), t.a.nunique(), t.b.mean(), t.b.sum(), t.d.sum(), t.x.std(), t.x.var(how="pop")]
        )
    ),
    "SELECT a::float8 / b, b % 4, d * d, sqrt(x), extract(month FROM day) FROM t": (
        t.select(t.a / t.b, t.b % 4, t.d * t.d, t.x.sqrt(), t.day.month())
    ),
    "SELECT upper(s), length(s), s LIKE '%et%', CASE WHEN a > 1 THEN 1 ELSE 2 END FROM t": (
        t.select(t.s.upper(), t.s.length(), t.s.contains("et"), (t.a > 1).ifelse(1, 2))
    ),
    "SELECT b, sum(b) OVER (PARTITION BY s ORDER BY ts ROWS 1 PRECEDING) FROM t": (
        t.select("b", w=t.b.sum().over(ibis.window(group_by="s", order_by="ts", preceding=1, following=0)))
    ),
    "SELECT a FROM t UNION ALL SELECT a FROM u": t.select("a").union(u.select("a")),
    "SELECT a FROM t EXCEPT SELECT a FROM u": t.select("a").difference(u.select("a")),
    "SELECT a FROM t INTERSECT SELECT a FROM u": t.select("a").intersect(u.select("a")),
    "SELECT b FROM t WHERE a IN (SELECT a FROM u)": t.filter(t.a.isin(u.a)).select("b"),
    "SELECT b FROM t WHERE x > (SELECT avg(x) FROM t)": t.filter(t.x > t.x.mean()).select("b"),
}


@pytest.mark.parametrize("sql", CASES)
def test_expression(run, loaded, sql):
    ours, expected = run(SubstraitCompiler().compile(CASES[sql]).SerializeToString()), loaded.rows(sql)
    assert expected
    assert same_rows(ours, expected, ordered="LIMIT" in sql), (ours, expected)
