"""Debezium's change events, written out here. test_debezium_live.py has Debezium write them."""

import base64
import json
from decimal import Decimal
from hashlib import md5
from uuid import UUID

import pytest
from confluent_kafka.serialization import MessageField

from tests.kafka.registry import logical, record

UNAVAILABLE = "__debezium_unavailable_value"
ITEMS = "SELECT id, price::text, body FROM items ORDER BY id"
DECIMAL = "org.apache.kafka.connect.data.Decimal"


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


def struct(**fields):
    return {"type": "struct", "fields": [{"field": name, **schema} for name, schema in fields.items()]}


def named(base, name, **more):
    return {"type": base, "name": name, **more}


def wrapped(row, payload):
    envelope = struct(before=row, after=row, op={"type": "string"})
    return json.dumps({"schema": envelope, "payload": payload}, separators=(",", ":"))


class Writer:
    """Writes events of rows (ID, PRICE in hundredths, BODY), named in upper case as Oracle's are."""

    def __init__(self, form, topic, registry):
        self.form = form
        self.options = {
            "wrapped": {},
            "bare": {"encodings": "price = decimal(2)"},
            "avro": {"schema_registry": registry.url},
        }[form]
        price = logical("bytes", "decimal", precision=10, scale=2) | {"connect.name": DECIMAL}
        row = record("Value", ID="int", PRICE=["null", price], BODY=["null", "string"])
        envelope = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
        self._avro = registry.serializer(topic, envelope)
        self._avro_key = registry.serializer(topic, record("Key", ID="int"), MessageField.KEY)

    def _row(self, row):
        if row is None:
            return None
        key, price, body = row
        if price is not None:
            price = Decimal(price).scaleb(-2) if self.form == "avro" else unscaled(price)
        return {"ID": key, "PRICE": price, "BODY": body}

    def tombstone(self, key):
        if self.form == "avro":
            return {"key": self._avro_key({"ID": key})}
        wrapper = {"schema": struct(ID={"type": "int32"}), "payload": {"ID": key}}
        return {"key": json.dumps(wrapper if self.form == "wrapped" else {"ID": key})}

    def event(self, op, before=None, after=None, key=None, **more):
        payload = {"before": self._row(before), "after": self._row(after), "op": op}
        price = named("bytes", DECIMAL, parameters={"scale": "2"})
        row = struct(ID={"type": "int32"}, PRICE=price, BODY={"type": "string"})
        write = {"wrapped": lambda p: wrapped(row, p), "bare": json.dumps, "avro": self._avro}[self.form]
        return {"value": write(payload), **(self.tombstone(key) if key else {}), **more}


@pytest.fixture(autouse=True)
def items(server):
    server.table("CREATE TABLE items (id INT PRIMARY KEY, price NUMERIC(12,3), body TEXT)")


@pytest.mark.parametrize("form", ["wrapped", "bare", "avro"])
def test_a_history_gives_the_same_table_step_by_step_and_at_once(pipes, server, broker, registry, form):
    topic = broker.create_topic()
    writer = Writer(form, topic, registry)
    event, one = writer.event, (1, "-0.010", "a")
    history = [
        ([event("r", after=(9, 1, "old")), event("t")], []),
        ([event("r", after=(1, -1, "a")), event("r", after=(2, 200, "b"))], [one, (2, "2.000", "b")]),
        ([event("r", after=(1, -1, "a")), event("u", after=(2, 300, UNAVAILABLE))], [one, (2, "3.000", "b")]),
        ([event("u", (2, None, None), (3, 400, UNAVAILABLE))], [one, (3, "4.000", "b")]),
        ([event("d", (3, None, None), headers={"__debezium.newkey": '{"ID":4}'})], [one, (4, "4.000", "b")]),
        ([writer.tombstone(3), event("c", after=(4, 500, UNAVAILABLE))], [one, (4, "5.000", "b")]),
        ([event("m"), event("c", after=(5, None, "c")), event("d", key=1)], [(4, "5.000", "b"), (5, None, "c")]),
        ([writer.tombstone(5), event("u", after=(4, 600, None))], [(4, "6.000", None)]),
    ]
    pipes.source("items", topic, format="debezium", **writer.options)
    for events, expected in history:
        broker.send(topic, events)
        pipes.until_rows(ITEMS, expected)
    server.table("CREATE TABLE again (id INT PRIMARY KEY, price NUMERIC(12,3), body TEXT)")
    server.table("INSERT INTO again VALUES (77, 0, 'truncated')")
    pipes.source("again", topic, "replay", format="debezium", **writer.options)
    pipes.until_rows(ITEMS.replace("items", "again"), history[-1][1])
    assert not pipes.rejects()


