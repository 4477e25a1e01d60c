"""A lake in S3, an outside catalog, and what happens while either is down."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pyarrow as pa
import pytest
import requests
from pyarrow import flight

from tests.lake_readers import pyiceberg_on
from tests.links import eventually
from tests.server import BINARY, FREE_PORTS
from tests.stores import AWS, KEY_ID, SECRET, Proxy

READINGS = "CREATE STREAM readings (ts TIMESTAMP, sid INT, val INT) WITH (series = 'sid', hot = '0', lake_lag = '0')"
FAILURE = (flight.FlightError, pa.ArrowException, OSError)


def insert_day(server, day, table="readings"):
    server.table(f"""INSERT INTO {table} SELECT TIMESTAMP '2024-01-0{day}' + n * INTERVAL '1 second', n % 10, n
        FROM generate_series(1, 1000) AS g(n)""")


def health(server, table="readings"):
    return server.rows("SELECT lake_lag > INTERVAL '0', last_error FROM system.tables WHERE table_name = ?", table)[0]


@pytest.fixture
def proxy_to():
    with ExitStack() as stopping:

        def start(service):
            proxy = Proxy(service.port)
            stopping.callback(proxy.stop)
            return proxy

        yield start


def test_while_the_store_is_down(start_server, s3, proxy_to, tmp_path):
    proxy = proxy_to(s3)
    with (tmp_path / "log").open("w") as log:
        server = start_server(s3_url=proxy.url, stderr=log)
        server.table(READINGS)
        insert_day(server, 1)
        server.table("CHECKPOINT")
        assert server.rows("SELECT DISTINCT tier FROM system.files WHERE rows > 0 AND tier <> 'log'") == [("lake",)]
        # A new process has nothing of the lake in its cache.
        server.stop()
        server.start()

        proxy.set_down(True)
        insert_day(server, 2)
        hot = "SELECT count(*), sum(val) FROM readings WHERE ts >= '2024-01-02'"
        assert server.rows(hot) == [(1000, 500500)]
        for needs_the_store in ["SELECT * FROM readings", "CHECKPOINT"]:
            with pytest.raises(FAILURE, match="the object store cannot be reached"):
                server.table(needs_the_store)
        lags, error = health(server)
        assert lags
        assert "the object store cannot be reached" in error
        assert server.rows("SELECT sum(rows) FROM system.files WHERE tier IN ('sstable', 'late')") == [(1000,)]
        assert server.rows(hot) == [(1000, 500500)]

        server.kill()
        server.start()
        assert "the object store cannot be reached" in health(server)[1]
        assert requests.get(f"{server.http_url}/v1/namespaces", timeout=9).status_code == 503
        server.table("UPDATE readings SET val = val + 1 WHERE ts >= '2024-01-02'")
        assert server.rows(hot) == [(1000, 501500)]

        proxy.set_down(False)
        eventually(lambda: health(server) == (False, None))
    assert server.rows("SELECT count(*), sum(val) FROM readings") == [(2000, 1002000)]
    table = pyiceberg_on(server.http_url, s3).load_table("public.readings")
    assert sum(table.scan().to_arrow()["val"].to_pylist()) == 1002000
    assert len(table.snapshots()) > 1, "the table was continued, and not made again"
    served = [
        requests.get(f"{server.http_url}/v1/{path}", timeout=9).text
        for path in ["config", "namespaces/public/tables/readings"]
    ]
    for text in [error, (tmp_path / "log").read_text(), *served]:
        assert KEY_ID not in text
        assert SECRET not in text

    assert s3.sizes(tmp_path.name)
    server.table("DROP TABLE readings")
    eventually(lambda: not s3.sizes(tmp_path.name))


@pytest.mark.parametrize(
    ("lake", "env", "message"),
    [
        ("s3://lake/a", {"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, "SignatureDoesNotMatch"),
        ("s3://lake/a", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "AccessDenied"),
        ("s3://lake/a", {"AWS_SECRET_ACCESS_KEY": ""}, "must be set together"),
        ("s3://no-such-bucket", {}, "NoSuchBucket"),
        (f"s3://{KEY_ID}:{SECRET}@lake/a", {}, "must be s3://bucket/folder"),
        ("s3://lake/a#b", {}, "must be s3://bucket/folder"),
        ("gs://lake/a", {}, "a location at a gs:// address"),
    ],
)
def test_a_store_that_cannot_be_used_stops_the_start(s3, tmp_path, lake, env, message):
    ended = subprocess.run(
        [BINARY, "serve", "--data", tmp_path, *FREE_PORTS, "--lake", lake],
        env=os.environ | AWS | {"AWS_ENDPOINT_URL": s3.url} | env,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert ended.returncode != 0
    assert message in ended.stderr
    assert not any(secret in ended.stderr for secret in [KEY_ID, SECRET, "a-wrong-secret"])


def test_two_servers_share_an_outside_catalog(start_server, s3, reference_catalog, proxy_to):
    proxy, catalog = proxy_to(reference_catalog), pyiceberg_on(reference_catalog.url, s3)
    east, west = (
        start_server("--lake-prefix", prefix, "--lake-catalog", proxy.url, s3_url=s3.url, data=prefix)
        for prefix in ["east", "west"]
    )

    def listed(name):
        return len(catalog.load_table(name).scan().to_arrow())

    for server in [east, west]:
        server.table(READINGS)
        insert_day(server, 1)
        server.table("CHECKPOINT")
    assert (listed("east_public.readings"), listed("west_public.readings")) == (1000, 1000)
    west.table("CREATE FOREIGN TABLE east () SERVER iceberg OPTIONS (table 'east_public.readings')")
    assert west.rows("SELECT count(*) FROM readings JOIN east USING (ts, sid, val)") == [(1000,)]

    proxy.set_down(True)
    insert_day(east, 2)
    with pytest.raises(FAILURE, match=r"the catalog at .* cannot be reached"):
        east.table("ALTER TABLE readings RENAME TO kept; ALTER TABLE kept ADD note TEXT; CHECKPOINT")
    assert "cannot be reached" in health(east, "kept")[1]
    east.kill()
    east.start()
    assert east.rows("SELECT count(*) FROM kept") == [(2000,)]
    assert listed("east_public.readings") == 1000
    proxy.set_down(False)
    eventually(lambda: catalog.table_exists("east_public.kept") and listed("east_public.kept") == 2000)
    assert catalog.list_tables("east_public") == [("east_public", "kept")]

    catalog.load_table("west_public.readings").update_schema().delete_column("val").commit()
    insert_day(west, 2)
    with pytest.raises(FAILURE, match=r"another engine has written to west_public\.readings"):
        west.table("CHECKPOINT")
    catalog.drop_table("west_public.readings")
    west.table("VACUUM (PURGE) readings")
    assert listed("west_public.readings") == 2000
    west.table("DROP TABLE readings")
    assert catalog.list_tables("west_public") == []

    rival = start_server("--lake-prefix", "east", "--lake-catalog", proxy.url, s3_url=s3.url, data="rival")
    with pytest.raises(FAILURE, match=r"east_public\.kept that is not this server's"):
        rival.table("CREATE TABLE kept (n INT); CHECKPOINT")
    rival.table("DROP TABLE kept")
    assert listed("east_public.kept") == 2000


def test_a_copy_of_a_data_folder_cannot_overwrite_a_commit(start_server, s3, tmp_path):
    first = start_server(s3_url=s3.url)
    first.table("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CHECKPOINT")
    first.stop()
    shutil.copytree(first.data, tmp_path / "copy")
    first.start()
    second = start_server(s3_url=s3.url, data="copy")
    first.table("INSERT INTO t VALUES (2); CHECKPOINT")
    with pytest.raises(FAILURE, match="the table has two writers"):
        second.table("INSERT INTO t VALUES (3); CHECKPOINT")
    read = pyiceberg_on(first.http_url, s3).load_table("public.t").scan().to_arrow()
    assert sorted(read["n"].to_pylist()) == [1, 2]
