"""InfluxDB's line protocol, from InfluxData's own clients and as Telegraf sends it."""

import gzip
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import influxdb
import pyarrow as pa
import pytest
import requests
from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.client.write.point import Point
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from tests.links import eventually
from tests.login import ADMIN_PASSWORD, basic, guarded_server, log_in

FIRST, SECOND = "/write?db=telegraf", "/api/v2/write?org=o&bucket=b"


def post(server, lines, path=FIRST, **headers):
    body = lines.encode() if isinstance(lines, str) else lines
    return requests.post(server.http_url + path, data=body, headers=headers, timeout=60)


def write(server, lines, path=FIRST, **headers):
    answer = post(server, lines, path, **headers)
    assert answer.status_code == 204, answer.text


def columns(server, table):
    sql = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = ? ORDER BY ordinal_position"
    return server.rows(sql, table)


def nanoseconds(server, table):
    return server.table(f"SELECT time FROM {table} ORDER BY _seq")["time"].cast(pa.int64()).to_pylist()


@pytest.mark.parametrize("packed", [False, True])
def test_the_second_client_makes_a_stream_that_survives_a_crash(server, packed):
    point = Point("air").tag("site", "a b,c=d").tag("kind", "roof").time(1_700_000_000_123_456_789)
    point.field("temp", 21.5).field("count", -3).field("open", True).field("note", 'a "b"\\\nc')
    with InfluxDBClient(server.http_url, token="any", org="o", enable_gzip=packed) as client:
        assert client.ping()
        assert client.build() == "Freshet"
        writer = client.write_api(SYNCHRONOUS)
        writer.write("b", record=[point, "air,kind=roof big=18446744073709551615u 5"])
        writer.write("b", record=Point("air").field("temp", 1.0).time(7, "s"))
    server.kill()
    server.start()
    assert server.rows("SELECT site, kind, temp, count, open, note, big FROM air ORDER BY _seq") == [
        ("a b,c=d", "roof", 21.5, -3, True, 'a "b"\\\nc', None),
        (None, "roof", None, None, None, None, Decimal(2**64 - 1)),
        (None, None, 1.0, None, None, None, None),
    ]
    assert nanoseconds(server, "air") == [1_700_000_000_123_456_789, 5, 7 * 10**9]
    assert server.rows("SELECT kind, time_column, series FROM system.tables") == [("stream", "time", "kind, site")]


def test_the_first_client_and_what_telegraf_asks_first(server):
    client = influxdb.InfluxDBClient("127.0.0.1", int(server.http_url.rpartition(":")[2]), database="x", gzip=True)
    assert client.ping()
    client.create_database("x")
    for precision in ["n", "u", "ms", "s", "m", "h"]:
        client.write_points([{"measurement": "m", "time": 2, "fields": {"v": 1}}], time_precision=precision)
    assert nanoseconds(server, "m") == [2, 2000, 2 * 10**6, 2 * 10**9, 120 * 10**9, 7200 * 10**9]
    with pytest.raises(influxdb.exceptions.InfluxDBClientError, match=r"InfluxQL.* is not supported"):
        client.query("SELECT * FROM m")
    created = requests.post(server.http_url + "/query", data={"q": 'CREATE DATABASE "tele\\"graf"'}, timeout=30)
    assert created.json() == {"results": [{"statement_id": 0}]}
    assert requests.get(server.http_url + "/health", timeout=30).json()["status"] == "pass"

    before = datetime.now(UTC)
    write(server, "\ufeff# from a file\r\nlater v=1\r\n\r\n")
    [(stored,)] = server.rows("SELECT time::timestamptz FROM later")
    assert before <= stored <= datetime.now(UTC)


def test_a_device_need_not_wait_for_the_answer(server):
    write(server, "m v=0")
    for _ in range(100):
        with socket.create_connection(("127.0.0.1", int(server.http_url.rpartition(":")[2]))) as device:
            device.sendall(b"POST /write HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 5\r\n\r\nm v=1")
    eventually(lambda: server.rows("SELECT sum(v) FROM m") == [(100,)])


