"""Debezium itself, in Kafka Connect, follows PostgreSQL. The tables must end up equal."""

import os
import subprocess

import pytest

from tests.kafka.broker import QUICK_START, write_properties
from tests.postgres import Postgres
from tests.stores import TOOLS, free_ports

pytestmark = pytest.mark.skipif(not os.environ.get("FRESHET_TEST_LONG"), reason="Kafka Connect is slow to start")

COLUMNS = {
    "id": ("INT PRIMARY KEY", "n"),
    "price": ("NUMERIC(10,2)", "n * -1.25"),
    "ratio": ("DOUBLE PRECISION", "n / 3.0"),
    "day": ("DATE", "DATE '1969-12-30' + n"),
    "wakes": ("TIME", "'06:30:00.000001'"),
    "wall": ("TIMESTAMP", "'2026-03-01 10:00:00.123456'"),
    "born": ("TIMESTAMP", "'1960-01-01 00:00:00.5'"),
    "instant": ("TIMESTAMPTZ", "'2026-03-01 10:00:00.123456+02'"),
    "span": ("INTERVAL", "'-25:00:00.5'"),
    "token": ("UUID", "md5(n::text)::uuid"),
    "config": ("JSONB", "jsonb_build_object('n', n, 'pad', pad)"),
    "body": ("TEXT", "pad"),
    "raw": ("BYTEA", "decode(pad, 'hex')"),
    "words": ("TEXT[]", "ARRAY['a,b', NULL, pad]"),
    "numbers": ("INT[]", "ARRAY(SELECT hashint4(i) FROM generate_series(1, 2000) i)"),
}
# Large values that do not compress are stored apart, and an update that leaves them alone does not log them.
PAD = "SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i"
VALUES = ", ".join(f"({value})::{t.removesuffix(' PRIMARY KEY')}" for t, value in COLUMNS.values())
ROWS = f"INSERT INTO items SELECT {VALUES} FROM generate_series(%s::int, %s::int) n, ({PAD}) p(pad)"
FORMS = {"wrapped": {}, "bare": {"encodings": "price = decimal(2), wakes = us, born = us"}}


@pytest.fixture
def postgres():
    running = Postgres(wal_level="logical")
    with running.new_database() as connection:
        yield connection
    running.stop()


@pytest.fixture
def start_connect(tmp_path, broker, postgres):
    json = "org.apache.kafka.connect.json.JsonConverter"
    worker = {
        "bootstrap.servers": broker.address,
        "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
        "offset.storage.file.filename": tmp_path / "offsets",
        "plugin.discovery": "service_load",
        "key.converter": json,
        "value.converter": json,
        "producer.enable.metrics.push": "false",
        "admin.enable.metrics.push": "false",
    }
    files = [write_properties(tmp_path / "worker.properties", worker)]
    for form in FORMS:
        connector = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": postgres.info.port,
            "database.user": "postgres",
            "database.dbname": postgres.info.dbname,
            "plugin.name": "pgoutput",
            "skipped.operations": "none",
            "poll.interval.ms": 20,
            **dict.fromkeys(["name", "topic.prefix", "slot.name", "publication.name"], form),
            **{f"{part}.converter": json for part in ["key", "value"]},
            **{f"{part}.converter.schemas.enable": str(form == "wrapped").lower() for part in ["key", "value"]},
        }
        files.append(write_properties(tmp_path / f"{form}.properties", connector))
    java = ["java", *QUICK_START, "-cp", f"{TOOLS}/debezium/*", "org.apache.kafka.connect.cli.ConnectStandalone"]
    running = []
    with (tmp_path / "connect.log").open("w") as log:
        yield lambda: running.append(subprocess.Popen([*java, *files], stdout=log, stderr=log))
    for process in running:
        process.kill()
        process.wait()


def test_the_copy_follows_every_kind_of_change(pipes, server, broker, postgres, start_connect):
    columns = ", ".join(f"{name} {t}" for name, (t, _) in COLUMNS.items())
    postgres.execute(f"CREATE TABLE items ({columns})")
    postgres.execute(ROWS, [1, 5])
    for form, options in FORMS.items():
        server.table(f"CREATE TABLE {form} ({columns})")
        pipes.source(
            form, broker.create_topic(name=f"{form}.public.items"), f"{form}_feed", format="debezium", **options
        )
    start_connect()
    read = f"SELECT {', '.join(f'{name}::text' for name in COLUMNS)} FROM {{}} ORDER BY 1"
    for change, *parameters in [
        ("SELECT 'only the snapshot'",),
        (ROWS, 6, 8),
        ("UPDATE items SET price = price + 0.01 WHERE id > 2",),
        ("UPDATE items SET id = id + 100, ratio = 'NaN' WHERE id IN (1, 7)",),
        ("UPDATE items SET body = NULL, day = NULL WHERE id = 101",),
        ("DELETE FROM items WHERE id IN (2, 107)",),
        ("TRUNCATE items",),
        (ROWS, 1, 2),
    ]:
        postgres.execute(change, parameters or None)
        for form in FORMS:
            pipes.until_rows(read.format(form), postgres.execute(read.format("items")).fetchall())
    assert not pipes.rejects()
