"""Passwords and tokens, on both ports."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import requests
from adbc_driver_flightsql import dbapi
from pyarrow import flight
from pyiceberg.catalog import load_catalog

from tests.login import ADMIN_PASSWORD, Client, basic, log_in
from tests.server import Server, ticket

REFUSED = flight.FlightUnauthenticatedError


def test_every_call_needs_a_login(server, admin):
    client, path = server.client, flight.FlightDescriptor.for_path("readings")

    def put():
        writer, _ = client.do_put(path, pa.schema({"sid": pa.int32()}))
        writer.close()

    for call in (
        lambda: client.do_get(ticket("SELECT 1")),
        lambda: client.get_flight_info(path),
        lambda: client.get_schema(path),
        lambda: list(client.list_flights()),
        lambda: client.list_actions(),
        lambda: list(client.do_action("GetSessionOptions")),
        lambda: client.do_exchange(path)[1].read_all(),
        put,
    ):
        with pytest.raises((REFUSED, OSError), match=r"unauthenticated.*needs a login"):
            call()
    for route in ("/v1/config", "/v1/namespaces/public/tables", "/metrics", "/anything"):
        answer = requests.get(server.http_url + route, timeout=30)
        assert (answer.status_code, answer.json()["error"]["type"]) == (401, "NotAuthorizedException")
    assert requests.get(server.http_url + "/healthz", timeout=30).text == "ok\n"


def test_each_way_to_log_in(server, admin):
    [token] = admin.column("CREATE TOKEN feed FOR alice")
    for client in (log_in(server, "alice"), Client(server, basic("alice", "ecila")), Client(server, f"Bearer {token}")):
        assert client.rows("SELECT current_user, count(*) FROM readings") == [("alice", 1)]
        assert client.get("/v1/config").status_code == 200
    login = {"username": "admin", "password": ADMIN_PASSWORD}
    with (
        dbapi.connect(server.flight_url, db_kwargs=login, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        assert cursor.execute("SELECT session_user").fetchall() == [("admin",)]
        tokens = [cursor.execute(sql).fetchall() for sql in ["CREATE TOKEN t FOR bob", "DROP TOKEN t"] * 2]
        assert tokens[0] != tokens[2]
    for option in (
        {"token": token},
        {"credential": "alice:ecila", "oauth2-server-uri": server.http_url + "/v1/oauth/tokens"},
    ):
        assert load_catalog("f", type="rest", uri=server.http_url, **option).list_namespaces() == [("public",)]


def test_wrong_credentials(server, admin):
    admin.rows("CREATE USER none_set; CREATE USER barred PASSWORD 'x' NOLOGIN")
    session = log_in(server, "alice").authorization
    forged = session.replace(session.split(".")[1], "YWRtaW4")
    headers = [basic("alice", "bob"), basic("nobody", "x"), basic("none_set", ""), basic("barred", "x"), basic("", "x")]
    headers += [forged, session[:-1], "Bearer None", "Bearer freshet_A", "Bearer session....", "Basic !", "Digest x"]

    def refusal(header):
        with pytest.raises(REFUSED) as failure:
            Client(server, header).rows("SELECT 1")
        return str(failure.value).split(". gRPC")[0], Client(server, header).get("/v1/config").status_code

    with ThreadPoolExecutor(len(headers)) as pool:
        refusals = list(pool.map(refusal, headers))
    assert {status for _, status in refusals} == {401}
    assert refusals[0] == refusals[1], "a wrong name must read like a wrong password"
    form = {"grant_type": "client_credentials", "client_id": "bob", "client_secret": "no"}
    assert requests.post(server.http_url + "/v1/oauth/tokens", form, timeout=30).status_code == 401


def test_guesses_wait_their_turn(server, admin):
    def guess(password):
        with pytest.raises(REFUSED):
            log_in(server, "alice", password)

    start = time.monotonic()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(guess, "abc"))
    assert time.monotonic() - start >= 0.25 + 0.5 + 1
    assert log_in(server, "alice").rows("SELECT 1") == [(1,)]


def test_logins_and_rights_survive_a_crash(server, admin, alice):
    [token] = admin.column("CREATE TOKEN feed FOR alice")
    server.kill()
    server.env = {}
    server.start()
    for client in (Client(server, alice.authorization), Client(server, f"Bearer {token}"), log_in(server, "alice")):
        assert client.rows("TABLE readings") == [(1, 10)]
        with pytest.raises(flight.FlightUnauthorizedError):
            client.rows("TABLE salaries")
    with pytest.raises(REFUSED):
        server.rows("SELECT 1")


def test_the_admin_password_is_applied_when_it_changes(server, admin):
    admin.rows("ALTER USER admin PASSWORD 'chosen'")
    assert admin.rows("SELECT 1") == [(1,)], "the session that changed the password goes on"
    for variable, works in ((ADMIN_PASSWORD, "chosen"), ("recovered", "recovered")):
        server.stop()
        server.env = {"FRESHET_ADMIN_PASSWORD": variable}
        server.start()
        assert log_in(server, "admin", works).rows("SELECT current_user") == [("admin",)]


@pytest.mark.parametrize(
    ("change", "ends"),
    [
        ("ALTER USER alice PASSWORD 'new'", {"password"}),
        ("ALTER USER alice PASSWORD NULL", {"password"}),
        ("DROP TOKEN feed", {"token"}),
        ("DROP TOKEN feed; CREATE TOKEN feed FOR alice", {"token"}),
        ("ALTER USER alice NOLOGIN", {"password", "token"}),
        ("ALTER USER alice NOLOGIN; ALTER USER alice LOGIN", {"password", "token"}),
        ("DROP USER alice, alice", {"password", "token"}),
        ("DROP USER alice; CREATE USER alice PASSWORD 'ecila'", {"password", "token"}),
    ],
)
def test_an_ended_login_ends_its_subscriptions(server, admin, alice, change, ends):
    [token] = admin.column("CREATE TOKEN feed FOR alice")
    clients = {"password": alice, "token": Client(server, f"Bearer {token}")}
    feeds = {kind: client.open("TABLE readings EMIT CHANGES LIMIT 1") for kind, client in clients.items()}
    admin.rows(change + "; INSERT INTO readings VALUES (2, 20)")
    for kind, client in clients.items():
        if kind in ends:
            with pytest.raises(REFUSED, match="login has ended"):
                feeds[kind].read_all()
            with pytest.raises(REFUSED):
                client.rows("SELECT 1")
        else:
            assert feeds[kind].read_all().num_rows == 1


def test_the_first_user_closes_an_open_server(tmp_path):
    server = Server(tmp_path)
    try:
        assert server.rows("CREATE STREAM s (n INT); SELECT current_user") == [("freshet",)]
        anyone = log_in(server, "anyone")
        feed = anyone.open("TABLE s EMIT CHANGES")
        server.rows("CREATE USER root SUPERUSER PASSWORD 'toor'")
        for call in (feed.read_all, lambda: anyone.rows("TABLE s"), lambda: server.rows("TABLE s")):
            with pytest.raises(REFUSED):
                call()
        root = log_in(server, "root")
        for sql in ("DROP USER root", "ALTER USER root NOSUPERUSER", "ALTER USER root NOLOGIN"):
            with pytest.raises(pa.ArrowException, match="themselves"):
                root.rows(sql)
    finally:
        server.stop()


@pytest.mark.parametrize("password", ["plain", "ﬁ\u00adancé\u00a0Ⅸ", "bell\a is not SASL"])
def test_verifiers_are_postgresqls(server, admin, postgres, password):
    postgres.execute(f"DROP USER IF EXISTS carol; CREATE USER carol PASSWORD '{password}'")
    [(verifier,)] = postgres.execute("SELECT rolpassword FROM pg_authid WHERE rolname = 'carol'")
    admin.rows(f"CREATE USER carol PASSWORD '{verifier}'")
    assert log_in(server, "carol", password).rows("SELECT current_user") == [("carol",)]


def test_settings_stick_to_a_user_and_to_a_session(server, admin):
    admin.rows("ALTER USER alice SET statement_timeout = '50ms'; ALTER USER alice SET TIME ZONE 'Asia/Tokyo'")
    with pytest.raises(pa.ArrowInvalid, match="not a valid statement_timeout"):
        admin.rows("ALTER USER alice SET statement_timeout = 'soon'")
    alice = log_in(server, "alice")
    with pytest.raises((pa.ArrowException, OSError), match="statement_timeout"):
        alice.rows("SELECT max(md5(n::text)) FROM generate_series(1, 10000000000) n")
    alice.rows("SET TIME ZONE 'Europe/Oslo'")
    assert Client(server, alice.authorization).column("SHOW timezone") == ["Europe/Oslo"], "after a reconnection"
    assert log_in(server, "alice").column("SHOW timezone") == ["Asia/Tokyo"]
    assert alice.column("RESET ALL; SHOW timezone") == ["Asia/Tokyo"]
    assert alice.column("SELECT current_user") == ["alice"]
    alice.rows("ALTER USER alice RESET ALL")
    assert log_in(server, "alice").column("SHOW timezone") == ["UTC"]


def test_no_secret_is_shown_or_stored(tmp_path):
    secret = "hunter2hunter2"
    log = tmp_path / "log"
    with log.open("w") as stderr:
        server = Server(tmp_path / "data", env={"FRESHET_ADMIN_PASSWORD": secret}, stderr=stderr)
    try:
        admin = log_in(server, "admin", secret)
        [token] = admin.column(f"CREATE USER eve PASSWORD '{secret}'; CREATE TOKEN t FOR eve")
        shown = []
        for tail in (f"PASSWORD {secret}", f'PASSWORD "{secret}"', f"PASSWORD '{secret}", f"'{secret}'", secret):
            for sql in (f"ALTER USER eve {tail}", f"SELECT 1; CREATE USER fay {tail}; SELECT 2"):
                with pytest.raises(pa.ArrowInvalid) as failure:
                    admin.rows(sql)
                shown.append(str(failure.value))
        with pytest.raises(REFUSED) as refusal:
            log_in(server, secret, secret)
        for schema, table in admin.rows("SELECT table_schema, table_name FROM information_schema.tables"):
            shown.append(str(admin.rows(f"TABLE {schema}.{table}")))
    finally:
        server.stop()
    text = "".join([*shown, str(refusal.value), log.read_text()])
    assert "login failed" in text
    assert not any(word in text for word in (secret, token, "SCRAM-SHA-256"))
    stored = subprocess.run(["grep", "-rlF", "-e", secret, "-e", token, server.data], check=False)
    assert stored.returncode == 1


def test_web_pages_cannot_use_a_login(server, admin):
    assert admin.get("/v1/config", Origin="http://evil.example").status_code == 403
    assert admin.get("/v1/config", Host="freshet.example", Origin="https://freshet.example").status_code == 200
