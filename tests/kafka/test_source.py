"""Reading a topic of JSON or CSV."""

import json
from datetime import datetime
from decimal import Decimal

import pytest

from tests.kafka.pipes import FAILURE, Pipes
from tests.server import Server

NUMBERS = "SELECT n FROM numbers ORDER BY n"


def numbered(numbers):
    return [json.dumps({"n": n}) for n in numbers]


def rows(*numbers):
    return [(n,) for n in numbers]


@pytest.fixture(autouse=True)
def numbers(server):
    server.table("CREATE STREAM numbers (n INT NOT NULL CHECK (n >= 0))")


def test_json_from_the_earliest_offset_with_rejects_position_and_lag(pipes, server, broker):
    server.table("CREATE STREAM readings (ts TIMESTAMP, sid INT, val NUMERIC(10,2) CHECK (val >= 0), note TEXT)")
    topic = broker.create_topic(2)
    bad: list[bytes] = [b'{"ts": ', b'{"ts": "2026-03-01", "sid": "x"}', b'{"ts": "2026-03-01", "val": -1}', b"\xff"]
    first = '{"ts": "2026-03-01T10:00:00Z", "sid": 1, "val": 20.5, "note": "caf\\u00e9"}'
    broker.send(topic, [first, *bad, {"key": "k"}, '{"sid": 2, "ts": "2026-03-01 11:00"}'])
    pipes.source("readings", topic, format="json")
    broker.send(topic, ['{"ts": 1772366400000, "sid": 3, "val": "7"}'], partition=1)
    expected = [
        (datetime(2026, 3, 1, 10), 1, Decimal("20.5"), "café"),
        (datetime(2026, 3, 1, 11), 2, None, None),
        (datetime(2026, 3, 1, 12), 3, Decimal(7), None),
    ]
    pipes.until_rows("SELECT * FROM readings ORDER BY sid", expected)
    pipes.until_rejects({1: "not valid JSON", 2: '"x"', 3: "val >= 0", 4: "UTF-8", 5: "no value"})
    assert [message for _, message, _ in pipes.rejects()] == [*bad, b"k"]
    pipes.until_rows("SELECT state, lag, lag_unit, last_error FROM system.sources", [("running", 0, "messages", None)])
    position = json.loads(pipes.status()["position"])
    assert (position[f"{topic}/0"], position[f"{topic}/1"]) == ("7", "1")


def test_csv(pipes, server, broker):
    server.table("CREATE TABLE notes (id INT, note TEXT)")
    topic = broker.create_topic()
    broker.send(topic, ['1,"a, ""b"""\r\n', "2,", "3", '4,""'])
    pipes.source("notes", topic, format="csv")
    pipes.until_rows("SELECT * FROM notes ORDER BY id", [(1, 'a, "b"'), (2, None), (4, "")])
    pipes.until_rejects({2: "1 fields where 2"})


def test_each_compression(pipes, broker):
    topic = broker.create_topic()
    for i, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = broker.producer({"compression.type": codec})
        for message in numbered(range(5000 * i, 5000 * (i + 1))):
            producer.produce(topic, message)
        producer.flush()
    pipes.source("numbers", topic)
    pipes.until_rows(NUMBERS, rows(*range(20000)))


def test_a_tombstone_deletes_its_key(pipes, server, broker):
    server.table("CREATE TABLE latest (id TEXT PRIMARY KEY, n INT) WITH (on_conflict = 'replace')")
    topic = broker.create_topic()
    written = [json.dumps({"id": key, "n": n}) for n, key in enumerate("abcda")]
    broker.send(topic, [*written, {"key": "b"}, {"key": '{"id": "c"}'}, {"key": '"d"'}, {"key": "never"}])
    pipes.source("latest", topic)
    pipes.until_rows("SELECT * FROM latest", [("a", 4)])
    assert not pipes.rejects()


def test_only_committed_transactions_are_read(pipes, server, broker):
    topic = broker.create_topic()
    producer = broker.producer({"transactional.id": topic})
    producer.init_transactions()

    def begin_with(n):
        producer.begin_transaction()
        producer.produce(topic, *numbered([n]))
        producer.flush()

    begin_with(1)
    producer.commit_transaction()
    begin_with(2)
    producer.abort_transaction()
    begin_with(3)
    pipes.source("numbers", topic)
    pipes.until(lambda: json.loads(pipes.status()["position"] or "{}").get(f"{topic}/0"), "4")
    assert server.rows(NUMBERS) == rows(1)
    producer.commit_transaction()
    pipes.until(lambda: json.loads(pipes.status()["position"])[f"{topic}/0"], "6")

    # The last marker expires, and nothing was lost.
    server.table("ALTER SOURCE feed PAUSE")
    broker.delete_before(topic, 0, 6)
    broker.send(topic, numbered([4]))
    server.table("ALTER SOURCE feed RESUME")
    pipes.until_rows(NUMBERS, rows(1, 3, 4))


def test_shares_of_the_partitions_and_new_ones(pipes, server, broker):
    topic = broker.create_topic(3)
    shares = {"every": "", "odd": "1 mod 2", "listed": "0, 2-3"}
    for name, share in shares.items():
        server.table(f"CREATE STREAM {name}_rows (n INT)")
        pipes.source(f"{name}_rows", topic, f"{name}_feed", **({"partitions": share} if share else {}))
    broker.send(topic, [{"value": value, "partition": n} for n, value in enumerate(numbered(range(3)))])
    pipes.until_error("retrying", "partitions names 3, but topic", "listed_feed")
    pipes.until_rows("SELECT n FROM listed_rows ORDER BY n", rows(0, 2))

    broker.grow_topic(topic, 6)
    broker.send(topic, [{"value": value, "partition": n} for n, value in enumerate(numbered(range(6))) if n >= 3])
    for name, expected in {"every": range(6), "odd": [1, 3, 5], "listed": [0, 2, 3]}.items():
        pipes.until_rows(f"SELECT n FROM {name}_rows ORDER BY n", rows(*expected))
    pipes.until_rows("SELECT DISTINCT state FROM system.sources", [("running",)])


