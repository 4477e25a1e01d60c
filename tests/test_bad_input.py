"""Bad input gets an error that names the cause; nothing is stored, and the server stays up."""

import struct

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight


@pytest.fixture(autouse=True)
def _nothing_is_stored(server):
    server.table("CREATE TABLE t (n SMALLINT, note TEXT); INSERT INTO t VALUES (1, 'kept')")
    yield
    assert server.rows("SELECT * FROM t") == [(1, "kept")]
    server.kill()
    server.start()
    assert server.rows("SELECT * FROM t") == [(1, "kept")]


def test_bad_sql(cursor):
    for sql, message in [
        ("SELEC 1", r"syntax error.*SELEC.*character 1\b"),
        ("SELECT notte FROM t", r'notte.*character 8.*"note"'),
        ("SELECT * FROM missing", "missing.* does not exist"),
        ("SELECT n + note FROM t", "text"),
        ("INSERT INTO t VALUES (2, 'a'), (1 / 0, 'b')", "division by zero"),
        ("INSERT INTO t SELECT n * 70000, note FROM t", "70000"),
        ("CREATE TRIGGER x AFTER INSERT ON t EXECUTE FUNCTION f()", "not supported"),
        (f"SELECT '{'é' * 50_000}'::int", "integer"),
    ]:
        with pytest.raises(dbapi.ProgrammingError, match=message):
            cursor.execute(sql)


def test_an_error_in_the_rows_is_not_a_short_result(server):
    with pytest.raises(pa.ArrowInvalid, match="division by zero"):
        server.table("SELECT 1 / (n - 1) FROM t")


def test_expressions_that_are_too_deep(server):
    depth = 150_000
    for sql in [
        "SELECT " + "1+" * depth + "1",
        "SELECT " + "(" * depth + "1" + ")" * depth,
        "SELECT " + "NOT " * depth + "true",
        "SELECT 1" + "::int" * depth,
        "SELECT * FROM " + "(SELECT * FROM " * depth + "t" + ") s" * depth,
    ]:
        with pytest.raises(pa.ArrowInvalid, match=r"deep|complex|nest"):
            server.table(sql)


def test_mistyped_batches(cursor):
    for table, message in [
        (pa.table({"n": [2, 70000]}), r"(?=.*row 2)(?=.*\"n\")(?=.*70000)"),
        (pa.table({"n": ["2", "two"]}), r"(?=.*row 2)(?=.*\"n\")(?=.*two)"),
        (pa.table({"n": [b"2"]}), "bytea"),
        (pa.table({"n": [[2]]}), r"bigint\[\]"),
        (pa.table({"n": [{"a": 2}]}), "json"),
        (pa.table({"m": [2]}), '"m"'),
    ]:
        with pytest.raises(dbapi.ProgrammingError, match=message):
            cursor.adbc_ingest("t", table, mode="append")


def test_a_late_bad_batch_undoes_the_whole_load(cursor):
    batches = [pa.record_batch({"n": [n] * 1000}) for n in [2, 3, 70000]]
    with pytest.raises(dbapi.ProgrammingError, match="70000"):
        cursor.adbc_ingest("t", pa.Table.from_batches(batches), mode="append")


def test_a_source_that_fails_replaces_nothing(cursor):
    def batches():
        yield pa.record_batch({"n": [2]})
        raise OSError("the source broke")

    with pytest.raises((OSError, dbapi.Error), match="the source broke"):
        cursor.adbc_ingest("t", pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()), "replace")


def test_malformed_batches(server):
    def text(data, *offsets):
        buffers = [None, pa.py_buffer(struct.pack(f"{len(offsets)}i", *offsets)), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)

    for column, message in [
        (text(b"abc", 0, 3, 1, 3), 'column "note".*offsets do not ascend'),
        (text(b"a\xff", 0, 1, 2), 'column "note".*row 2.*UTF-8'),
        (pa.DictionaryArray.from_arrays([0, 9], ["a"], safe=False), 'column "note".*row 2 has the code 9'),
    ]:
        batch = pa.record_batch({"note": column})
        writer, _ = server.client.do_put(flight.FlightDescriptor.for_path("t"), batch.schema)
        writer.write_batch(batch)
        with pytest.raises(pa.ArrowInvalid, match=message):
            writer.close()


def test_bad_tickets(server):
    for ticket, message in [
        (b"SELECT 1", "is not a Flight SQL command or ticket"),
        (b'{"sql": "SELECT 1"', "the ticket is not a query"),
        (b'{"query": "SELECT 1"}', 'unknown field "query"'),
        (b'{"sql": "SELECT ?", "params": [[1]]}', "array or object as parameter 1"),
        (b'{"sql": "SELECT ?"}', "parameter"),
    ]:
        with pytest.raises(pa.ArrowInvalid, match=message):
            server.client.do_get(flight.Ticket(ticket))
