"""The two plain Flight calls: the one-trip DoGet and the endless DoPut."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import flight

from tests.server import ticket, tuples

SCHEMA = pa.schema({"n": pa.int64()})


class Producer:
    def __init__(self, server):
        self.writer, self.replies = server.client.do_put(flight.FlightDescriptor.for_path("s"), SCHEMA)

    def send(self, values, **mark):
        self.writer.write_with_metadata(pa.record_batch([values], SCHEMA), json.dumps(mark).encode() if mark else b"")

    def reply(self):
        reply = self.replies.read()
        if reply is None:
            self.writer.close()
        return json.loads(reply.to_pybytes())


@pytest.fixture
def stream(server):
    server.table("CREATE STREAM s (n BIGINT CHECK (n >= 0))")
    return server


def test_json_parameters(server):
    server.table("CREATE TABLE t (ts TIMESTAMP, n INT, price NUMERIC(30,2), note TEXT, ok BOOLEAN)")
    written = server.table("INSERT INTO t VALUES (?, ?, ?, ?, ?)", "2024-01-02T03:04:05", 7, 10**25 + 1, None, True)
    assert written.schema.metadata == {b"freshet.affected": b"1"}
    rows = server.rows("SELECT * FROM t WHERE ts > ? AND n < ? AND price > ?", "2024-01-01", 7.5, 0.1)
    assert rows == [(datetime(2024, 1, 2, 3, 4, 5), 7, Decimal(10**25 + 1), None, True)]


def test_a_large_result_is_the_same_in_one_trip(server, cursor):
    n = np.arange(300_000)
    hosts = pa.DictionaryArray.from_arrays(pa.array(n % 50, mask=n % 50 == 0), [f"host_{i}" for i in range(50)])
    cursor.execute("CREATE STREAM cpu (host TEXT, n BIGINT) WITH (series = 'host')")
    table = pa.table({"host": hosts, "n": n})
    cursor.adbc_ingest("cpu", table, mode="append")
    plain = cursor.execute("SELECT * FROM cpu").fetch_arrow_table()
    assert plain.schema.types == [pa.string(), pa.int64()]
    assert plain.sort_by("n").equals(table.cast(plain.schema))
    one_trip = server.table("SELECT * FROM cpu")
    assert one_trip.cast(plain.schema).sort_by("n").equals(plain.sort_by("n"))
    assert one_trip.to_pandas()["host"].nunique() == 49


def test_a_feed_in_one_trip(stream):
    feed = stream.client.do_get(ticket("SELECT n, count(*) FROM s GROUP BY n EMIT CHANGES"))
    assert b"freshet.key" in feed.schema.field("n").metadata
    assert feed.read_chunk().data.num_rows == 0
    producer = Producer(stream)
    producer.send([5, 5])
    assert tuples(feed.read_chunk().data) == [(5, 2, "upsert", producer.reply()["cursor"])]
    producer.writer.close()
    stream.stop()
    with pytest.raises(flight.FlightUnavailableError, match="shutting down"):
        feed.read_chunk()


def test_a_subscriber_that_stops_reading_holds_up_nobody(stream, cursor):
    feed = stream.client.do_get(ticket("SELECT n FROM s EMIT CHANGES"))
    for _ in range(8):
        cursor.adbc_ingest("s", pa.table({"n": np.arange(500_000)}), mode="append")
    assert stream.rows("SELECT count(*) FROM s") == [(4_000_000,)]
    stream.stop()
    with pytest.raises(flight.FlightError):
        feed.read_all()


def test_batches_are_pipelined_and_visible_once_acknowledged(stream):
    producer = Producer(stream)
    for n in range(200):
        producer.send([n])
    cursors = []
    for n in range(200):
        cursors.append(producer.reply()["cursor"])
        assert stream.rows("SELECT count(*) FROM s WHERE n = ?", n) == [(1,)]
    assert cursors == sorted(set(cursors))
    producer.writer.close()


def test_the_first_failure_ends_the_stream(stream):
    producer = Producer(stream)
    with contextlib.suppress(pa.ArrowInvalid):  # A later write may be the one to learn of the failure.
        for values in [[1], [2, -2], [3]]:
            producer.send(values)
    with pytest.raises(pa.ArrowInvalid, match="-2"):
        producer.writer.close()
    assert stream.rows("SELECT n FROM s") == [(1,)]


def test_a_producer_resumes_exactly_once_after_a_crash(stream):
    producer = Producer(stream)
    for offset in range(100):
        producer.send([offset], producer="p0", offset=offset)
    assert not any(producer.reply()["duplicate"] for _ in range(50))
    stream.kill()
    with contextlib.suppress(flight.FlightError):
        producer.writer.close()
    stream.start()

    [(committed,)] = stream.rows("SELECT committed_offset FROM system.producers WHERE producer = 'p0'")
    assert committed >= 49
    producer = Producer(stream)
    for offset in range(120):
        producer.send([offset], producer="p0", offset=offset)
        assert producer.reply()["duplicate"] == (offset <= committed)
    producer.writer.close()
    assert stream.rows("SELECT n FROM s ORDER BY n") == [(n,) for n in range(120)]


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ({"producer": "p0", "first_offset": 40, "offset": 45}, "41"),
        ({"producer": "p0", "ofset": 45}, "ofset"),
        ({"producer": "p0"}, "needs a producer and an offset"),
    ],
)
def test_a_doubtful_mark_stores_nothing(stream, mark, message):
    producer = Producer(stream)
    producer.send([1], producer="p0", offset=41)
    producer.reply()
    producer.send([2], **mark)
    with pytest.raises(pa.ArrowInvalid, match=message):
        producer.reply()
    assert stream.rows("SELECT n FROM s") == [(1,)]


def test_large_results_side_by_side_keep_their_own_bytes(server):
    """A batch's buffers go back to a shared pool only once they have left."""

    def read(factor):
        sql = f"SELECT n, n * {factor} AS m, ARRAY[n * {factor}] AS a FROM generate_series(1, 500000) n"
        client = flight.connect(server.flight_url)
        client.do_get(ticket(sql)).cancel()
        rows = client.do_get(ticket(sql)).read_all()
        expected = rows["n"].to_numpy() * factor
        return all((values.to_numpy() == expected).all() for values in (rows["m"], pc.list_flatten(rows["a"])))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(read, range(2, 6)))


def test_tables_are_flights(server):
    server.table('CREATE TABLE "a""b" AS SELECT 1 AS n')
    [listed] = server.client.list_flights()
    assert listed.descriptor.path == [b"public", b'a"b']
    for info in (listed, server.client.get_flight_info(listed.descriptor)):
        assert server.client.do_get(info.endpoints[0].ticket).read_all().to_pylist() == [{"n": 1}]
