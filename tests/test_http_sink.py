"""The http sink, against a local server that fails on demand."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest

from tests.links import eventually, status


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Hook"

    def do_POST(self):
        hook = self.server
        size = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size)) < size:
            return
        hook.attempts.append((time.monotonic(), self.path, self.headers))
        hook.answering.wait()
        code = hook.script.pop(0) if hook.script else hook.code
        if code == 204:
            hook.bodies.append(json.loads(body))
        self.send_response(code)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", "1" if code == 429 else "0")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Hook(ThreadingHTTPServer):
    """Answers with the codes of script and then with code, and keeps the bodies that it accepts."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies, self.attempts, self.script, self.code = [], [], [], 204
        self.answering = threading.Event()
        self.answering.set()

    def handle_error(self, *_):
        """A client that is killed resets its connection."""


@pytest.fixture
def hook():
    with Hook() as running:
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield running
        running.answering.set()
        running.shutdown()


def sink(table, url, more=""):
    return f"CREATE SINK out FROM {table} WITH (connector = 'http', url = '{url}'{more})"


def test_alerts_are_posted_in_order_through_failures(server, hook):
    server.table("""
        CREATE STREAM r (ts TIMESTAMPTZ DEFAULT '2024-01-01 12:00+02', val NUMERIC(6,2), note TEXT);
        CREATE STREAM alarms AS SELECT * FROM r WHERE val > 900 EMIT CHANGES;
        INSERT INTO r (val, note) VALUES (901.5, E'a "b"\\n'), (1, 'low')""")
    hook.script = [500, 302, 404, 429]
    server.table(sink("alarms", f"{hook.url}/a?b=c", ", authorization = 'Bearer t'"))
    server.table("INSERT INTO r (val) VALUES (902)")
    eventually(lambda: status(server, "out")["rows"] == 2)
    first, second = hook.bodies
    assert (
        first.items() >= {"ts": "2024-01-01T10:00:00+00:00", "val": 901.5, "note": 'a "b"\n', "_op": "insert"}.items()
    )
    assert (second["val"], second["note"], str(second["_cursor"])) == (902, None, status(server, "out")["position"])
    times = [at for at, *_ in hook.attempts]
    assert times[3] - times[2] >= 0.3
    assert times[4] - times[3] >= 1
    sent = {(path, headers["Content-Type"], headers["Authorization"]) for _, path, headers in hook.attempts}
    assert sent == {("/a?b=c", "application/json", "Bearer t")}
    assert status(server, "out").items() >= {"kind": "sink", "state": "running", "lag": 0, "last_error": None}.items()

    server.kill()
    server.start()
    server.table("INSERT INTO r (val) VALUES (903)")
    eventually(lambda: status(server, "out")["rows"] == 3)
    assert [body["val"] for body in hook.bodies] == [901.5, 902, 903]


def test_the_posts_add_up_to_a_view_through_crashes(server, hook):
    def folded():
        rows = {}
        for change in (change for body in hook.bodies for change in body):
            rows[change["k"]] = None if change["_op"] == "delete" else change["total"]
        return sorted((k, total) for k, total in rows.items() if total is not None)

    server.table("""
        CREATE TABLE t (k INT, v INT); INSERT INTO t SELECT n, n FROM generate_series(1, 3000) n;
        CREATE MATERIALIZED VIEW totals WITH (change_retention = '0') AS
            SELECT k, sum(v)::int AS total FROM t GROUP BY k""")
    hook.script, hook.code = [204, 204], 503
    server.table(sink("totals", hook.url, ", batch = 100"))
    eventually(lambda: status(server, "out")["state"] == "retrying")
    assert (status(server, "out")["position"], status(server, "out")["lag"]) == (None, 3000)
    for turn in range(5):
        server.table(f"DELETE FROM t WHERE k % 7 = {turn}; UPDATE t SET v = v + 1 WHERE k % 11 = {turn}")
        server.table("CHECKPOINT" if turn % 2 else "SELECT 1")
        server.kill()
        hook.code = 204
        server.start()
    eventually(lambda: folded() == sorted(server.rows("SELECT * FROM totals")))
    assert max(map(len, hook.bodies)) == 100


def test_a_hung_receiver_blocks_nothing(server, hook):
    hook.answering.clear()
    server.table(f"CREATE STREAM r (n INT); INSERT INTO r VALUES (1); {sink('r', hook.url)}")
    eventually(lambda: hook.attempts)
    server.table("INSERT INTO r VALUES (2); CHECKPOINT")
    server.stop()
    server.start()
    server.table("ALTER SINK out PAUSE; INSERT INTO r VALUES (3); ALTER SINK out RESUME")
    hook.answering.set()
    eventually(lambda: status(server, "out")["rows"] == 3)
    assert {body["n"] for body in hook.bodies} == {1, 2, 3}


def test_no_secret_is_shown(start_server, tmp_path):
    with (tmp_path / "log").open("w") as log:
        server = start_server(stderr=log)
    url = "http://me:hunter2@127.0.0.1:1/hooks/hunter3?token=hunter4"
    server.table(f"CREATE STREAM r (n INT); INSERT INTO r VALUES (1); {sink('r', url, ', authorization = hunter5')}")
    assert "connection refused" in eventually(lambda: status(server, "out")["last_error"])
    shown = [server.rows(f"SELECT * FROM system.{table}") for table in ["sources", "queries", "subscriptions"]]
    for sql in [
        sink("r", url),
        f"ALTER SINK out SET (url = 'hunter2 {url}')",
        f"ALTER SINK out SET (url '{url}')",
        f"ALTER SINK out SET (uri = '{url}')",
        f"ALTER SINK out SET (connector = '{url}')",
        "ALTER SINK out SET (url = 'http://127.0.0.1:1/hunter3",
    ]:
        with pytest.raises(pa.ArrowException) as refusal:
            server.table(sql)
        shown.append(str(refusal.value))
    assert "hunter" not in str(shown) + (tmp_path / "log").read_text()

    server.table("CHECKPOINT")
    holders = [file for file in tmp_path.rglob("*") if file.is_file() and b"hunter5" in file.read_bytes()]
    assert {file.stat().st_mode & 0o777 for file in holders} == {0o600}
