"""A table is made again from its lake copy, after the data folder is lost."""

import json
import shutil

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.lake_readers import pyiceberg_on

EVERY_TYPE = {
    "BOOLEAN": "n % 2 = 0",
    "SMALLINT": "n",
    "BIGINT": "n * 10000000000",
    "REAL": "n / 8.0",
    "DOUBLE PRECISION": "CASE WHEN n = 5 THEN 'NaN'::float8 ELSE n / 4.0 END",
    "NUMERIC(9,2)": "n / -4.0",
    "NUMERIC(38,9)": "n * -1e20",
    "VARCHAR(9)": "'é' || n",
    "BYTEA": "'\\x00ff'::bytea",
    "DATE": "DATE '1969-12-01' + n",
    "TIME": "TIME '09:05:00.25' + n * INTERVAL '1 second'",
    "TIMESTAMPTZ": "TIMESTAMPTZ '2024-01-01 00:00:00+02'",
    "TIMESTAMP(9)": "'1969-12-31 23:59:59.999999001'::timestamp(9)",
    "INTERVAL": "n * INTERVAL '1 month -2 days 3 seconds'",
    "UUID": "gen_random_uuid()",
    "JSON": """'{"b": 1,  "a": 2}'::json""",
    "JSONB": "jsonb_build_object('n', n)",
    "INT[]": "ARRAY[n, NULL]",
    "TEXT[]": "ARRAY['a', '']",
}


def produce(server, offset):
    """Sends one batch as the producer p0, and returns whether it was dropped as a duplicate."""
    batch = pa.record_batch({"site": ["p"], "val": [offset]})
    writer, replies = server.client.do_put(flight.FlightDescriptor.for_path("events"), batch.schema)
    with writer:
        writer.write_with_metadata(batch, json.dumps({"producer": "p0", "offset": offset}).encode())
        return json.loads(replies.read().to_pybytes())["duplicate"]


@pytest.mark.parametrize("place", ["local", "s3"])
def test_rebuilding_after_the_disk_is_lost(request, start_server, tmp_path, place):
    s3 = request.getfixturevalue("s3") if place == "s3" else None
    flags = [] if s3 else ["--lake", str(tmp_path / "lake")]
    server = start_server(*flags, s3_url=s3 and s3.url)
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(EVERY_TYPE))
    values = ", ".join(f"CASE WHEN n % 7 > 0 THEN {value} END" for value in EVERY_TYPE.values())
    server.table(f"""
        CREATE TABLE things (k INT PRIMARY KEY, {columns});
        INSERT INTO things SELECT n, {values} FROM generate_series(1, 50) AS g(n);
        CREATE STREAM events (id SERIAL, ts TIMESTAMP(9) DEFAULT '2024-01-01 00:00:00.000000007', site TEXT, gone INT,
            val BIGINT CHECK (val >= 0)) WITH (series = 'site', hot = '0', lake_lag = '3 minutes');
        INSERT INTO events (site, val) SELECT 's' || n % 3, n FROM generate_series(1, 5000) AS g(n);
        CHECKPOINT;
        DELETE FROM things WHERE k = 3;
        UPDATE events SET val = 0 WHERE id % 100 = 1;
        ALTER TABLE events DROP gone;
        ALTER TABLE events ADD "_pos" INT DEFAULT 4""")
    assert not produce(server, 41)
    server.table("CHECKPOINT; DELETE FROM events WHERE id % 50 = 7; CHECKPOINT")
    queries = [
        f"SELECT k, _time, {', '.join(f'c{i}::text' for i in range(len(EVERY_TYPE)))} FROM things ORDER BY k",
        "SELECT id, ts::text, site, val, _pos FROM events ORDER BY _seq",
        "SELECT site, first(id, ts), last(id, ts) FROM events GROUP BY site ORDER BY site",
        "SELECT table_name, producer, committed_offset FROM system.producers",
        "DESCRIBE events",
        "DESCRIBE things",
        "SHOW TABLES",
    ]
    expected = [server.rows(sql) for sql in queries]
    catalog = pyiceberg_on(server.http_url, s3)
    folders = {
        name: catalog.load_table(("public", name)).location().rpartition("/")[2] for name in ["things", "events"]
    }

    server.kill()
    shutil.rmtree(server.data)
    server.start()
    for name, folder in folders.items():
        server.table(f"CREATE TABLE {name} () WITH (rebuild_from = '{folder}')")
    server.kill()
    server.start()
    assert [server.rows(sql) for sql in queries] == expected
    assert (produce(server, 41), produce(server, 42)) == (True, False)
    assert server.rows("SELECT max(id) > 5001, count(DISTINCT id) = count(*) FROM events") == [(True, True)]
    for sql, message in {
        "INSERT INTO events (val) VALUES (-1)": "violates check constraint",
        "INSERT INTO things (k) VALUES (1)": "duplicate",
        f"CREATE TABLE things () WITH (rebuild_from = '{folders['things']}')": "already exists",
        f"CREATE TABLE t (n INT) WITH (rebuild_from = '{folders['things']}')": "takes the place of the columns",
        "CREATE TABLE t () WITH (rebuild_from = 'things-99-00000000')": "there is no Iceberg table",
        f"CREATE TABLE t () WITH (rebuild_from = '{tmp_path}')": "not under --files",
    }.items():
        with pytest.raises((flight.FlightError, pa.ArrowException), match=message):
            server.table(sql)
    server.table("CHECKPOINT")
    in_lake = pyiceberg_on(server.http_url, s3).load_table("public.events").scan().to_arrow()
    assert len(in_lake) == len(expected[1]) + 1