def test_every_encoding_in_a_schema(pipes, server, broker):
    def debezium(base, name):
        return named(base, f"io.debezium.{name}")

    variable = struct(scale={"type": "int32"}, value={"type": "bytes"}) | {
        "name": "io.debezium.data.VariableScaleDecimal"
    }
    cases = [
        ("NUMERIC(38,0)", named("bytes", DECIMAL, parameters={"scale": "0"}), unscaled(-(10**37)), f"-1{'0' * 37}"),
        ("BIGINT", named("bytes", DECIMAL, parameters={"scale": "-2"}), unscaled(128), "12800"),
        ("NUMERIC(5,2)", named("bytes", DECIMAL, parameters={"scale": "2"}), 1.25, "1.25"),
        ("NUMERIC(9,4)", variable, {"scale": 3, "value": unscaled(1234)}, "1.2340"),
        ("NUMERIC(6,0)", {"type": "string"}, "1234", "1234"),
        ("BYTEA", {"type": "bytes"}, "AP8=", "\\x00ff"),
        ("DATE", debezium("int32", "time.Date"), -1, "1969-12-31"),
        ("DATE", named("int32", "org.apache.kafka.connect.data.Date"), 1, "1970-01-02"),
        ("DATE", debezium("string", "time.IsoDate"), "2026-03-01Z", "2026-03-01"),
        ("TIME", debezium("int32", "time.Time"), 1500, "00:00:01.5"),
        ("TIME", debezium("int64", "time.MicroTime"), 86_399_000_001, "23:59:59.000001"),
        ("TIME", debezium("int64", "time.NanoTime"), 1000, "00:00:00.000001"),
        ("TIMESTAMP", debezium("int64", "time.Timestamp"), -1, "1969-12-31 23:59:59.999"),
        ("TIMESTAMP", debezium("int64", "time.MicroTimestamp"), 10**12, "1970-01-12 13:46:40"),
        ("TIMESTAMP(9)", debezium("int64", "time.NanoTimestamp"), 1, "1970-01-01 00:00:00.000000001"),
        ("TIMESTAMPTZ", debezium("string", "time.ZonedTimestamp"), "2026-03-01T12:00:00+02:00",
         "2026-03-01 10:00:00+00"),
        ("INTERVAL", debezium("int64", "time.MicroDuration"), -90_000_500_000, "-25:00:00.5"),
        ("INTERVAL", debezium("string", "time.Interval"), "P1Y2M3DT4H5M6.78S", "1 year 2 mons 3 days 04:05:06.78"),
        ("JSONB", debezium("string", "data.Json"), '{"a":[1]}', '{"a": [1]}'),
        ("DATE[]", {"type": "array", "items": debezium("int32", "time.Date")}, [0, None], "{1970-01-01,NULL}"),
        ("JSON", debezium("string", "data.Json"), "null", "null"),
        ("BOOLEAN", {"type": "int16"}, 1, "true"),
    ]  # fmt: skip
    columns = {f"c{i}": case for i, case in enumerate(cases)}
    server.table(f"CREATE TABLE everything ({', '.join(f'{name} {case[0]}' for name, case in columns.items())})")
    row, topic = struct(**{name: case[1] for name, case in columns.items()}), broker.create_topic()
    after = {name: case[2] for name, case in columns.items()}
    infinite = after | {"c13": 9223372036825200000}
    events = [wrapped(row, {"op": op, "after": image}) for op, image in [("c", after), ("c", infinite), ("u", after)]]
    broker.send(topic, [*events, wrapped(row, {"op": "c", "after": after | {"c0": "*"}}), '{"id": 1}', "[", b"\0abcd"])
    pipes.source("everything", topic, format="debezium")
    reasons = ["between 1 and 9999", "primary key", "not base64", "no Debezium change event", "json", "schema_registry"]
    pipes.until_rejects(dict(enumerate(reasons, 1)))
    texts = ", ".join(f"{name}::text" for name in columns)
    assert server.rows(f"SELECT {texts} FROM everything") == [tuple(case[3] for case in cases)]


