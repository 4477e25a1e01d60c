"""Each limit of docs/operating.md lets real use through, and is named by its refusal."""

import http.client
import socket
import struct
from contextlib import ExitStack, closing

import psycopg
import pyarrow as pa
import pytest
import requests
from pyarrow import flight

from tests.links import eventually
from tests.server import Server, ticket

MIB = 1 << 20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("limits"))
    yield running
    running.stop()


def postgres_client(server):
    return psycopg.connect(server.pg_url, user="anyone", autocommit=True, prepare_threshold=None)


def listed(pattern, count):
    return ", ".join(pattern.format(i) for i in range(count))


STATEMENTS = {
    "text": (lambda n: f"SELECT length('{'x' * n}')", 7 * MIB, 8 * MIB, "8 MiB"),
    "script": (lambda n: f"SELECT 1 /*{' ' * MIB}*/;" * n, 7, 9, "8 MiB"),
    "depth": (lambda n: f"SELECT {'(' * n}1{')' * n}", 300, 1001, "1000"),
    "json": (lambda n: f"SELECT '{'[' * n}{']' * n}'::jsonb", 256, 257, "256"),
    "tables": (lambda n: f"SELECT 1 FROM {listed('(SELECT 1) t{}', n)}", 50, 257, "256"),
    "select list": (lambda n: f"SELECT {listed('{}', n)}", 4096, 4097, "4096"),
    "columns": (lambda n: f"CREATE TABLE IF NOT EXISTS w{n} ({listed('c{} INT', n)})", 4000, 4097, "4096"),
    "name": (lambda n: f"CREATE TABLE IF NOT EXISTS {'n' * n} (x INT)", 1024, 1025, "1024"),
}


@pytest.mark.parametrize(("spell", "within", "past", "limit"), STATEMENTS.values(), ids=STATEMENTS)
def test_statements(shared, spell, within, past, limit):
    shared.table(spell(within))
    with pytest.raises(pa.ArrowInvalid, match=limit):
        shared.table(spell(past))
    with postgres_client(shared) as connection, pytest.raises(psycopg.Error, match=limit):
        connection.execute(spell(past))


def test_tokens_and_parameters(shared):
    with pytest.raises(pa.ArrowInvalid, match="1000000 tokens"):
        shared.table(f"SELECT 1 IN ({'1,' * 500_000}1)")
    with pytest.raises(pa.ArrowInvalid, match="65535"):
        shared.table("SELECT $65536")


def test_a_flight_message(shared):
    with pytest.raises((pa.ArrowException, flight.FlightError), match=str(256 * MIB)):
        shared.client.do_get(flight.Ticket(bytes(256 * MIB + 1))).read_all()
    assert shared.rows("SELECT 1") == [(1,)]


def test_a_postgres_message_is_refused_by_its_header(shared):
    with postgres_client(shared) as connection, socket.socket(fileno=socket.dup(connection.fileno())) as raw:
        raw.settimeout(60)
        raw.sendall(struct.pack("!cI", b"Q", 257 * MIB))
        assert f"limit of {256 * MIB}".encode() in raw.recv(1000)


def test_postgres_statements_and_cursors(shared):
    with postgres_client(shared) as connection:
        connection.execute("".join(f"PREPARE p{i} AS SELECT 1;" for i in range(9_999)))
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="10000 prepared"):
            connection.execute("PREPARE a AS SELECT 1; PREPARE b AS SELECT 1")
        connection.execute("BEGIN;" + "".join(f"DECLARE c{i} CURSOR FOR SELECT 1;" for i in range(999)))
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="1000 cursors"):
            connection.execute("DECLARE a CURSOR FOR SELECT 1; DECLARE b CURSOR FOR SELECT 1")


def used(server, name):
    return server.rows("SELECT used FROM system.limits WHERE name = ?", name)[0][0]


def test_flight_connections(start_server):
    server = start_server("--max-connections=2")
    assert used(server, "Flight connections") == 1

    def client():
        return closing(flight.connect(server.flight_url, generic_options=[("grpc.use_local_subchannel_pool", 1)]))

    with client() as second, client() as third:
        second.do_get(ticket("SELECT 1")).read_all()
        with pytest.raises(pa.ArrowException, match=r"limit of 2 Flight connections.*--max-connections"):
            third.do_get(ticket("SELECT 1")).read_all()
    eventually(lambda: used(server, "Flight connections") == 1)
    with client() as fourth:
        fourth.do_get(ticket("SELECT 1")).read_all()


def test_postgres_connections(start_server):
    server = start_server("--max-connections=2")
    refusal = pytest.raises(psycopg.OperationalError, match="limit of 2 PostgreSQL connections")
    with postgres_client(server), postgres_client(server), refusal:
        postgres_client(server)
    eventually(lambda: used(server, "PostgreSQL connections") == 0)
    postgres_client(server).close()


def test_http_connections(start_server):
    server = start_server("--max-connections=1")
    with closing(http.client.HTTPConnection(server.http_url.removeprefix("http://"))) as first:
        first.request("GET", "/healthz")
        assert first.getresponse().read() == b"ok\n"
        refused = requests.get(f"{server.http_url}/metrics", timeout=60)
        assert refused.status_code == 503
        assert "limit of 1 HTTP connections" in refused.text
        assert requests.get(f"{server.http_url}/healthz", timeout=60).ok
    eventually(lambda: used(server, "HTTP connections") == 0)
    metrics = requests.get(f"{server.http_url}/metrics", timeout=60).text
    assert 'freshet_limit_refusals_total{limit="HTTP connections"} 2' in metrics


def test_silent_connections_past_the_limit_are_closed(start_server):
    server = start_server("--max-connections=1")
    http2_preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    assert used(server, "Flight connections") == 1
    with ExitStack() as stack:

        def connect(url):
            return stack.enter_context(socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 30))

        connect(server.pg_url)
        eventually(lambda: used(server, "PostgreSQL connections") == 1)
        connect(server.http_url)
        surplus = [connect(url) for url in (server.flight_url, server.pg_url, server.http_url)]
        surplus[0].sendall(http2_preface)
        for raw in surplus:
            while raw.recv(1000):
                pass
    assert server.rows("SELECT sum(refused) FROM system.limits") == [(3,)]


def test_subscriptions(start_server):
    server = start_server("--max-subscriptions=2")
    server.table("CREATE STREAM s (x INT)")
    feed = ticket("SELECT x FROM s EMIT CHANGES")
    with pytest.raises(pa.ArrowException, match="cursor"):
        server.table("SELECT x FROM s EMIT CHANGES FROM 1")
    first, second = server.client.do_get(feed), server.client.do_get(feed)
    with pytest.raises(pa.ArrowException, match=r"limit of 2 subscriptions.*--max-subscriptions"):
        server.client.do_get(feed)
    first.cancel()
    eventually(lambda: used(server, "subscriptions") == 1)
    server.client.do_get(feed).cancel()
    second.cancel()
