"""What an operator sees of a running server: its health, its metrics and its slow statements."""

import json
import resource

import pyarrow as pa
import pytest
import requests
from pyarrow import flight

from tests.login import ADMIN_PASSWORD, guarded_server, log_in
from tests.server import Server


def test_health_tells_when_writes_have_stopped(tmp_path):
    server = Server(tmp_path)
    try:
        server.table("CREATE STREAM s (x INT); INSERT INTO s VALUES (1)")
        assert requests.get(f"{server.http_url}/healthz", timeout=60).text == "ok\n"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        with pytest.raises(flight.FlightInternalError, match="could not be written"):
            server.table("INSERT INTO s VALUES (2)")
        answer = requests.get(f"{server.http_url}/healthz", timeout=60)
        assert answer.status_code == 503
        assert "writes have stopped" in answer.text
        assert str(tmp_path) not in answer.text
        assert "freshet_writes_stopped 1\n" in requests.get(f"{server.http_url}/metrics", timeout=60).text
        server.kill()
        server.start()
        assert requests.get(f"{server.http_url}/healthz", timeout=60).ok
    finally:
        server.kill()


def test_metrics_need_a_login_and_follow_grants(tmp_path):
    server = guarded_server(tmp_path / "data", "--files", str(tmp_path))
    try:
        admin = log_in(server, "admin", ADMIN_PASSWORD)
        admin.rows("""
            CREATE STREAM shown (x INT); CREATE STREAM hidden (x INT); INSERT INTO hidden VALUES (1);
            CREATE MATERIALIZED VIEW hidden_sum AS SELECT sum(x) FROM hidden;
            CREATE SOURCE hidden_feed INTO hidden WITH (connector = 'files', path = '*.csv', format = 'csv');
            CREATE USER ana PASSWORD 'her password'; GRANT SELECT ON shown TO ana
        """)
        assert requests.get(f"{server.http_url}/metrics", timeout=60).status_code == 401
        everything, hers = admin.get("/metrics").text, log_in(server, "ana", "her password").get("/metrics").text
    finally:
        server.stop()
    for part in ('table="hidden"', 'view="hidden_sum"', 'name="hidden_feed"', "process_open_fds"):
        assert part in everything
    for text in (everything, hers):
        assert 'freshet_table_rows{schema="public",table="shown"} 0\n' in text
        assert "freshet_scrape_failures 0\n" in text
    assert "hidden" not in hers
    assert "process_open_fds" not in hers


def slow_statements(start_server, tmp_path, threshold, run):
    with (tmp_path / "log").open("w+") as log:
        run(start_server(f"--slow-query={threshold}", "--log-format=json", stderr=log))
        text = (tmp_path / "log").read_text()
    return text, [line for line in map(json.loads, text.splitlines()) if line["msg"] == "slow statement"]


def test_the_slow_log_holds_no_values(start_server, tmp_path):
    def run(server):
        server.table("CREATE TABLE t (n BIGINT, s TEXT DEFAULT 'swordfish')")
        server.table("INSERT INTO t VALUES (31337313373, $$swordfish$$), (?, ?) -- swordfish", 31337313373, "swordfish")
        with pytest.raises(pa.ArrowInvalid, match="swordfish"):
            server.table("SELECT s::int FROM t WHERE s = E'swordfish' /* swordfish */")
        server.table("SELECT n FROM t EMIT CHANGES LIMIT 1")
        server.table("CREATE USER ana SUPERUSER PASSWORD 'swordfish'")

    text, slow = slow_statements(start_server, tmp_path, "1ns", run)
    assert "swordfish" not in text
    assert "31337313373" not in text
    assert [(line["query"], line["outcome"], line["rows_read"]) for line in slow[:3]] == [
        ("CREATE TABLE t (n BIGINT, s TEXT DEFAULT ?)", "ok", 0),
        ("INSERT INTO t VALUES (?, ?), (?, ?)", "ok", 0),
        ("SELECT s::int FROM t WHERE s = ?", "22P02", 2),
    ]
    assert [line["query"] for line in slow[3:]] == ["CREATE ROLE"]


@pytest.mark.parametrize("threshold", ["0", "1h"])
def test_other_statements_are_not_logged(start_server, tmp_path, threshold):
    assert slow_statements(start_server, tmp_path, threshold, lambda server: server.table("SELECT 1"))[1] == []
