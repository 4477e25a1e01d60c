"""Flight SQL as Python's ADBC driver speaks it."""

import contextlib
import socket
import socketserver
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

NUMBERS = pa.table({"n": [1, 2, 3]})


def test_statements_take_effect_without_a_fetch(server, cursor):
    cursor.execute("CREATE TABLE t (n INT)")
    cursor.execute("INSERT INTO t VALUES (1), (2)")
    assert cursor.rowcount == 2
    assert server.rows("SELECT count(*) FROM t") == [(2,)]
    assert cursor.fetchall() == []
    assert server.rows("SELECT count(*) FROM t") == [(2,)]


def test_ingest_with_default_settings(server):
    with pytest.warns(Warning, match="autocommit"):
        connection = dbapi.connect(server.flight_url)
    with connection, connection.cursor() as cursor:
        assert cursor.adbc_ingest("t", NUMBERS) == 3
        connection.commit()
    assert server.rows("SELECT sum(n) FROM t") == [(6,)]


def test_a_login_is_accepted_by_an_open_server(server):
    login = {"username": "anyone", "password": "anything"}
    with dbapi.connect(server.flight_url, db_kwargs=login, autocommit=True) as connection:
        assert connection.execute("SELECT 1").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("mode", "if_missing", "if_present"),
    [("create", 3, "already exists"), ("append", "does not exist", 4), ("replace", 3, 3), ("create_append", 3, 4)],
)
def test_ingest_modes(server, cursor, mode, if_missing, if_present):
    cursor.executescript("CREATE TABLE present (n BIGINT); INSERT INTO present VALUES (0)")
    for table, outcome in [("missing", if_missing), ("present", if_present)]:
        if isinstance(outcome, str):
            with pytest.raises(dbapi.ProgrammingError, match=outcome):
                cursor.adbc_ingest(table, NUMBERS, mode=mode)
        else:
            assert cursor.adbc_ingest(table, NUMBERS, mode=mode) == 3
            assert server.rows(f"SELECT count(*) FROM {table}") == [(outcome,)]


def test_ingest_of_no_rows(server, cursor):
    with pytest.raises(dbapi.ProgrammingError, match="send one empty record batch"):
        cursor.adbc_ingest("t", NUMBERS.schema.empty_table())
    assert cursor.adbc_ingest("t", NUMBERS.to_batches()[0][:0]) == 0
    assert server.table("SELECT * FROM t").schema == NUMBERS.schema


def test_every_type_comes_back(cursor):
    table = pa.table(
        {
            "flag": [True, None],
            "small": pa.array([-1, None], pa.int16()),
            "int": pa.array([2, None], pa.int32()),
            "big": [2**62, None],
            "real": pa.array([1.5, None], pa.float32()),
            "double": [0.1, None],
            "price": pa.array([Decimal("-12.34"), None], pa.decimal128(10, 2)),
            "wide": pa.array([Decimal("1" * 29), None], pa.decimal128(38, 9)),
            "text": ["żółć", None],
            "bytes": [b"\x00\xff", None],
            "day": [date(1969, 12, 31), None],
            "ts": [datetime(2024, 2, 29, 1, 2, 3, 4), None],
            "instant": pa.array([1, None], pa.timestamp("ns", "UTC")),
            "span": [pa.MonthDayNano([1, 2, 3000]), None],
        }
    )
    cursor.adbc_ingest("t", table)
    assert cursor.execute("SELECT * FROM t ORDER BY big").fetch_arrow_table().equals(table)


def test_a_data_frame_as_it_comes(cursor):
    frame = pd.DataFrame(
        {"Site": pd.Categorical(["a", None, "a"]), "Note": ["x", "y", None], "Temperature": [1.5, 2, 3]}
    )
    cursor.adbc_ingest("frame", pa.Table.from_pandas(frame))
    cursor.execute("SELECT Site, Note, Temperature FROM frame ORDER BY 3")
    assert cursor.fetchall() == [("a", "x", 1.5), (None, "y", 2), ("a", None, 3)]


@pytest.mark.parametrize(
    "value",
    [7, 0.5, "it's", True, None, b"\x00", Decimal("0.001"), date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 6, UTC)],
)
def test_a_parameter_comes_back_as_bound(cursor, value):
    assert cursor.execute("SELECT ?", (value,)).fetchall() == [(value,)]


