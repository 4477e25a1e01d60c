"""A statement that is ended lets go of what it holds, though its client is not reading."""

from contextlib import suppress

import pytest
from psycopg import errors, pq

from tests.links import eventually
from tests.pgwire.clients import connect

ROWS = "SELECT g, repeat('x', 10000) FROM numbers"
LISTED = "FROM system.queries WHERE application_name = 'idle'"


@pytest.fixture
def idle(server):
    server.rows("CREATE TABLE numbers AS SELECT g FROM generate_series(1, 100000) g")
    with connect(server, application_name="idle") as connection:
        yield connection


def await_statements(server, count):
    eventually(lambda: server.rows(f"SELECT count(*) {LISTED}") == [(count,)])


@pytest.mark.parametrize("query", [ROWS, f"{ROWS} EMIT CHANGES"])
@pytest.mark.parametrize("fetched", [0, 1])
def test_cancel_query_frees_an_abandoned_cursor(server, idle, query, fetched):
    idle.execute(f"DECLARE c CURSOR FOR {query}; MOVE {fetched} IN c")
    await_statements(server, 1)
    server.rows(f"SELECT cancel_query(id) {LISTED}")
    await_statements(server, 0)
    with pytest.raises(errors.QueryCanceled, match="cancel_query"):
        idle.execute("FETCH ALL FROM c")


def test_statement_timeout_frees_an_abandoned_cursor(server, idle):
    idle.execute(f"SET statement_timeout = '1s'; DECLARE c CURSOR FOR {ROWS}")
    # Once this has returned, the query is listed or has already run out of time.
    with suppress(errors.QueryCanceled):
        idle.execute("MOVE c")
    await_statements(server, 0)
    with pytest.raises(errors.QueryCanceled, match="statement_timeout"):
        idle.execute("FETCH c")


@pytest.mark.parametrize("query", [ROWS, f"{ROWS} EMIT CHANGES"])
def test_cancel_query_ends_a_query_whose_client_has_stopped_reading(server, idle, query):
    idle.pgconn.send_query(query.encode())
    eventually(lambda: is_stalled(server))
    server.rows(f"SELECT cancel_query(id) {LISTED}")
    await_statements(server, 0)
    result = idle.pgconn.get_result()
    assert result.error_field(pq.DiagnosticField.SQLSTATE) == b"57014"
    assert idle.pgconn.get_result() is None
    assert idle.execute("SELECT 1").fetchall() == [(1,)]


def is_stalled(server):
    """Whether the server's queue for a client has bytes that the client has no room for."""
    with open("/proc/net/tcp") as sockets:
        rows = [line.split() for line in sockets]
    zero_window_probe = "04"
    return any(row[1].endswith(f":{server.pg_port:04X}") and row[5].startswith(zero_window_probe) for row in rows)
