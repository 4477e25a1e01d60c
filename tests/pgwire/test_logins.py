"""SCRAM, TLS and rights on the PostgreSQL port."""

import re
import struct
from contextlib import closing

import psycopg
import pytest
import trustme
from psycopg import errors

from tests.login import ADMIN_PASSWORD, guarded_server
from tests.pgwire.clients import Wire, connect, message, startup


@pytest.fixture
def server(tmp_path):
    running = guarded_server(tmp_path / "data")
    yield running
    running.stop()


@pytest.fixture
def admin(server):
    with connect(server, user="admin", password=ADMIN_PASSWORD, require_auth="scram-sha-256") as connection:
        connection.execute("CREATE USER bob PASSWORD 'bob'; CREATE USER off NOLOGIN PASSWORD 'off'")
        connection.execute("CREATE TABLE secrets (v INT); CREATE STREAM shown (v INT); GRANT SELECT ON shown TO bob")
        yield connection


def challenge(server, user):
    first = b"n,,n=,r=nonce"
    with closing(Wire(server, startup(user=user))) as wire:
        wire.receive(b"R")
        answer = message(b"p", b"SCRAM-SHA-256\0" + struct.pack("!I", len(first)) + first)
        [(_, body)] = wire.exchange(answer, last=b"R")
        return re.findall(rb",s=(.{24}),i=4096$", body)[0]


@pytest.mark.usefixtures("admin")
def test_nothing_tells_a_user_from_any_other_name(server):
    for user, password in [("bob", "wrong"), ("nobody", "bob"), ("off", "off")]:
        with pytest.raises(psycopg.OperationalError, match=r"FATAL: +the user or the password is wrong$"):
            connect(server, user=user, password=password)
    salts = [challenge(server, user) for user in ("bob", "nobody", "nobody else")]
    assert len(set(salts)) == 3
    server.stop()
    server.start()
    assert [challenge(server, user) for user in ("bob", "nobody", "nobody else")] == salts


def test_nothing_runs_before_the_login(server):
    for sent in (message(b"Q", b"SELECT 1\0"), b"p\0\1\0\0"):
        with closing(Wire(server, startup(user="admin") + sent)) as wire:
            assert [kind for kind, _ in wire.receive()] == [b"R", b"E"]


def test_rights_hold_within_every_statement(server, admin):
    with connect(server, user="bob", password="bob") as bob:
        for sql in [
            "COPY secrets TO STDOUT",
            "COPY (TABLE secrets) TO STDOUT",
            "COPY shown FROM STDIN",
            "DECLARE c CURSOR FOR TABLE secrets",
            "PREPARE p AS TABLE secrets",
        ]:
            with pytest.raises((errors.InsufficientPrivilege, errors.UndefinedTable)):
                bob.execute(sql)
        bob.execute("PREPARE p AS TABLE shown; DECLARE c CURSOR FOR TABLE shown EMIT CHANGES")
        admin.execute("INSERT INTO shown VALUES (1), (2)")
        bob.execute("DECLARE begun CURSOR FOR TABLE shown; FETCH begun")
        admin.execute("REVOKE SELECT ON shown FROM bob; INSERT INTO shown VALUES (3)")
        for sql in ("EXECUTE p", "FETCH c", "FETCH begun"):
            with pytest.raises((errors.InsufficientPrivilege, errors.UndefinedTable)):
                bob.execute(sql)
        admin.execute("ALTER USER bob PASSWORD 'new'")
        with pytest.raises(psycopg.OperationalError, match="the login has ended"):
            bob.execute("SELECT 1")
        assert bob.closed


def test_a_server_with_a_certificate_speaks_tls_alone(tmp_path):
    issuer = trustme.CA()
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    server = guarded_server(tmp_path / "data", f"--tls-cert={tmp_path}/both.pem", f"--tls-key={tmp_path}/both.pem")
    login = {"user": "admin", "password": ADMIN_PASSWORD, "sslrootcert": str(tmp_path / "ca.pem")}
    try:
        for negotiation, binding in [("postgres", "require"), ("direct", "require"), ("postgres", "disable")]:
            secure = {"sslmode": "verify-full", "sslnegotiation": negotiation, "channel_binding": binding}
            with connect(server, **login, **secure) as pg:
                # The idle subscription is watched for its client's going, which must not spoil the TLS stream.
                pg.execute("SELECT 1 FROM system.queries WHERE false EMIT CHANGES FOR '0.2 seconds'")
                assert pg.execute("SELECT current_user, length(%s)", ["x" * 10**6]).fetchall() == [("admin", 10**6)]
        with pytest.raises(psycopg.OperationalError, match="only connections with TLS"):
            connect(server, **login, sslmode="disable")
    finally:
        server.stop()
