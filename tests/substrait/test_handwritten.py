"""The parts of Substrait that neither DataFusion nor Ibis writes, and plans that break its rules."""

import json

import pytest
from adbc_driver_manager import Error
from datafusion.substrait import Plan

from tests.rows import same_rows

FUNCTIONS = ["equal", "lt", "add", "count", "greatest", "frobnicate"]
I32, I64 = ({name: {"nullability": "NULLABILITY_NULLABLE"}} for name in ("i32", "i64"))


def serialized(rel, width=1, others=()):
    declared = [{"extensionFunction": {"functionAnchor": i, "name": f"{name}:any"}} for i, name in enumerate(FUNCTIONS)]
    root = {"root": {"input": rel, "names": [f"c{i}" for i in range(width)]}}
    relations = [*({"rel": other} for other in others), root]
    return Plan.from_json(json.dumps({"extensions": declared, "relations": relations})).encode()


def read(table, **columns):
    schema = {"names": list(columns), "struct": {"types": list(columns.values())}}
    return {"read": {"namedTable": {"names": ["freshet", "public", table]}, "baseSchema": schema}}


def field(at, steps_out=0):
    root = {"outerReference": {"stepsOut": steps_out}} if steps_out else {"rootReference": {}}
    return {"selection": {"directReference": {"structField": {"field": at}}, **root}}


def number(value):
    return {"literal": {"i32": value}}


def call(name, *args, **more):
    arguments = [{"value": arg} for arg in args]
    return {"scalarFunction": {"functionReference": FUNCTIONS.index(name), "arguments": arguments, **more}}


def where(rel, condition):
    return {"filter": {"input": rel, "condition": condition}}


def add(rel, *expressions):
    return {"project": {"input": rel, "expressions": list(expressions)}}


def exists(rel):
    return {"subquery": {"setPredicate": {"predicateOp": "PREDICATE_OP_EXISTS", "tuples": rel}}}


def compared(left, operator, reduction, rel):
    operators = {"comparisonOp": f"COMPARISON_OP_{operator}", "reductionOp": f"REDUCTION_OP_{reduction}"}
    return {"subquery": {"setComparison": {"left": left, "right": rel, **operators}}}


def join(kind, left, right, **more):
    condition = call("equal", field(0), field(1))
    return {"join": {"type": f"JOIN_TYPE_{kind}", "left": left, "right": right, "expression": condition, **more}}


def combined(operation, *inputs):
    return {"set": {"op": f"SET_OP_{operation}", "inputs": list(inputs)}}


T, U = read("t", a=I32), read("u", a=I32)
SMALL = where(U, call("lt", field(0), number(5)))
FIRST = {"reference": {"subtreeOrdinal": 0}}
SWITCH = {"match": field(0), "ifs": [{"if": {"i32": 2}, "then": number(7)}]}
PAIRS = {"value": [field(0), field(1)], "options": [{"fields": [number(2), number(30)]}]}
ROLLUP = {
    "input": U,
    "groupingExpressions": [field(0)],
    "groupings": [{"expressionReferences": [0]}, {}],
    "measures": [{"measure": {"functionReference": FUNCTIONS.index("count")}}],
}
PLANS = {
    "SELECT n, a FROM u": read("u", N=I64, a=I64),
    "SELECT a FROM t WHERE EXISTS (SELECT FROM u WHERE EXISTS (SELECT FROM t v WHERE v.a = t.a AND v.a = u.a))": where(
        T,
        exists(
            where(
                U, exists(where(where(T, call("equal", field(0), field(0, 2))), call("equal", field(0), field(0, 1))))
            )
        ),
    ),
    "SELECT a, a < ALL (SELECT a FROM u), a >= ANY (SELECT a FROM u WHERE a < 5) FROM t": add(
        T, compared(field(0), "LT", "ALL", U), compared(field(0), "GE", "ANY", SMALL)
    ),
    "SELECT a, a IN (SELECT a FROM u) FROM t": join("LEFT_MARK", T, U),
    "SELECT a, a IN (SELECT a FROM u WHERE a < 5) FROM t": join("RIGHT_MARK", SMALL, T),
    "SELECT a FROM u WHERE NOT EXISTS (SELECT FROM t WHERE t.a = u.a)": join("RIGHT_ANTI", T, U),
    "SELECT t.a, u.a FROM t LEFT JOIN u ON t.a = u.a WHERE u.a < 2": join(
        "LEFT", T, U, postJoinFilter=call("lt", field(1), number(2))
    ),
    "SELECT a FROM t EXCEPT ALL SELECT a FROM u EXCEPT ALL SELECT a FROM u": combined("MINUS_PRIMARY_ALL", T, U, U),
    "SELECT a FROM t INTERSECT SELECT a FROM u": combined("INTERSECTION_PRIMARY", T, SMALL, U),
    "SELECT a FROM t INTERSECT ALL SELECT a FROM u WHERE a < 5": combined("INTERSECTION_MULTISET_ALL", T, U, SMALL),
    "SELECT a, CASE a WHEN 2 THEN 7 END FROM u": add(U, {"switchExpression": SWITCH}),
    "SELECT a, n FROM u WHERE n = 30": where(read("u", a=I32, n=I64), {"multiOrList": PAIRS}),
    "SELECT a, CASE WHEN a IS NOT NULL THEN greatest(a, 2) END FROM u": add(U, call("greatest", field(0), number(2))),
    "SELECT a, count(*), grouping(a) FROM u GROUP BY ROLLUP (a)": {"aggregate": ROLLUP},
}


