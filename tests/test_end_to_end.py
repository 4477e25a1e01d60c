"""The whole path: ADBC in, a live feed, queries beside DuckDB, a crash, and the lake."""

import platform
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

from tests import series
from tests.oracle import new_duckdb
from tests.server import freshet, tuples

TOTALS = (
    "SELECT series, count(*) AS n, min(value) AS lo, max(value) AS hi, sum(value) AS total FROM readings GROUP BY 1"
)

SPEED = "(SELECT substr(series, 7) AS road, ts, value FROM readings WHERE series LIKE 'speed%')"
OCCUPANCY = "(SELECT substr(series, 11) AS road, ts, value FROM readings WHERE series LIKE 'occupancy%')"
LAST_OCCUPANCY = """(SELECT substr(series, 11) AS road, ts, last(value ORDER BY written) AS value
                     FROM readings WHERE series LIKE 'occupancy%' GROUP BY 1, 2)"""

# Each query and its twin for DuckDB, which needs the column `written` to break ties as Freshet does.
QUERIES = {
    "buckets": (
        """SELECT series, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*), min(value), max(value), avg(value),
                  first(value, ts), last(value, ts) FROM readings GROUP BY 1, 2""",
        """SELECT series, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*), min(value), max(value), avg(value),
                  first(value ORDER BY ts, written), last(value ORDER BY ts, written) FROM readings GROUP BY 1, 2""",
    ),
    "moving average": (
        "SELECT series, ts, value, avg(value) OVER (PARTITION BY series ORDER BY ts ROWS 11 PRECEDING) FROM readings",
        """SELECT series, ts, value, avg(value) OVER (PARTITION BY series ORDER BY ts, written ROWS 11 PRECEDING)
           FROM readings""",
    ),
    "asof join": (
        f"""SELECT s.road, s.ts, s.value, o.ts, o.value
            FROM {SPEED} s ASOF LEFT JOIN {OCCUPANCY} o ON s.road = o.road AND s.ts >= o.ts""",
        f"""SELECT s.road, s.ts, s.value, o.ts, o.value FROM {SPEED} s
            ASOF LEFT JOIN {LAST_OCCUPANCY} o ON s.road = o.road AND s.ts >= o.ts""",
    ),
    "newest rows": (
        "SELECT DISTINCT ON (series) series, ts, value FROM readings ORDER BY series, ts DESC",
        "SELECT DISTINCT ON (series) series, ts, value FROM readings ORDER BY series, ts DESC, written DESC",
    ),
    "all rows": ("SELECT series, ts, value FROM readings",) * 2,
}


def assert_same_rows(actual, expected, what):
    """Compares in any order. Only sums and averages may differ, by rounding."""
    assert actual.num_rows == expected.num_rows > 0, what
    names = [str(i) for i in range(expected.num_columns)]
    expected = expected.rename_columns(names)
    actual = actual.rename_columns(names).cast(expected.schema)
    order = [(name, "ascending") for name in names]
    for got, want in zip(actual.sort_by(order).columns, expected.sort_by(order).columns, strict=True):
        if pa.types.is_floating(want.type):
            np.testing.assert_allclose(got.to_numpy(), want.to_numpy(), rtol=1e-12, atol=1e-12, err_msg=what)
        else:
            assert got.equals(want), what


def fold(feed, rows):
    """Applies a grouped feed until a step ends at which it has counted all the rows."""
    groups: dict[str, list[Any]] = {}
    for batch in feed:
        for *row, op, cursor in tuples(batch):
            assert op == "upsert"
            assert row[1] >= groups.get(row[0], row)[1], "a count fell"
            groups[row[0]] = row
            if cursor is not None and sum(group[1] for group in groups.values()) == rows:
                return pa.table(list(zip(*groups.values(), strict=True)), names=batch.schema.names[:-2])
    raise AssertionError("the feed ended early")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the vector kernels are for x86-64")
def test_the_built_binary_uses_vector_kernels():
    assert "avx" in freshet("version").stdout


@pytest.mark.parametrize("load_series", [series.generated, series.real])
def test_series_from_ingest_to_the_lake(server, load_series, read_with_pyiceberg, spark_catalog):
    parts = [
        pa.table({"series": pa.repeat(name, len(points)), "ts": points["timestamp"], "value": points["value"]})
        for name, points in load_series().items()
    ]
    everything = pa.concat_tables(parts)
    oracle = new_duckdb(autoload_known_extensions=False)
    oracle.register("readings", everything.append_column("written", pa.array(range(len(everything)))))

    def check_queries(stage):
        with server.connect() as connection, connection.cursor() as cursor:
            for name, (ours, theirs) in QUERIES.items():
                cursor.execute(ours)
                assert_same_rows(cursor.fetch_arrow_table(), oracle.sql(theirs).to_arrow_table(), f"{name} {stage}")

    with (
        server.connect() as writing,
        server.connect() as reading,
        writing.cursor() as writer,
        reading.cursor() as reader,
    ):
        writer.execute("CREATE STREAM readings (series TEXT, ts TIMESTAMP, value DOUBLE) WITH (series = 'series')")
        reader.execute(f"{TOTALS} EMIT CHANGES FOR '2 minutes'")
        with ThreadPoolExecutor() as pool:
            folded = pool.submit(fold, reader.fetch_record_batch(), len(everything))
            for part in parts:
                assert writer.adbc_ingest("readings", part, mode="append") == len(part)
            assert_same_rows(folded.result(), oracle.sql(TOTALS).to_arrow_table(), "the folded feed")
    check_queries("as loaded")

    server.kill()
    server.start()
    check_queries("after kill -9")

    server.table("CHECKPOINT")
    check_queries("after CHECKPOINT")

    assert_same_rows(read_with_pyiceberg(server, "readings").select(everything.column_names), everything, "PyIceberg")
    from_spark = spark_catalog(server).sql("SELECT series, ts, value FROM freshet.public.readings").toArrow()
    assert_same_rows(from_spark, everything, "Spark")
