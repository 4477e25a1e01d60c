from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.server import Server, tuples

ROWS = range(12)
TABLES = {
    "t": pa.table(
        {
            "a": pa.array([None if i == 7 else i % 4 for i in ROWS], pa.int32()),
            "b": pa.array([i * 3 - 10 for i in ROWS], pa.int64()),
            "s": [["alpha", "Beta", "gamma%", None][i % 4] for i in ROWS],
            "x": [i / 4 + 1 for i in ROWS],
            "ts": [datetime(2024, 1, 30) + timedelta(hours=11 * i, seconds=5.75) for i in ROWS],
            "d": pa.array([Decimal(i * 125) / 100 for i in ROWS], pa.decimal128(10, 2)),
            "day": [date(2023, 12, 25) + timedelta(days=9 * i) for i in ROWS],
        }
    ),
    "u": pa.table({"a": pa.array([1, 2, 2, None, 9], pa.int32()), "n": [10, 20, 30, 40, 50]}),
}


@pytest.fixture(scope="package")
def tables():
    return TABLES


@pytest.fixture(scope="package")
def loaded(tmp_path_factory):
    """A server that has the tables."""
    server = Server(tmp_path_factory.mktemp("substrait"))
    try:
        with server.connect() as connection, connection.cursor() as cursor:
            for name, table in TABLES.items():
                cursor.adbc_ingest(name, table)
        yield server
    finally:
        server.stop()


@pytest.fixture
def run(loaded):
    """Returns a function from a serialized plan to its rows."""
    with loaded.connect() as connection, connection.cursor() as cursor:

        def rows(plan, parameters=None):
            cursor.execute(plan, parameters)
            return tuples(cursor.fetch_arrow_table())

        yield rows
