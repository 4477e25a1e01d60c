"""pandas and Polars frames, in and out, in the Arrow types that they bring."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_manager import ProgrammingError
from polars.testing import assert_frame_equal

MOMENT = datetime(2024, 2, 29, 12, 30, 1, 250000)
# Each Polars type, some values, and the type in which they come back.
POLARS: list[tuple[Any, list[Any], Any]] = [
    *[(kind, [1, 100], back) for kind, back in [(pl.Int8, pl.Int16), (pl.UInt8, pl.Int16), (pl.UInt16, pl.Int32)]],
    (pl.UInt32, [0, 2**32 - 1], pl.Int64),
    (pl.UInt64, [0, 2**64 - 1], pl.Decimal(20, 0)),
    *[(kind, [1, -2], kind) for kind in (pl.Int16, pl.Int32, pl.Int64)],
    *[(kind, [0.5, float("inf")], kind) for kind in (pl.Float32, pl.Float64)],
    (pl.Boolean, [True, False], pl.Boolean),
    (pl.String, ["", "longer than the twelve bytes that a view holds: é"], pl.String),
    (pl.Categorical, ["a", "b"], pl.String),
    (pl.Enum(["low", "high"]), ["high", "low"], pl.String),
    (pl.Binary, [b"\0", b"\xff" * 20], pl.Binary),
    (pl.Decimal(30, 4), [Decimal("1.5"), Decimal("-1e25")], pl.Decimal(30, 4)),
    (pl.Date, [date(1, 1, 1), MOMENT.date()], pl.Date),
    (pl.Time, [time(0), MOMENT.time()], pl.Time),
    (pl.Datetime("ms"), [MOMENT] * 2, pl.Datetime("us")),
    (pl.Datetime("ns"), [MOMENT] * 2, pl.Datetime("ns")),
    (pl.Datetime("us", "Asia/Tokyo"), [MOMENT.replace(tzinfo=UTC)] * 2, pl.Datetime("us", "UTC")),
    (pl.List(pl.Int64), [[], [1, None]], pl.List(pl.Int64)),
    (pl.List(pl.Categorical), [["a"], ["b", "a"]], pl.List(pl.String)),
    (pl.Array(pl.Float32, 2), [[1, 2], [3, 4]], pl.List(pl.Float32)),
]


def test_polars_both_ways(cursor):
    frame = pl.DataFrame([pl.Series(f"C{i}", [*values, None], kind) for i, (kind, values, _) in enumerate(POLARS)])
    expected = frame.cast({f"C{i}": back for i, (_, _, back) in enumerate(POLARS)}).with_row_index()
    assert cursor.adbc_ingest("native", frame.with_row_index()) == 3
    frame.with_row_index().write_database("written", cursor.connection, engine="adbc")
    for table in ("native", "written"):
        found = pl.read_database(f"SELECT * FROM {table} ORDER BY index", cursor.connection)
        assert_frame_equal(found, expected.cast({"index": pl.Int64}))


def test_a_polars_column_of_nulls_alone(cursor):
    # The driver cannot import Polars' own form of one, which pyarrow can.
    cursor.adbc_ingest("t", pl.DataFrame({"nothing": [None]}).to_arrow())
    assert cursor.execute("TABLE t").fetch_polars().schema == {"nothing": pl.String}


def test_polars_durations_and_json_come_back(cursor):
    frame = pl.DataFrame({"took": [timedelta(days=2, seconds=1.5)], "at": [{"x": 1.5, "tags": ["a"]}]})
    cursor.adbc_ingest("t", frame)
    found = cursor.execute("SELECT extract(epoch FROM took)::float8 AS seconds, at FROM t").fetch_polars()
    assert found.rows() == [(172801.5, '{"x":1.5,"tags":["a"]}')]


def test_pandas_both_ways(cursor):
    frame = pd.DataFrame(
        {
            "Masked Int": pd.array([1, None], "Int32"),
            "flag": pd.array([None, True], "boolean"),
            "text": ["a", None],
            "kind": pd.Categorical(["x", None], ordered=True),
            "half": np.array([0.5, 2], "float16"),
            "nanos": pd.to_datetime(["2024-01-01 00:00:00.000000001", None]),
            "zoned": pd.to_datetime(["2024-07-01 12:00", None]).tz_localize("Europe/Oslo"),
            "took": pd.to_timedelta(["1 day 00:00:01", None]),
            "money": [Decimal("1.10"), None],
            "vector": [np.array([1.0, 2.0]), np.array([])],
            "band": pd.cut([1, 7], [0, 5, 10]),
            "record": [{"a": 1}, None],
        }
    )
    frame.to_sql("frame", cursor.connection, index=False)
    found = pd.read_sql("SELECT * FROM frame ORDER BY half", cursor.connection, dtype_backend="pyarrow")
    first = {name: found[name][0] for name in found}
    assert first == {
        **{"Masked Int": 1, "flag": first["flag"], "text": "a", "kind": "x", "half": 0.5, "money": Decimal("1.10")},
        **{"nanos": frame["nanos"][0], "zoned": frame["zoned"][0], "took": first["took"], "vector": [1.0, 2.0]},
        **{"band": '{"left":0,"right":5}', "record": '{"a":1}'},
    }
    assert found.isna().equals(frame.isna())
    assert cursor.execute("SELECT took = INTERVAL '24:00:01' FROM frame WHERE half < 1").fetchall() == [(True,)]


NESTED = {
    "struct": pa.array([{"a": 1, 'b"': {"c": [True]}}, None, {"a": None, 'b"': None}]),
    "lists": pa.array([[[1, 2], None, []], None, []]),
    "records": pa.array([[{"s": "é\n"}, None], None, []]),
    "map": pa.array([{"k": 1.5, "l": None}, None, {}], pa.map_(pa.string(), pa.float64())),
}


@pytest.mark.parametrize("kind", NESTED)
def test_nested_values_become_json(cursor, kind):
    values = pa.concat_arrays([NESTED[kind]] * 2)[1:]
    cursor.adbc_ingest("t", pa.table({"n": range(5), "v": values}))
    cursor.execute("CREATE TABLE b (n INT, v JSONB)")
    cursor.adbc_ingest("b", pa.table({"n": range(5), "v": values}), mode="append")
    for table in "tb":
        found = [
            text and json.loads(text) for (text,) in cursor.execute(f"SELECT v FROM {table} ORDER BY n").fetchall()
        ]
        assert found == values.to_pylist(maps_as_pydicts="strict")


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[1], None, [2, 3], []], pa.list_view(pa.int64())),
        pa.LargeListViewArray.from_arrays([2, 0, 0, 1], [1, 3, 0, 2], ["a", None, "c"]),
        pa.RunEndEncodedArray.from_arrays([2, 3, 7], ["a", None, "b"])[1:5],
        pa.RunEndEncodedArray.from_arrays(pa.array([1, 4], pa.int16()), [0.5, 1.5]),
    ],
    ids=lambda values: str(values.type),
)
def test_views_and_runs(cursor, values):
    cursor.adbc_ingest("t", pa.table({"n": range(4), "v": values}))
    assert cursor.execute("SELECT v FROM t ORDER BY n").fetch_arrow_table()["v"].to_pylist() == values.to_pylist()


def test_a_union_is_refused_by_name(cursor):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with pytest.raises(ProgrammingError, match=r'the Arrow type struct.* of column "v" is not supported'):
        cursor.adbc_ingest("t", pa.table({"v": pa.StructArray.from_arrays([union], ["u"])}))
