"""A client that has stopped reading keeps nothing of a statement that is ended."""

import random
import time

import pyarrow as pa
import pytest
import requests
from pyarrow import flight

from tests.links import eventually
from tests.login import basic, guarded_server, log_in

ENDLESS = "SELECT (SELECT max(x) FROM t), i FROM generate_series(1::bigint, 1000000000000) AS endless (i)"
WIDE = "repeat(x::text, 100000)"


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    server = guarded_server(tmp_path_factory.mktemp("stalled"))
    client = log_in(server, "admin")
    client.rows("""
        CREATE TABLE t AS SELECT 1000 + g AS x FROM generate_series(1, 200) g; CREATE TABLE copied (x INT);
        CREATE USER ana PASSWORD 'ana'; GRANT ALL ON t, copied TO ana
    """)
    yield client
    server.stop()


def stalled_id(admin, kind):
    """Waits for the one statement of a kind besides its own, until the server has sent all that it can."""
    sql = "SELECT id FROM system.queries WHERE kind = ? AND query NOT LIKE '%system.queries%'"
    eventually(lambda: admin.rows(sql, kind))
    eventually(lambda: is_idle(admin.server))
    [(found,)] = admin.rows(sql, kind)
    return found


def is_idle(server):
    before = server.processor_time()
    time.sleep(0.05)
    return server.processor_time() - before < 2


def comes_to_end(admin, statement):
    eventually(lambda: not admin.rows("SELECT id FROM system.queries WHERE id = ?", statement))


@pytest.mark.parametrize(
    ("kind", "sql", "told"),
    [
        ("query", ENDLESS, "cancel_query"),
        ("subscription", f"SELECT {WIDE} FROM t EMIT CHANGES", "cancel_query"),
        ("returning", f"INSERT INTO copied TABLE t RETURNING {WIDE}", "the write is committed.*cancel_query"),
    ],
)
def test_cancel_query(admin, kind, sql, told):
    reader = log_in(admin.server, "ana").open(sql)
    statement = stalled_id(admin, kind)
    assert admin.rows("SELECT cancel_query(?)", statement) == [(True,)]
    comes_to_end(admin, statement)
    with pytest.raises(pa.ArrowException, match=told):
        reader.read_all()


def test_statement_timeout(admin):
    reader = log_in(admin.server, "ana").open(f"SET statement_timeout = '500ms'; {ENDLESS}")
    eventually(lambda: not admin.rows("SELECT id FROM system.queries WHERE user_name = 'ana'"))
    with pytest.raises(pa.ArrowException, match="statement_timeout"):
        reader.read_all()


def test_a_revoked_right(admin):
    reader = log_in(admin.server, "ana").open(ENDLESS)
    statement = stalled_id(admin, "query")
    admin.rows("REVOKE SELECT ON t FROM ana")
    comes_to_end(admin, statement)
    admin.rows("GRANT SELECT ON t TO ana")
    with pytest.raises(flight.FlightUnauthorizedError, match="permission denied"):
        reader.read_all()


def test_the_console(admin):
    url, login = f"{admin.server.http_url}/console/sql", {"Authorization": basic("ana", "ana")}
    with requests.post(url, json={"sql": ENDLESS}, headers=login, stream=True, timeout=30):
        statement = stalled_id(admin, "query")
        admin.rows("SELECT cancel_query(?)", statement)
        comes_to_end(admin, statement)


def test_a_backup(admin):
    noise = pa.table({"b": [random.Random(seed).randbytes(1 << 20) for seed in range(40)]})
    with admin.adbc() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("noise", noise.to_reader(4))
    taker = log_in(admin.server, "admin")
    parts = taker.flight.do_action(("freshet.backup", b""), taker.options)
    next(parts)
    statement = stalled_id(admin, "maintenance")
    assert admin.rows("SELECT query, cancel_query(id) FROM system.queries WHERE id = ?", statement) == [
        ("BACKUP", True)
    ]
    admin.rows("VACUUM (PURGE) t")
    with pytest.raises(pa.ArrowException, match="cancel_query"):
        list(parts)