def test_parameters_take_the_type_of_their_context(cursor):
    start = datetime(2024, 1, 1)
    cursor.execute("CREATE STREAM s (ts TIMESTAMP, n SMALLINT, price NUMERIC(6,2))")
    cursor.executemany("INSERT INTO s VALUES (?, ?, ?)", [(start + timedelta(hours=n), n, n / 4) for n in range(5)])
    assert cursor.rowcount == 5
    for n in range(3):
        cursor.execute("SELECT price FROM s WHERE n = $2 AND ts >= $1", ("2024-01-01", n))
        assert cursor.fetchall() == [(Decimal(n) / 4,)]
    with pytest.raises(dbapi.ProgrammingError, match="parameter"):
        cursor.execute("SELECT ?, ?", (1,))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1, 'a', 1.5, NULL, now()",
        "SELECT count(*), sum(n), avg(n), max(n) FROM t",
        "SELECT * FROM t WHERE false",
    ],
)
def test_the_stream_has_the_announced_schema(cursor, sql):
    cursor.execute("CREATE TABLE t (n INT NOT NULL)")
    announced = cursor.adbc_execute_schema(sql)
    assert cursor.execute(sql).fetch_arrow_table().schema.equals(announced, check_metadata=True)


def test_metadata(cursor):
    cursor.executescript("CREATE TABLE a1b (x INT); CREATE STREAM a_b (ts TIMESTAMP NOT NULL, price NUMERIC(10,2))")
    connection = cursor.connection
    schema = connection.adbc_get_table_schema("a_b")
    assert schema == pa.schema([pa.field("ts", pa.timestamp("us"), nullable=False), ("price", pa.decimal128(10, 2))])

    [catalog] = connection.adbc_get_objects(depth="all").read_all().to_pylist()
    tables = {s["db_schema_name"]: s["db_schema_tables"] for s in catalog["catalog_db_schemas"]}
    columns = {t["table_name"]: [c["column_name"] for c in t["table_columns"]] for t in tables["public"]}
    assert (catalog["catalog_name"], columns) == ("freshet", {"a1b": ["x"], "a_b": ["ts", "price"]})
    assert "producers" in [t["table_name"] for t in tables["system"]]
    assert connection.adbc_get_info()["vendor_name"] == "Freshet"
    assert "table" in connection.adbc_get_table_types()
    assert (connection.adbc_current_catalog, connection.adbc_current_db_schema) == ("freshet", "public")


def test_the_current_schema_is_a_session_option(cursor):
    cursor.execute('CREATE SCHEMA "Desk"')
    cursor.connection.adbc_current_db_schema = "Desk"
    cursor.execute("CREATE TABLE quotes (n INT)")
    assert cursor.execute("SHOW TABLES").fetchall() == [("Desk", "quotes", "table")]
    assert (cursor.connection.adbc_current_catalog, cursor.connection.adbc_current_db_schema) == ("freshet", "Desk")
    assert cursor.adbc_ingest("quotes", pa.table({"n": [1]}), mode="append") == 1
    assert cursor.execute('TABLE "Desk".quotes').fetchall() == [(1,)]


def test_each_connection_has_its_own_session(server, cursor):
    midnight = "SELECT TIMESTAMPTZ '2024-01-01 00:00'"
    cursor.execute("SET TIME ZONE 'Asia/Tokyo'")
    assert cursor.execute(midnight).fetchall() == [(datetime(2023, 12, 31, 15, tzinfo=UTC),)]
    with server.connect() as other:
        assert other.execute(midnight).fetchall() == [(datetime(2024, 1, 1, tzinfo=UTC),)]


def test_a_feed_starts_when_execute_returns(server, cursor):
    cursor.execute("CREATE STREAM s (n INT)")
    cursor.execute("SELECT n FROM s WHERE n > ? EMIT CHANGES LIMIT 1", (1,))
    server.table("INSERT INTO s VALUES (1), (2)")
    [(n, op, position)] = cursor.fetchall()
    assert (n, op) == (2, "insert")
    assert position > 0


def test_through_a_port_forward(server):
    target = ("127.0.0.1", int(server.flight_url.rpartition(":")[2]))
    carried = []

    def carry(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                carried.append(data)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(target) as upstream:
                threading.Thread(target=carry, args=(self.request, upstream), daemon=True).start()
                carry(upstream, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as forward:
        threading.Thread(target=forward.serve_forever, daemon=True).start()
        with dbapi.connect(f"grpc://127.0.0.1:{forward.server_address[1]}", autocommit=True) as connection:
            assert connection.execute("SELECT 'for' || 'warded'").fetchall() == [("forwarded",)]
        forward.shutdown()
    assert b"forwarded" in b"".join(carried), "the rows took another way"