def test_without_a_schema_a_doubt_pauses_until_it_is_settled(pipes, server, broker):
    server.table("""CREATE TABLE people (id INT PRIMARY KEY, born TIMESTAMP, wakes TIME, owes NUMERIC(8,2), day DATE,
        photo BYTEA, seen TIMESTAMP)""")
    topic = broker.create_topic()
    images = [
        {"id": 1, "born": 1772366400000001, "owes": "12.50", "day": 1, "photo": "AP8="},
        {"id": 2, "seen": 1772366400001, "owes": {"scale": 1, "value": unscaled(15)}},
        {"id": 3, "born": -1000},
        {"id": 4, "wakes": 1000},
        {"id": 5, "owes": "1234"},
    ]
    broker.send(topic, [json.dumps({"op": "c", "after": image}) for image in images])
    pipes.source("people", topic, format="debezium")
    declared = []
    for stored, (column, encoding) in enumerate([("born", "ms"), ("wakes", "us"), ("owes", "text")], 2):
        pipes.until_error("paused", f'in column "{column}"; declare it in encodings')
        assert server.rows("SELECT count(*) FROM people") == [(stored,)]
        declared.append(f"{column} = {encoding}")
        server.table(f"ALTER SOURCE feed SET (encodings = '{', '.join(declared)}')")
        server.table("ALTER SOURCE feed RESUME")
    expected = [
        ("2026-03-01 12:00:00.000001 12.50 1970-01-02 \\x00ff",),
        ("2026-03-01 12:00:00.001 1.50",),
        ("1969-12-31 23:59:59",),
        ("00:00:00.001",),
        ("1234.00",),
    ]
    pipes.until_rows("SELECT concat_ws(' ', born, seen, wakes, owes, day, photo) FROM people ORDER BY id", expected)


def test_each_form_of_the_placeholder_keeps_the_stored_value(pipes, server, broker):
    server.table("""CREATE TABLE big (id INT PRIMARY KEY, n INT, raw BYTEA, doc JSONB, words TEXT[], numbers INT[],
        reals DOUBLE[], ids UUID[])""")
    server.table("INSERT INTO big VALUES (1, 0, 'x', '[1]', '{a}', '{1}', '{1.5}', ARRAY[gen_random_uuid()])")
    [(_, _, *stored)] = server.rows("SELECT * FROM big")
    after = {
        "n": 1,
        "raw": base64.b64encode(b"gone").decode(),
        "doc": "gone",
        "words": ["gone"],
        "numbers": list(b"gone"),
        "reals": [float(byte) for byte in b"gone"],
        "ids": [str(UUID(bytes=md5(b"gone").digest(), version=3))],
    }
    topic = broker.create_topic()
    broker.send(topic, [json.dumps({"op": "u", "after": after | {"id": key}}) for key in [1, 2]])
    pipes.source("big", topic, format="debezium", unavailable_value="gone")
    pipes.until_rows("SELECT * FROM big", [(1, 1, *stored)])
    assert [offset for offset, _, _ in pipes.rejects()] == [1], "a value that is stored nowhere cannot be kept"


