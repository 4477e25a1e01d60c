"""JSON from a Kafka topic into a durable stream, beside Flink reading the same topic and storing nothing."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
from pyarrow import compute

from bench.data import sensors, tsbs
from bench.engines.engine import DUCKDB, FLINK, FRESHET, Engine
from bench.engines.flink import Flink
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Statement
from bench.report import Measure, Section, times
from bench.table import COMMIT_ROWS, Table
from bench.timing import MIB, record_ingest, timed
from tests.kafka.broker import Broker

VARIANTS = ("narrow", "wide")
QUERIES = ()
PARTITIONS = 4
# A wide message takes about five times as long as a narrow one.
WIDE_SHARE = 5
FLINK_TYPES = {
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.decimal128(10, 2): "DECIMAL(10, 2)",
    pa.string(): "STRING",
    pa.timestamp("us"): "TIMESTAMP(6)",
}


def run(harness: Harness) -> Iterator[Section]:
    speed, used = harness.section("JSON from Kafka"), harness.section("JSON from Kafka, what the server used")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=harness.options.scratch) as folder:
        broker = Broker(Path(folder), java_flags=())
        try:
            for name in harness.options.chosen_variants(VARIANTS):
                compare(harness, broker, name, speed, used)
        finally:
            broker.kill()
    yield speed
    yield used


def compare(harness: Harness, broker: Broker, name: str, speed: Section, used: Section) -> None:
    options, label = harness.options, f"kafka, {name}"
    if name == "narrow":
        table = sensors.many_series(harness.random(name), options.hosts, options.messages)
    else:
        ticks = max(options.messages // WIDE_SHARE // options.hosts, 1)
        table = tsbs.generate(harness.random(name), options.hosts, ticks, rough=True).with_plain_text()
    # The client's threads must stay out of this process, which forks the trials.
    filling = multiprocessing.get_context("fork").Process(target=fill_topic, args=[broker, table])
    filling.start()
    filling.join()
    if filling.exitcode:
        raise RuntimeError("the topic could not be filled")
    rate = Measure(name, "thousand messages/s", times(2))
    harness.one_engine(DUCKDB, label, expected_totals, harness, table)
    harness.in_folder(FLINK, label, lambda folder: flink_trial(folder, harness, broker, table, speed, rate))
    for _ in range(options.loads):
        harness.one_engine(FRESHET, label, trial, harness, broker, table, speed, used, rate)


def as_json(rows: pa.RecordBatch) -> list[bytes]:
    """No generated text has a character that needs an escape."""
    parts: list[str | pa.Array] = []
    for field, column in zip(rows.schema, rows.columns, strict=True):
        quote = '"' if field.type in (pa.string(), pa.timestamp("us")) else ""
        parts += [f'{"," if parts else "{"}"{field.name}":{quote}', column.cast(pa.string()), quote]
    return list(compute.binary_join_element_wise(*parts, "}", "").cast(pa.binary()).to_pylist())


def fill_topic(broker: Broker, table: Table) -> None:
    broker.create_topic(PARTITIONS, table.name)
    producer = broker.producer({"enable.idempotence": True, "linger.ms": 50, "queue.buffering.max.messages": 0})
    for number, rows in enumerate(table.batches()):
        for message in as_json(rows):
            producer.produce(table.name, message, None, number % PARTITIONS)
        producer.poll(0)
    if producer.flush(600):
        raise RuntimeError("the broker did not take every message")


def totals(table: Table) -> str:
    """Has a figure from every column, in SQL that every engine takes."""
    figures = [
        f"max({name})" if pa.types.is_timestamp(kind)
        else f"sum(length({name}))" if kind == pa.string()
        else f"sum(CAST({name} AS DOUBLE))"
        for name, kind in zip(table.rows.schema.names, table.rows.schema.types, strict=True)
    ]  # fmt: skip
    return f"SELECT count(*), {', '.join(figures)} FROM {table.name}"


def expected_totals(engine: Engine, harness: Harness, table: Table) -> None:
    engine.fill(table)
    harness.answers.check(table.name, engine.name, engine.query(Statement(totals(table))))


def flink_trial(folder: Path, harness: Harness, broker: Broker, table: Table, speed: Section, rate: Measure) -> None:
    columns = ", ".join(f"`{field.name}` {FLINK_TYPES[field.type]}" for field in table.rows.schema)
    with closing(Flink(folder)) as flink:
        flink.define(f"""CREATE TABLE {table.name} ({columns}) WITH ('connector' = 'kafka', 'format' = 'json',
            'properties.bootstrap.servers' = '{broker.address}', 'properties.enable.metrics.push' = 'false',
            'topic' = '{table.name}', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
            'properties.isolation.level' = 'read_committed', 'properties.max.poll.records' = '10000')""")
        answer = flink.fold(totals(table).replace("length(", "char_length("), [])
        harness.answers.check(table.name, FLINK, answer)
        for _ in range(harness.options.loads):
            elapsed = flink.time(f"SELECT * FROM {table.name} WHERE start_clock()", [], mini_batch=False)
            speed.record(rate, FLINK, table.rows.num_rows / elapsed)


def trial(
    engine: Engine, harness: Harness, broker: Broker, table: Table, speed: Section, used: Section, rate: Measure
) -> None:
    assert isinstance(engine, Freshet)
    server, count = engine.server, table.rows.num_rows

    def consume() -> None:
        server.table(f"""CREATE SOURCE feed INTO {table.name}
            WITH (connector = 'kafka', brokers = '{broker.address}', topic = '{table.name}', format = 'json')""")
        deadline = time.monotonic() + 600
        while server.rows(f"SELECT count(*) FROM {table.name}")[0][0] < count:
            [(rejects, error)] = server.rows("SELECT rejects, last_error FROM system.sources")
            if rejects or time.monotonic() > deadline:
                raise RuntimeError(f"the source has {rejects} rejects, and the error {error}")
            time.sleep(0.02)

    engine.create(table)
    before = server.processor_time()
    elapsed, _ = timed(consume)
    worked = server.processor_time() - before
    sample = as_json(table.rows.slice(0, COMMIT_ROWS))
    record_ingest(harness, engine, speed, rate, count, count * sum(map(len, sample)) // len(sample), elapsed)
    used.record(Measure(f"{rate.name}, processor time", "ns a message"), FRESHET, worked * 1e6 / count)
    used.record(Measure(f"{rate.name}, peak memory", "MiB"), FRESHET, engine.peak_memory() / MIB)
    harness.answers.check(table.name, FRESHET, engine.query(Statement(totals(table))))