def test_columns_appear_under_views_and_concurrent_writers(server):
    write(server, "m,host=first v=0i 1")
    server.table("CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, sum(v) AS v FROM m")

    def send(writer):
        for turn in range(10):
            write(server, f"m,host=h{writer},rack{turn}=r v=1i,own{writer}={turn} 2\nnew{turn},t{writer}=x v=1 3")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(6)))
    assert server.rows("SELECT * FROM total") == [(61, 60)]
    assert len(columns(server, "m")) == 3 + 10 + 6
    assert server.rows("SELECT host, own2 FROM m WHERE rack7 = 'r' AND own2 IS NOT NULL") == [("h2", 7.0)]
    assert [server.rows(f"SELECT count(*) FROM new{turn}") for turn in range(10)] == [[(6,)]] * 10


def test_lines_that_do_not_fit_are_named_and_the_rest_are_stored(server):
    write(server, "m,t=a n=1i,x=1.5 1")
    unfit = {
        "m n=1.5,never=1": 'field type conflict: "n" is a float, "1.5", but its column is of type bigint',
        'm x="1"': '"x" is a string',
        "m x=9007199254740993i": '"x" is an integer',
        "m x=1,x=2": '"x" is given twice',
        'm t="b"': '"t" is both a tag and a field',
        "m time=1": "column of the line's timestamp",
        "m _seq=1": "reserved",
        "m time__ns=1": "reserved",
        f"{'m' * 2000} x=1": "cannot name a table",
    }
    lines = "\n".join(["m,t=a n=2,x=2i 2", *unfit, "m n=3u 3"])
    first = post(server, lines)
    assert first.status_code == 400
    with InfluxDBClient(server.http_url, token="t", org="o") as client, pytest.raises(ApiException) as second:
        client.write_api(SYNCHRONOUS).write("b", record=lines)
    assert second.value.status == 422
    for message in first.json()["error"], second.value.message:
        assert message.startswith("partial write: line 2: ")
        assert message.endswith(f" dropped={len(unfit)}")
        for line, reason in zip(message.splitlines(), unfit.values(), strict=True):
            assert reason in line
    assert server.rows("SELECT n, x FROM m ORDER BY _seq") == [(1, 1.5), *[(2, 2.0), (3, None)] * 2]
    assert [name for name, _ in columns(server, "m")] == ["time", "t", "n", "x"]


def test_a_malformed_line_is_refused_as_by_influxdb(server):
    malformed = [b"m", b"m v=", b"m v=NaN", b"m v=1 1.5", b"m,t= v=1", b"m v=1 9223372036854775808", b"m,t=\xff v=1"]
    for line in malformed:
        whole = post(server, b"never v=1\n" + line, SECOND)
        assert (whole.status_code, whole.json()["code"]) == (400, "invalid")
        assert whole.json()["message"].startswith("line 2: unable to parse")
        partial = post(server, b"m v=1\n" + line + b"\nm v=3", "/write?db=system")
        assert partial.status_code == 400
        assert partial.json()["error"].startswith("partial write: line 2: unable to parse")
    assert not columns(server, "never")
    assert server.rows("SELECT v FROM m ORDER BY _seq") == [(1.0,), (3.0,)] * len(malformed)


def test_odd_names_stay_text(server, read_with_pyiceberg):
    server.table("CREATE TABLE victim (a INT)")
    write(server, r"""x";DROP\ TABLE\ victim;--,a\,b=1,select=' ../v=1,V=2,v=3,a"b=4 1""" + "\nCPU v=1\ncpu v=2")
    odd = '"x"";DROP TABLE victim;--"'
    assert server.table(f"SELECT * FROM {odd}").drop_columns("time").to_pylist() == [
        {"a,b": "1", "select": "'", "../v": 1, "V": 2, "v": 3, 'a"b': 4}
    ]
    assert server.rows('SELECT (SELECT count(*) FROM victim), (SELECT v FROM "CPU"), (SELECT v FROM cpu)') == [
        (0, 1, 2)
    ]
    server.table("CHECKPOINT")
    assert read_with_pyiceberg(server, 'x";DROP TABLE victim;--').num_rows == 1


