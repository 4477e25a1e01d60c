"""The calls and the SQL of Grafana's Flight SQL sources and of Metabase's driver, made with pyarrow and ADBC."""

from datetime import datetime

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.server import tuples


def command(name, body):
    """A Flight SQL command inside its Any."""

    def field(number, value):
        length, prefix = len(value), b""
        while length > 127:
            length, prefix = length >> 7, prefix + bytes([length & 127 | 128])
        return bytes([number << 3 | 2]) + prefix + bytes([length]) + value

    message = b"".join(field(number, value.encode()) for number, value in body)
    return flight.FlightDescriptor.for_command(
        field(1, f"type.googleapis.com/arrow.flight.protocol.sql.{name}".encode()) + field(2, message)
    )


def as_grafana(server, name, *body, headers=((b"freshet-result-types", b"simple"),)):
    """It never prepares, sends a token with no handshake, takes 4 MiB a message, and insists on one endpoint."""
    client = flight.connect(server.flight_url, generic_options=[("grpc.max_receive_message_length", 4 << 20)])
    options = flight.FlightCallOptions(headers=[(b"authorization", b"Bearer any"), (b"database", b"freshet"), *headers])
    info = client.get_flight_info(command(name, body), options)
    [endpoint] = info.endpoints
    rows = client.do_get(endpoint.ticket, options).read_all()
    assert rows.schema == info.schema
    return rows


def grafana_query(server, sql, **options):
    return as_grafana(server, "CommandStatementQuery", (1, sql), **options)


@pytest.fixture
def cpu(server):
    server.rows("""
        CREATE STREAM cpu (time TIMESTAMP NOT NULL, host TEXT, usage NUMERIC(5,2));
        INSERT INTO cpu VALUES
            ('2024-03-01 10:00:05', 'a', 1), ('2024-03-01 10:00:25', 'a', 2), ('2024-03-01 10:01', 'a', 4)""")
    return server


def test_grafanas_macros(cpu):
    within = "time >= cast('2024-03-01T10:00:00Z' as timestamp) AND time <= '2024-03-01T10:00:59.5Z'"
    for origin in ("timestamp '1970-01-01T00:00:00Z'", "'1970-01-01T00:00:00Z'::timestamp"):
        bucket = f"date_bin(interval '30 second', time, {origin})"
        rows = grafana_query(cpu, f"SELECT {bucket} AS time, avg(usage) FROM cpu WHERE {within} GROUP BY 1 ORDER BY 1")
        assert tuples(rows) == [(datetime(2024, 3, 1, 10), 1.5)]
        assert rows.schema.types == [pa.timestamp("ns"), pa.float64()]
    parts = ",".join(f"datepart('{part}', time)" for part in ("year", "month", "day", "hour", "minute"))
    rows = grafana_query(cpu, f"SELECT {parts}, count(*) FROM cpu GROUP BY {parts} ORDER BY 5")
    assert tuples(rows) == [(2024, 3, 1, 10, 0, 2), (2024, 3, 1, 10, 1, 1)]
    assert tuples(grafana_query(cpu, "select 1")) == [(1,)]


def test_grafana_gets_types_that_it_reads(cpu):
    sql = """SELECT DATE '2024-03-01', TIME '10:30', INTERVAL '1 day', '\\x01'::bytea, ARRAY[1], '{"a":1}'::jsonb, NULL,
        'f47ac10b-58cc-4372-a567-0e02b2c3d479'::uuid, TIMESTAMPTZ '2024-03-01', 2::smallint, true"""
    rows = grafana_query(cpu, sql)
    assert rows.schema.types == [
        pa.timestamp("ns"),
        *[pa.string()] * 7,
        pa.timestamp("ns", "UTC"),
        pa.int16(),
        pa.bool_(),
    ]
    assert tuples(rows)[0][:7] == (datetime(2024, 3, 1), "10:30:00", "1 day", "\\x01", "{1}", '{"a": 1}', None)
    assert grafana_query(cpu, "SET result_types = simple; " + sql, headers=()).equals(rows)
    assert grafana_query(cpu, "SELECT usage FROM cpu", headers=()).schema.types == [pa.decimal128(5, 2)]
    assert grafana_query(cpu, "SELECT repeat('x', 100) FROM generate_series(1, 100000)").num_rows == 100_000


def test_grafanas_editor(cpu):
    tables = as_grafana(cpu, "CommandGetTables", (4, "BASE TABLE"), (4, "table"))
    assert tables["table_name"].to_pylist() == ["cpu"]
    assert as_grafana(cpu, "CommandGetSqlInfo").num_rows > 77
    listed = grafana_query(cpu, "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'")
    assert tuples(listed) == [("cpu",)]
    with pytest.raises(pa.ArrowInvalid, match="usgae"):
        flight.connect(cpu.flight_url).get_flight_info(command("CommandStatementQuery", [(1, "SELECT usgae FROM cpu")]))


def test_metabases_sync(cpu, cursor):
    def read(sql, *columns):
        return tuples(cursor.execute(sql).fetch_arrow_table().select(columns))

    assert read("SHOW TABLES", "table_schema", "table_name") == [("public", "cpu")]
    assert read('DESCRIBE "public"."cpu"', "column_name", "data_type", "is_nullable") == [
        *[("time", "timestamp", "NO"), ("host", "text", "YES"), ("usage", "numeric(5,2)", "YES")]
    ]
    columns = """SELECT "column_name" AS "name", "ordinal_position" - 1 AS "database-position",
        upper("data_type") AS "t"
        FROM "information_schema"."columns" WHERE "table_schema" IN ('public') AND "table_name" IN ('cpu') ORDER BY 2"""
    assert read(columns, "name", "database-position") == [("time", 0), ("host", 1), ("usage", 2)]
    question = (
        'SELECT "public"."cpu"."host" AS "host", COUNT(*) AS "count" FROM "public"."cpu" GROUP BY "public"."cpu"."host"'
    )
    assert read(question, "host", "count") == [("a", 3)]


def test_type_info(server):
    types = as_grafana(server, "CommandGetXdbcTypeInfo")
    assert types["data_type"].to_pylist() == sorted(types["data_type"].to_pylist())
    server.rows("SELECT " + ", ".join(f"NULL::{name}" for name in types["type_name"].to_pylist()))
