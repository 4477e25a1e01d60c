"""The console's calls, with no browser."""

import json
from contextlib import closing

import requests

from tests.links import eventually
from tests.login import ADMIN_PASSWORD, basic, guarded_server


def post(server, sql, *params, **headers):
    body = {"sql": sql, "params": params}
    return requests.post(f"{server.http_url}/console/sql", json=body, headers=headers, stream=True, timeout=30)


def lines(server, sql, *params, **headers):
    return [json.loads(line) for line in post(server, sql, *params, **headers).content.splitlines()]


def rows(server, sql, *params, **headers):
    *found, end = lines(server, sql, *params, **headers)
    assert "done" in end, end
    return [line for line in found if isinstance(line, list)]


def test_a_script_shares_its_settings_and_its_last_statement_takes_the_parameters(server):
    script = "SET timezone = 'Asia/Kolkata'; SELECT 1; SELECT $1::bigint + 1, $2, $3::int, to_timestamp(0)"
    text = "'\"\n\\ \u2028"
    assert rows(server, script, "9007199254740992", text, None) == [
        ["9007199254740993", text, None, "1970-01-01 05:30:00+05:30"]
    ]


def test_a_script_ends_at_its_first_error_and_says_what_was_done(server):
    script = "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SELECT b FROM t; DROP TABLE t"
    _, inserted, failed = lines(server, script)
    assert inserted == {"done": {"command": "INSERT", "affected": 1, "last": False}}
    assert (failed["error"]["code"], failed["error"]["position"]) == ("42703", script.index("b FROM") + 1)
    assert "before the last" in lines(server, "TABLE t EMIT CHANGES; DROP TABLE t")[0]["error"]["message"]
    assert "done" in lines(server, "")[0]
    rows(server, "BEGIN; INSERT INTO t VALUES (2)")
    assert "can undo nothing" in lines(server, "ROLLBACK")[0]["error"]["message"]
    assert server.rows("SELECT a FROM t ORDER BY a") == [(1,), (2,)]


def test_what_another_site_could_send_runs_nothing(server):
    create, url = "CREATE TABLE t (a INT)", f"{server.http_url}/console/sql"
    for headers in ({"Origin": "http://page.example"}, {"Origin": "null"}, {"Host": "rebound.example"}):
        assert post(server, create, **headers).status_code == 403
    for media in ("", "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"):
        sent = requests.post(url, json.dumps({"sql": create}), headers={"Content-Type": media}, timeout=30)
        assert sent.status_code == 415
    assert requests.get(url, {"sql": create}, timeout=30).status_code == 404
    assert "Access-Control-Allow-Origin" not in requests.options(url, timeout=30).headers
    assert server.rows("TABLE system.tables") == []
    policy = requests.get(server.http_url, timeout=30).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_bad_request_is_told_why(server):
    assert "is not a script" in lines(server, "SELECT $1", 1)[0]["error"]["message"]
    assert "16 MiB" in lines(server, " " * (16 << 20))[0]["error"]["message"]


def test_logins_and_grants_hold(tmp_path, request):
    server = guarded_server(tmp_path / "data")
    request.addfinalizer(server.stop)
    admin, bob = {"Authorization": basic("admin", ADMIN_PASSWORD)}, {"Authorization": basic("bob", "pw")}
    script = """CREATE TABLE open (a INT); CREATE TABLE secret (a INT); CREATE USER bob PASSWORD 'pw';
        CREATE MATERIALIZED VIEW shown AS SELECT a FROM open UNION ALL SELECT a FROM secret;
        CREATE MATERIALIZED VIEW hidden AS SELECT a FROM open; GRANT SELECT ON open, shown TO bob"""
    rows(server, script, **admin)
    assert post(server, "SELECT 1").status_code == 401
    assert lines(server, "TABLE secret", **bob)[0]["error"]["code"] == "42501"
    inputs = "SELECT table_name, view_name, user_name FROM system.inputs ORDER BY 1, 2, 3"
    feed = "TABLE open EMIT CHANGES"
    with closing(post(server, feed, **admin)), closing(post(server, feed, **bob)) as own:
        eventually(lambda: len(rows(server, inputs, **admin)) == 5)
        assert rows(server, inputs, **bob) == [["open", "shown", None], ["open", None, "bob"]]
        rows(server, "REVOKE SELECT ON open FROM bob", **admin)
        assert json.loads(own.content.splitlines()[-1])["error"]["code"] == "42501"
