"""The programs in examples/, as they stand."""

import runpy
import subprocess
import sys

import pytest

from tests.jdbc import run_java
from tests.server import CHECKOUT

EXAMPLES = CHECKOUT / "examples"


@pytest.fixture(autouse=True)
def readings(server, monkeypatch, capsys):
    monkeypatch.setenv("FRESHET_SERVER", server.flight_url)
    monkeypatch.setenv("FRESHET_CATALOG", server.http_url)
    runpy.run_path(str(EXAMPLES / "python/ingest.py"))
    assert capsys.readouterr().out == "1800 readings are on disk\n"


def test_python_query_and_subscribe(server, capsys):
    runpy.run_path(str(EXAMPLES / "python/query.py"))
    assert capsys.readouterr().out.split()[2:] == ["2026-03-01", "10:00:00", "20.0", "2026-03-01", "10:05:00", "21.0"]
    with subprocess.Popen([sys.executable, EXAMPLES / "python/subscribe.py"], stdout=subprocess.PIPE) as feed:
        try:
            assert feed.stdout
            assert feed.stdout.readline() == b"{1: 11.0, 2: 21.0, 3: 31.0}\n"
            server.table("DELETE FROM readings WHERE sid = 1 OR val = 31")
            assert feed.stdout.readline() == b"{2: 21.0, 3: 30.0}\n"
        finally:
            feed.kill()


def test_go():
    assert subprocess.check_output(["go", "run", "./examples/go"], cwd=CHECKOUT) == b"sensor 4 reads 40.5\n"


def test_java():
    assert run_java("Readings", folder=EXAMPLES / "java") == "sensor 5 averages 50.5\n"


@pytest.mark.usefixtures("spark")
def test_spark(server):
    runpy.run_path(str(EXAMPLES / "spark/summarize.py"))
    assert server.rows("SELECT * FROM medians ORDER BY sid") == [(1, 10.5), (2, 20.5), (3, 30.5)]
