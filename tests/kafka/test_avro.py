"""Avro in both directions, against Confluent's serializers and a registry of our own."""

import json
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.kafka.pipes import FAILURE
from tests.kafka.registry import PASSWORD, logical, record

ID = UUID("0198c0de-0000-7000-8000-00000000beef")
NOON = datetime(1969, 7, 20, 12, 0, 0, 123000)


def test_every_type(pipes, server, broker, registry):
    point = record("Point", x="int", seen=logical("int", "date"))
    cases = {
        "flag": ("BOOLEAN", "boolean", True, "true"),
        "small": ("INT", "int", -5, "-5"),
        "large": ("BIGINT", "long", 2**63 - 1, "9223372036854775807"),
        "single": ("REAL", "float", 0.1, "0.1"),
        "widened": ("DOUBLE", "float", 0.1, "0.10000000149011612"),
        "wide": ("DOUBLE", "double", float("-inf"), "-Infinity"),
        "note": ("TEXT", ["null", "string"], 'é "q" \\', 'é "q" \\'),
        "nothing": ("TEXT", ["null", "string"], None, None),
        "either": ("TEXT", ["int", "string"], 7, "7"),
        "raw": ("BYTEA", "bytes", b"\0\xff", "\\x00ff"),
        "color": ("TEXT", {"type": "enum", "name": "Color", "symbols": ["RED", "BLUE"]}, "BLUE", "BLUE"),
        "price": ("NUMERIC(38,9)", logical("bytes", "decimal", precision=38, scale=9),
                  Decimal("-12345678901234567.000000001"), "-12345678901234567.000000001"),
        "packed": ("NUMERIC(6,2)", logical("fixed", "decimal", name="P", size=4, precision=6, scale=2),
                   Decimal("10.50"), "10.50"),
        "day": ("DATE", logical("int", "date"), date(1969, 12, 31), "1969-12-31"),
        "wakes": ("TIME", logical("int", "time-millis"), time(6, 30, 0, 5000), "06:30:00.005"),
        "sleeps": ("TIME", logical("long", "time-micros"), time(23, 0, 0, 1), "23:00:00.000001"),
        "instant": ("TIMESTAMPTZ", logical("long", "timestamp-millis"), NOON.replace(tzinfo=UTC),
                    "1969-07-20 12:00:00.123+00"),
        "wall": ("TIMESTAMP", logical("long", "local-timestamp-micros"), -1, "1969-12-31 23:59:59.999999"),
        "exact": ("TIMESTAMP(9)", logical("long", "timestamp-nanos"), 1, "1970-01-01 00:00:00.000000001"),
        "span": ("INTERVAL", logical("fixed", "duration", name="D", size=12), struct.pack("<3I", 14, 2, 1500),
                 "1 year 2 mons 2 days 00:00:01.5"),
        "id": ("UUID", logical("string", "uuid"), ID, str(ID)),
        "tags": ("TEXT[]", {"type": "array", "items": ["null", "string"]}, ["a,b", None], '{"a,b",NULL}'),
        "counts": ("JSONB", {"type": "map", "values": "long"}, {"b": 2, "a": 1}, '{"a": 1, "b": 2}'),
        "place": ("JSONB", point, {"x": 1, "seen": date(2026, 3, 1)}, '{"x": 1, "seen": "2026-03-01"}'),
        "document": ("JSONB", "string", '{"k":[1]}', '{"k": [1]}'),
        "void": ("JSONB", "string", "null", "null"),
        "connect": ("TIMESTAMP", {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}, 10**12,
                    "1970-01-12 13:46:40"),
    }  # fmt: skip
    server.table(f"CREATE TABLE everything ({', '.join(f'{name} {case[0]}' for name, case in cases.items())})")
    topic = broker.create_topic()
    serialize = registry.serializer(topic, record("Row", **{name: case[1] for name, case in cases.items()}))
    broker.send(topic, [serialize({name: case[2] for name, case in cases.items()})])
    pipes.source("everything", topic, format="avro", schema_registry=registry.url)
    texts = ", ".join(f"{name}::text" for name in cases)
    pipes.until_rows(f"SELECT {texts} FROM everything", [tuple(case[3] for case in cases.values())])


