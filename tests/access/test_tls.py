import os

import pytest
import requests
import trustme
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from tests.jdbc import run_java
from tests.login import ADMIN_PASSWORD, guarded_server, log_in
from tests.server import FREE_PORTS, freshet


@pytest.fixture
def authority(tmp_path):
    issuer = trustme.CA()
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = issuer.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    return issuer.cert_pem.bytes()


def test_both_ports_speak_tls_alone(tmp_path, authority):
    server = guarded_server(tmp_path / "data", f"--tls-cert={tmp_path}/cert.pem", f"--tls-key={tmp_path}/key.pem")
    try:
        admin = log_in(server, "admin", tls_root_certs=authority)
        [token] = admin.column("CREATE USER bob PASSWORD 'bob'; CREATE TOKEN t FOR bob")
        assert admin.rows("SELECT length(?)", "x" * 1_000_000) == [(1_000_000,)]
        options = {
            "username": "admin",
            "password": ADMIN_PASSWORD,
            "adbc.flight.sql.client_option.tls_root_certs": authority.decode(),
        }
        with (
            dbapi.connect(server.flight_url, db_kwargs=options, autocommit=True) as connection,
            connection.cursor() as cursor,
        ):
            assert cursor.execute("SELECT current_user").fetchall() == [("admin",)]
        url = (
            server.flight_url.replace("grpc+tls", "jdbc:arrow-flight-sql")
            + f"?useSystemTrustStore=false&tlsRootCerts={tmp_path}/ca.pem"
        )
        logins = ["&user=bob&password=bob", f"&token={token}", "&user=bob&password=no", ""]
        assert run_java("JdbcLogins", *(url + login for login in logins)).split() == [
            "bob",
            "bob",
            "refused",
            "refused",
        ]
        answer = requests.get(
            server.http_url + "/v1/config", auth=("bob", "bob"), verify=tmp_path / "ca.pem", timeout=30
        )
        assert answer.status_code == 200

        with pytest.raises(flight.FlightUnavailableError):
            flight.connect(server.flight_url.replace("+tls", "")).list_actions()
        assert requests.get(server.http_url.replace("https", "http") + "/healthz", timeout=30).status_code == 400
    finally:
        server.stop()


@pytest.mark.parametrize("folder_exists", [False, True])
@pytest.mark.parametrize(
    ("flags", "password", "message"),
    [
        ("--listen nowhere.invalid:0", "", "needs a user (set FRESHET_ADMIN_PASSWORD) and TLS (give --tls-cert"),
        ("--http nowhere.invalid:0", "p", "--http nowhere.invalid:0 is not a loopback address, so it needs TLS"),
        ("--listen nowhere.invalid:0 --tls-cert cert.pem --tls-key key.pem", "", "so it needs a user"),
        ("--tls-upstream", "", "behind a proxy, so it needs a user"),
        ("--tls-cert cert.pem", "p", "--tls-cert needs --tls-key"),
        ("--tls-cert ca.pem --tls-key key.pem", "p", "private key does not match"),
    ],
)
def test_the_server_says_what_is_missing(tmp_path, authority, monkeypatch, flags, password, message, folder_exists):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRESHET_ADMIN_PASSWORD", password)
    if folder_exists:
        os.mkdir("data")
    done = freshet("serve", "--data", "data", *FREE_PORTS, *flags.split())
    assert done.returncode == 1
    assert message in done.stderr
    assert os.path.exists("data") == folder_exists


def test_stored_users_suffice_behind_a_proxy(server):
    server.stop()
    server.env, server.flags = {}, ("--tls-upstream",)
    server.start()
    assert log_in(server, "admin").rows("SELECT 1") == [(1,)]