def test_a_truncate_among_several_partitions_pauses(pipes, server, broker, registry):
    topic = broker.create_topic(2)
    writer = Writer("wrapped", topic, registry)
    broker.send(topic, [writer.event("c", after=(1, None, "a")), writer.event("t")])
    pipes.source("items", topic, format="debezium")
    pipes.until_error("paused", f"{topic}/0 at offset 1: a truncate")
    assert server.rows(ITEMS) == [(1, None, "a")]


def test_a_rejected_event_leaves_no_outdated_value_to_keep(pipes, server, broker):
    server.table("CREATE TABLE notes (id INT PRIMARY KEY, n SMALLINT, day DATE, body TEXT)")
    date, text = named("int32", "io.debezium.time.Date"), {"type": "string"}
    row, topic, endless = struct(day=date, unused=date, body=text), broker.create_topic(), 2**31 - 1
    images = [
        *({"id": key, "body": "old"} for key in [1, 2, 3]),
        {"id": 1, "n": 70_000, "body": "new"},
        {"id": 2, "day": endless, "body": "new"},
        {"id": 3, "unused": endless, "body": "new"},
        *({"id": key, "n": 1, "body": UNAVAILABLE} for key in [1, 2, 3]),
    ]
    events = [wrapped(row, {"op": "u", "after": image}) for image in images]
    broker.send(topic, [*events, {"key": '{"id": 3}', "value": b""}, "[1]", "5"])
    pipes.source("notes", topic, format="debezium")
    pipes.until_rejects({3: "70000", 4: "9999", 6: "no row", 7: "no row", 9: "json", 10: "array", 11: "number"})
    assert server.rows("SELECT id, n, body FROM notes") == [(3, 1, "new")]


def test_a_change_of_key_that_comes_twice(pipes, server, broker, registry):
    topic = broker.create_topic()
    event = Writer("wrapped", topic, registry).event
    move = [
        event("d", (1, None, None), headers={"__debezium.newkey": '{"ID":2}'}),
        event("c", after=(2, 5, UNAVAILABLE)),
    ]
    broker.send(topic, [event("c", after=(1, 1, "a")), *move, *move, event("c", after=(3, None, "z"))])
    pipes.source("items", topic, format="debezium")
    pipes.until_rows(ITEMS, [(2, "0.050", "a"), (3, None, "z")])
    assert not pipes.rejects()


def test_a_column_keeps_the_unit_that_was_guessed(pipes, server, broker):
    server.table("CREATE TABLE people (id INT PRIMARY KEY, born TIMESTAMP)")
    topic = broker.create_topic()
    broker.send(topic, [json.dumps({"op": "c", "after": {"id": 1, "born": 1772366400000001}})])
    pipes.source("people", topic, format="debezium")
    pipes.until_rows("SELECT count(*) FROM people", [(1,)])
    server.stop()
    server.start()
    broker.send(topic, [json.dumps({"op": "c", "after": {"id": 2, "born": 20 * 86400 * 10**6}})])
    pipes.until_error("paused", "other values were read as us")
    server.table("ALTER SOURCE feed SET (encodings = 'born = us')")
    server.table("ALTER SOURCE feed RESUME")
    pipes.until_rows("SELECT born::text FROM people WHERE id = 2", [("1970-01-21 00:00:00",)])


def test_bytes_that_come_as_text_pause(pipes, server, broker):
    server.table("CREATE TABLE blobs (raw BYTEA)")
    topic = broker.create_topic()
    broker.send(topic, [wrapped(struct(raw={"type": "string"}), {"op": "c", "after": {"raw": "00ff"}})])
    pipes.source("blobs", topic, format="debezium")
    pipes.until_error("paused", "binary.handling.mode")