@pytest.mark.parametrize("partition", [0, 1, 2], ids=["read from", "empty so far", "made meanwhile"])
def test_an_expired_offset_pauses_until_it_is_given_up(pipes, server, broker, partition):
    topic = broker.create_topic(2)
    broker.send(topic, numbered([0, 1]))
    broker.delete_before(topic, 0, 1)
    pipes.source("numbers", topic)
    pipes.until_rows(NUMBERS, rows(1))
    server.table("ALTER SOURCE feed PAUSE")
    broker.grow_topic(topic, 3)
    broker.send(topic, numbered([2, 3]), partition)
    lost = 2 if partition == 0 else 0
    broker.delete_before(topic, partition, lost + 1)
    server.table("ALTER SOURCE feed RESUME")
    error = pipes.until_error("paused", f"no longer has offset {lost} of {topic}/{partition}")
    assert server.rows(NUMBERS) == rows(1)

    server.table(f"ALTER SOURCE feed SET ({error.partition('messages, set ')[2]})")
    server.table("ALTER SOURCE feed RESUME")
    pipes.until_rows(NUMBERS, rows(1, 3))
    server.kill()
    server.start()
    broker.send(topic, numbered([4]), partition)
    pipes.until_rows(NUMBERS, rows(1, 3, 4))


@pytest.mark.parametrize("watching", [True, False])
def test_a_topic_made_again_is_not_the_same_topic(pipes, server, broker, watching):
    topic = broker.create_topic()
    broker.send(topic, numbered([1]))
    pipes.source("numbers", topic)
    pipes.until_rows(NUMBERS, rows(1))
    if not watching:
        server.stop()
    broker.delete_topic(topic)
    broker.create_topic(name=topic)
    broker.send(topic, numbered([2, 3]))
    if not watching:
        server.start()
    pipes.until_error("paused", "deleted and made again")
    assert server.rows(NUMBERS) == rows(1)
    server.table("DROP SOURCE feed")
    pipes.source("numbers", topic)
    pipes.until_rows(NUMBERS, rows(1, 2, 3))


def test_a_topic_that_is_missing_is_waited_for_and_not_made(pipes, broker):
    pipes.source("numbers", "later")
    pipes.until_error("retrying", "topic later does not exist")
    broker.send(broker.create_topic(name="later"), numbered([1]))
    pipes.until_rows(NUMBERS, rows(1))


def test_wrong_options_are_refused_by_name(pipes, server):
    for options, words in [
        ({"brokers": "kafka://127.0.0.1:1"}, "list of host:port"),
        ({"brokers": "127.0.0.1:port"}, "brokers:"),
        ({"partitions": "0;1"}, 'partitions has "0;1"'),
        ({"partitions": "2 mod 2"}, "names no partition"),
        ({"partitions": "3-1"}, "names no partition"),
        ({"partitions": "0", "start_offsets": "1:5"}, "not among partitions"),
        ({"start_offsets": "5"}, "not partition:offset"),
        ({"format": "protobuf"}, "protobuf"),
        ({"format": "avro"}, "schema_registry is missing"),
        ({"schema_registry": "http://127.0.0.1:1"}, "no use with format = 'json'"),
        ({"encodings": "n = ms"}, "for format = 'debezium'"),
        ({"format": "debezium", "encodings": "n = ms"}, "unit of time"),
        ({"format": "debezium", "encodings": "m = text"}, "no column"),
        ({"sasl": "plain", "user": "u"}, "go together"),
        ({"tls_cert": "client.pem"}, "go together"),
        ({"tls_ca": "client.key"}, "no certificate"),
        ({"tls_ca": "../ca.pem"}, "not under the folder"),
    ]:
        with pytest.raises(FAILURE, match=words):
            pipes.source("numbers", "readings", **options)
    with pytest.raises(FAILURE, match="topic must be one name"):
        pipes.source("numbers", "a,b")
    for options, words in [
        ({"format": "debezium"}, "debezium"),
        ({"transaction_timeout": "soon"}, "transaction_timeout must"),
        ({"max_message_bytes": "1MB"}, "max_message_bytes must"),
    ]:
        with pytest.raises(FAILURE, match=words):
            pipes.sink("numbers", "readings", **options)
    assert not server.rows("SELECT name FROM system.sources")


def test_batches_that_unpack_to_far_more_than_the_memory(broker, tmp_path):
    topic, padding, count = broker.create_topic(3), " " * 100_000, 4000
    producer = broker.producer({"compression.type": "zstd", "linger.ms": 20})
    for n in range(count):
        producer.produce(topic, f'{{"n": {n}}}{padding}', partition=n % 3)
        if n % 300 == 299:
            assert producer.flush(120) == 0
    small = Server(tmp_path / "small", "--memory", "128MiB")
    try:
        pipes = Pipes(small, broker)
        small.table("CREATE STREAM numbers (n INT)")
        pipes.source("numbers", topic)
        pipes.until_rows("SELECT count(*), count(DISTINCT n) FROM numbers", [(count, count)])
        assert small.peak_memory() < 256 << 20
        producer = broker.producer({"compression.type": "zstd", "message.max.bytes": 30 << 20})
        producer.produce(topic, padding * 200, partition=0)
        assert producer.flush(120) == 0
        pipes.until_error("paused", "more than 16 MiB")
    finally:
        small.stop()