def test_a_declared_stream_keeps_its_types_and_rules(server):
    server.table("CREATE SCHEMA b")
    server.table(
        "CREATE STREAM b.r (ts TIMESTAMP, sid INT, val NUMERIC(20,2) CHECK (val >= 0), unit TEXT DEFAULT 'C', "
        "PRIMARY KEY (sid, ts)) WITH (on_conflict = 'replace')"
    )
    lines = ["r,sid=1 val=1 1000", "r,sid=1 val=12345678901234567.25 1000", 'r,sid=2 val=2i,unit="F" 1000']
    answer = post(server, "\n".join([*lines, "r,sid=3 val=-1 1000", "r,sid=x val=1 1000", "r,sid=4 val=1 1"]), SECOND)
    assert answer.status_code == 422
    assert re.findall(r"line (\d):", answer.json()["message"]) == ["4", "5", "6"]
    assert "violates check constraint" in answer.json()["message"]
    stored = [(1, Decimal("12345678901234567.25"), "C"), (2, 2, "F")]
    assert server.rows("SELECT sid, val, unit FROM b.r WHERE ts = '1970-01-01 00:00:00.000001' ORDER BY 1") == stored


def test_limits_and_damaged_bodies_store_nothing(start_server):
    server = start_server("--memory=64MiB")
    too_long = b"m v=1\n" * (3 << 20)
    refused = [
        (413, post(server, gzip.compress(too_long, 1), SECOND, **{"Content-Encoding": "gzip"})),
        (413, post(server, "".join(f"m{n} v=1\n" for n in range(1001)))),
        (400, post(server, gzip.compress(b"m v=1\n" * 1000)[:-5], **{"Content-Encoding": "gzip"})),
        (415, post(server, "m v=1", **{"Content-Encoding": "br"})),
        (400, post(server, "m v=1", FIRST + "&precision=days")),
        (403, post(server, "m v=1", Origin="http://elsewhere.example")),
    ]
    assert [answer.status_code for _, answer in refused] == [status for status, _ in refused]
    assert "at most 16 MiB" in refused[0][1].json()["message"]
    assert server.rows("SELECT count(*) FROM system.tables") == [(0,)]

    # These sparse lines take several chunks, the last of which brings new columns.
    write(server, "".join(f"m,t={n % 7} f{n // 100}={n}i\n" for n in range(20_000)))
    assert server.rows("SELECT count(*), sum(f0), sum(f199), count(DISTINCT t) FROM m") == [(20_000, 4950, 1994950, 7)]


def test_writes_have_the_rights_of_their_login(tmp_path):
    server = guarded_server(tmp_path / "data")
    try:
        admin = log_in(server, "admin")
        admin.rows("CREATE USER device PASSWORD 'secret'")
        [token] = admin.column("CREATE TOKEN roof FOR device")
        for path in FIRST, SECOND:
            assert post(server, "m v=1", path).status_code == 401
        assert post(server, "m v=1", Authorization="Token wrong").status_code == 401
        assert requests.get(server.http_url + "/ping", timeout=30).status_code == 401
        assert post(server, "m v=1", Authorization=f"Token {token}").status_code == 403

        write(server, "m v=0", Authorization=basic("admin", ADMIN_PASSWORD))
        assert post(server, "m v=1", Authorization=f"Token {token}").status_code == 403
        admin.rows("GRANT INSERT ON m TO device")
        with InfluxDBClient(server.http_url, token=token, org="o") as client:
            client.write_api(SYNCHRONOUS).write("b", record="m v=1")
        write(server, "m v=2", Authorization="Token device:secret")
        write(server, "m v=3", FIRST + "&u=device&p=secret")
        growing = post(server, "m v=4\nm w=1", SECOND, Authorization=f"Bearer {token}")
        assert (growing.status_code, growing.json()["code"]) == (403, "forbidden")
        assert admin.column("SELECT v FROM m ORDER BY 1") == [0, 1, 2, 3]

        admin.rows("GRANT CREATE ON SCHEMA public TO device")
        write(server, "own v=1", Authorization=f"Token {token}")
        write(server, "own w=1", Authorization=f"Token {token}")
        assert log_in(server, "device", "secret").column("SELECT count(*) FROM own") == [2]
    finally:
        server.stop()
