"""The freshet command."""

import http.client
import json
import signal
import subprocess
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.server import BINARY, FREE_PORTS, freshet


def test_sql_formats(server):
    script = """CREATE TABLE t (n INT, note TEXT, ok BOOLEAN);
        INSERT INTO t VALUES (-1, '=1+1', true), (20, E'a,\\x1b;b', NULL); SELECT * FROM t ORDER BY n"""
    table = server.command("sql", stdin=script)
    assert table.stderr == "OK\nOK, 2 rows\n"
    assert table.stdout.splitlines() == [
        "  n | note     | ok",
        "----+----------+------",
        " -1 | =1+1     | t",
        " 20 | a,\\x1b;b | NULL",
        "(2 rows)",
    ]

    def printed(*flags):
        return server.command("sql", *flags, "-c", "SELECT * FROM t ORDER BY n").stdout.splitlines()

    assert printed("--format", "csv") == ["n,note,ok", "-1,'=1+1,t", '20,"a,\x1b;b",']
    assert printed("--format", "csv", "--verbatim")[1] == "-1,=1+1,t"
    assert [json.loads(line) for line in printed("--format", "json")] == [
        {"n": -1, "note": "=1+1", "ok": True},
        {"n": 20, "note": "a,\x1b;b", "ok": None},
    ]


def test_sql_stops_at_the_first_error(server):
    outcome = server.command("sql", "-c", "SELECT * FROM missing; CREATE TABLE t (n INT)")
    assert outcome.returncode == 1
    assert outcome.stderr.startswith("error: ")
    assert "missing" in outcome.stderr
    assert server.rows("SELECT count(*) FROM system.tables WHERE table_name = 't'") == [(0,)]


def test_sql_prints_changes_as_they_come(server):
    server.table("CREATE STREAM s (n INT)")
    command = [
        str(BINARY),
        "sql",
        "--server",
        server.flight_url,
        "--format",
        "csv",
        "-c",
        "SELECT n FROM s EMIT CHANGES",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shell:
        assert shell.stdout
        assert shell.stdout.readline() == "n,_op,_cursor\n"
        server.table("INSERT INTO s VALUES (7)")
        assert shell.stdout.readline().startswith("7,insert,")
        shell.send_signal(signal.SIGINT)


def test_import_creates_and_then_appends(server, tmp_path):
    (tmp_path / "a.csv").write_text("Export of 3 May\n\nTime;Room Name;Celsius\n13.01.2024 09:05;Küche;21,5\n")
    created = server.command("import", "rooms", tmp_path / "a.csv")
    assert created.stdout.splitlines() == [
        "Created rooms (Time timestamp, Room Name text, Celsius double precision)",
        "Imported 1 row into rooms",
    ]
    assert "line 1 is above the header" in created.stderr

    more = pa.table({"celsius": [Decimal("7.25")], "time": pa.array([datetime(2024, 2, 1)], pa.timestamp("ms"))})
    parquet.write_table(more, tmp_path / "b.parquet")
    assert server.command("import", "Rooms", tmp_path / "b.parquet").returncode == 0
    assert server.rows("SELECT * FROM rooms ORDER BY 1") == [
        (datetime(2024, 1, 13, 9, 5), "Küche", 21.5),
        (datetime(2024, 2, 1), None, 7.25),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.csv", "n\n1\nx\n", 'bad.csv: line 3, column "n"'),
        ("bad.csv", "n\n1\n\n-1\n", 'bad.csv: line 4, column "n" = -1'),
        ("bad.parquet", "n\n1\n", "cannot be read as Parquet"),
        ("bad.xlsx", "PK\x03\x04", "importing Excel or ZIP is not supported"),
    ],
)
def test_import_stores_all_files_or_none(server, tmp_path, name, content, message):
    server.table("CREATE TABLE t (n INT CHECK (n >= 0))")
    (tmp_path / "good.csv").write_text("n\n" + "1\n" * 400_000)
    (tmp_path / name).write_text(content)
    outcome = server.command("import", "t", tmp_path / "good.csv", tmp_path / name)
    assert outcome.returncode == 1
    assert message in outcome.stderr
    assert server.rows("SELECT count(*) FROM t") == [(0,)]


def test_http_refuses_web_pages(server):
    def status(path, **headers):
        connection = http.client.HTTPConnection(server.http_url.removeprefix("http://"))
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    for path in ["/healthz", "/v1/config"]:
        assert status(path) == status(path, Host="localhost:9000") == status(path, Origin=server.http_url) == 200
        assert status(path, Host="rebound.example") == status(path, Origin="http://page.example") == 403


def test_a_second_server_cannot_open_the_folder(server):
    outcome = freshet("serve", "--data", server.data, *FREE_PORTS)
    assert outcome.returncode == 1
    assert str(server.data) in outcome.stderr


def test_flags_come_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("FRESHET_SERVER", server.flight_url)
    monkeypatch.setenv("FRESHET_FORMAT", "json")
    assert freshet("sql", "-c", "SELECT 1 AS n").stdout == '{"n": 1}\n'
    assert freshet("sql", "--format", "csv", "-c", "SELECT 1 AS n").stdout == "n\n1\n"