@pytest.mark.parametrize("sql", PLANS)
def test_plan(run, loaded, sql):
    expected = loaded.rows(sql)
    ours = run(serialized(PLANS[sql], len(expected[0])))
    assert same_rows(ours, expected), (ours, expected)


def test_a_relation_is_read_twice(run):
    assert same_rows(run(serialized(join("INNER", FIRST, FIRST), 2, [SMALL])), [(1, 1)] + [(2, 2)] * 4)


def test_parameters(run):
    plan = serialized(where(U, call("equal", field(0), {"dynamicParameter": {"type": I32}})))
    assert run(plan, (2,)) == [(2,), (2,)]
    assert run(plan, ("9",)) == [(9,)]


def test_a_plan_is_described_without_running(loaded):
    with loaded.connect() as connection, connection.cursor() as cursor:
        schema = cursor.adbc_execute_schema(serialized(read("u", a=I64, n=I64), 2))
    assert [(column.name, str(column.type)) for column in schema] == [("c0", "int64"), ("c1", "int64")]


WRAPPING = call("add", field(0), number(1), options=[{"name": "overflow", "preference": ["SILENT"]}])
FAULTS = {
    "not a Plan message": b"SELECT 1",
    "0 root relations": Plan.from_json('{"version": {"minorNumber": 85}}').encode(),
    "2 names for 1 fields": serialized(U, 2),
    "missing relation": serialized({"sort": {}}),
    "field 1 is out of range": serialized(add(U, field(1)), 2),
    "steps out of 1 subqueries": serialized(add(U, field(0, 1)), 2),
    "condition has the type integer": serialized(where(U, field(0))),
    "relation 0 refers to itself": serialized(FIRST, 1, [FIRST]),
    "have 1 and 2 fields": serialized(combined("UNION_ALL", U, add(U, number(1)))),
    'table "v" does not exist': serialized(read("v", a=I32)),
    'column "z" of "u" does not exist': serialized(read("u", z=I32)),
    'column "n" of "u" for integer, but it is bigint': serialized(read("u", n=I32)),
    "function frobnicate": serialized(add(U, call("frobnicate", field(0))), 2),
    "option overflow = SILENT": serialized(add(U, WRAPPING), 2),
    "source local_files": serialized({"read": {"localFiles": {}, "baseSchema": U["read"]["baseSchema"]}}),
    "relation write": serialized({"write": {"input": U}}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_fault(run, message):
    with pytest.raises(Error, match=message):
        run(FAULTS[message])


def test_a_view_is_read_like_a_table(run, loaded):
    loaded.rows("CREATE VIEW totals AS SELECT a, count(*) AS rows FROM u GROUP BY a")
    assert run(serialized(where(read("totals", rows=I64, a=I32), call("equal", field(1), number(2))), 2)) == [(2, 2)]