def test_schemas_evolve_and_bad_messages_are_rejected(pipes, server, broker, registry):
    server.table("CREATE TABLE users (id BIGINT PRIMARY KEY, name TEXT, city TEXT DEFAULT 'none')")
    topic = broker.create_topic()
    first = registry.serializer(topic, record("User", id="int", name="string"))
    second = registry.serializer(topic, record("User", city="string", name="string", id="long"))
    renamed = record("User", id="long", full_name="string")
    renamed["fields"][1]["aliases"] = ["name"]
    key = registry.serializer(topic, record("Key", id="long"), MessageField.KEY)

    city = {"type": "enum", "name": "City", "symbols": ["Oslo", "Lima"]}
    registry.register("city", {"schema": json.dumps(city)})
    references = [{"name": "City", "subject": "city", "version": 1}]
    referring = {"schema": json.dumps(record("User", id="long", city="City")), "references": references}
    protobuf = {"schema": 'syntax = "proto3";', "schemaType": "PROTOBUF"}

    def framed(schema, body):
        return struct.pack(">bI", 0, registry.register("others", schema)) + body

    good = first({"id": 1, "name": "a"})
    messages = [
        good,
        second({"id": 2, "name": "b", "city": "Rome"}),
        registry.serializer(topic, renamed)({"id": 3, "full_name": "c"}),
        framed(referring, b"\x08\x02"),
        b'{"id": 5}',
        good[:-1],
        good + b"\0",
        struct.pack(">bI", 0, 999),
        framed(protobuf, b""),
        framed({"schema": '"long"'}, b"\x02"),
        struct.pack(">bI", 0, 2**31),
        registry.serializer(topic, record("User", id="long", unused=logical("int", "date")))(
            {"id": 7, "unused": 10**9}
        ),
        first({"id": 6, "name": "gone"}),
        {"key": key({"id": 6})},
    ]
    broker.send(topic, messages)
    pipes.source("users", topic, format="avro", schema_registry=registry.url)
    reasons = [
        "zero byte",
        "does not fit",
        "left over",
        "no schema 999",
        "PROTOBUF",
        "not an Avro record",
        "its schema's id",
    ]
    pipes.until_rejects(dict(enumerate(reasons, 4)))
    expected = [(1, "a", "none"), (2, "b", "Rome"), (3, "c", "none"), (4, None, "Lima"), (7, None, "none")]
    pipes.until_rows("SELECT * FROM users ORDER BY id", expected)


def test_a_registry_that_is_down_holds_the_source_and_rejects_nothing(pipes, server, broker, registry):
    server.table("CREATE STREAM numbers (n INT)")
    topic = broker.create_topic()
    broker.send(topic, [registry.serializer(topic, record("Row", n="int"))({"n": 1})])
    registry.refusal = 503
    pipes.source("numbers", topic, format="avro", schema_registry=registry.url)
    pipes.until(lambda: "cannot get schema 1" in (pipes.status()["last_error"] or ""))
    assert PASSWORD not in str(pipes.status())
    registry.refusal = None
    pipes.until_rows("SELECT n FROM numbers", [(1,)])
    assert not pipes.rejects()


def test_a_sink_writes_what_confluent_reads_and_a_source_reads_it_back(pipes, server, broker, registry):
    cases = {
        "id": ("SMALLINT PRIMARY KEY", "7", 7),
        "flag": ("BOOLEAN", "true", True),
        "large": ("BIGINT", "-9007199254740993", -9007199254740993),
        "single": ("REAL", "0.5", 0.5),
        "wide": ("DOUBLE", "Infinity", float("inf")),
        "price": ("NUMERIC(10,2)", "-1.05", Decimal("-1.05")),
        "huge": ("NUMERIC(38,0)", "9" * 38, Decimal("9" * 38)),
        "note": ("VARCHAR(5)", "é", "é"),
        "raw": ("BYTEA", "\\x00ff", b"\0\xff"),
        "day": ("DATE", "1969-12-31", date(1969, 12, 31)),
        "wakes": ("TIME", "06:30:00.000001", time(6, 30, 0, 1)),
        "wall": ("TIMESTAMP", str(NOON), NOON),
        "instant": ("TIMESTAMPTZ", str(NOON), NOON.replace(tzinfo=UTC)),
        "exact": ("TIMESTAMPTZ(9)", "1970-01-01 00:00:00.000000001", 1),
        "span": ("INTERVAL", "-1 day 02:00", "-1 days +02:00:00"),
        "token": ("UUID", str(ID), ID),
        "config": ("JSONB", '{"a":1}', '{"a": 1}'),
        "marks": ("NUMERIC(3,1)[]", "{1.5,NULL}", [Decimal("1.5"), None]),
    }
    for table in ["things", "mirror"]:
        server.table(f"CREATE TABLE {table} ({', '.join(f'{name} {case[0]}' for name, case in cases.items())})")
    server.table(
        f"INSERT INTO things VALUES ({', '.join(repr(case[1]) for case in cases.values())})".replace("\\\\", "\\")
    )
    topic, options = broker.create_topic(), {"format": "avro", "schema_registry": registry.url}
    pipes.sink("things", topic, **options)
    pipes.source("mirror", topic, **options)
    texts = ", ".join(f"{name}::text" for name in cases)
    pipes.until_rows(f"SELECT {texts} FROM mirror", server.rows(f"SELECT {texts} FROM things"))
    server.table("UPDATE things SET id = 8")
    pipes.until_rows("SELECT id FROM mirror", [(8,)])

    deserialize, message = AvroDeserializer(SchemaRegistryClient({"url": registry.url})), broker.committed(topic)[0]
    assert deserialize(message.key(), SerializationContext(topic, MessageField.KEY)) == {"id": 7}
    value = deserialize(message.value(), SerializationContext(topic, MessageField.VALUE))
    assert value.pop("_cursor") > 0
    assert value == {name: case[2] for name, case in cases.items()} | {"_op": "upsert"}
    assert set(registry.subjects) == {f"{topic}-key", f"{topic}-value"}


def test_a_sink_whose_schema_is_not_taken(pipes, server, broker, registry):
    options = {"format": "avro", "schema_registry": registry.url}
    server.table('CREATE TABLE odd ("two words" INT)')
    with pytest.raises(FAILURE, match="two words"):
        pipes.sink("odd", "odd", **options)
    server.table("CREATE TABLE plain (n INT)")
    registry.refusal = 409
    pipes.sink("plain", broker.create_topic(), **options)
    pipes.until_error("paused", "did not take a schema", "out")
