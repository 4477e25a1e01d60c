"""Push queries through unchanged drivers."""

import os
import pty
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.pgwire.clients import await_subscriptions, connect
from tests.postgres import PROGRAMS

FEED = "SELECT v FROM s EMIT CHANGES"


@pytest.fixture(autouse=True)
def _stream(server):
    server.rows("CREATE STREAM s (v INT)")


def test_psql_shows_each_row_as_it_comes(server):
    screen, terminal = pty.openpty()
    command = [str(PROGRAMS / "psql"), "-X", "-c", f"COPY ({FEED}) TO STDOUT CSV", server.pg_url]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=terminal, stderr=subprocess.PIPE) as psql:
        try:
            await_subscriptions(server, 1)
            for v in (1, 2):
                server.rows("INSERT INTO s VALUES (?)", v)
                line = b""
                while not line.endswith(b"\n"):
                    assert select.select([screen], [], [], 60)[0]
                    line += os.read(screen, 1000)
                assert line.startswith(b"%d,insert," % v)
            psql.send_signal(signal.SIGINT)
            assert b"cancelled by its client" in psql.communicate(timeout=60)[1]
        finally:
            psql.kill()
            os.close(screen)
            os.close(terminal)
    await_subscriptions(server, 0)


def test_single_row_mode(server, pg):
    rows = pg.cursor().stream("SELECT v FROM s WHERE v > %s EMIT CHANGES LIMIT 2", [0])
    with ThreadPoolExecutor() as pool:
        for v in (1, 2):
            waiting = pool.submit(next, rows)
            await_subscriptions(server, 1)
            server.rows("INSERT INTO s VALUES (0), (?)", v)
            assert waiting.result(60)[:2] == (v, "insert")
    assert list(rows) == []


def test_fetch_waits_for_one_row_and_returns_what_has_come(server, pg):
    def fetch(count):
        return [row[0] for row in pg.execute(f"FETCH {count} FROM c")]

    pg.execute(f"DECLARE c CURSOR FOR {FEED}")
    server.rows("INSERT INTO s VALUES (1), (2), (3)")
    assert fetch(2) == [1, 2]
    assert fetch(100) == [3]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(fetch, "ALL")
        server.rows("INSERT INTO s VALUES (4)")
        assert waiting.result(60) == [4]
    server.rows("INSERT INTO s SELECT generate_series(5, 10004)")
    seen: list[int] = []
    while len(seen) < 10_000:
        seen += fetch(777)
    assert seen == list(range(5, 10005))
    server.rows("DROP STREAM s")
    with pytest.raises(psycopg.DatabaseError, match="dropped"):
        fetch(1)


def test_iterating_over_a_named_cursor_does_not_stop_at_a_pause(server, pg):
    with pg.transaction(), pg.cursor("feed") as cursor, ThreadPoolExecutor() as pool:
        cursor.itersize = 3
        cursor.execute(f"{FEED} LIMIT 5")
        reading = pool.submit(lambda: [row[0] for row in cursor])
        for v in range(5):
            with pytest.raises(TimeoutError):
                reading.result(0.1)
            server.rows("INSERT INTO s VALUES (?)", v)
        assert reading.result(60) == [0, 1, 2, 3, 4]


def test_a_client_that_goes_away_ends_its_subscriptions(server):
    clients = [connect(server) for _ in range(3)]
    clients[0].pgconn.send_query(FEED.encode())
    clients[1].execute(f"DECLARE c CURSOR FOR {FEED}")
    clients[2].pgconn.send_query(f"DECLARE c CURSOR FOR {FEED}; FETCH c".encode())
    await_subscriptions(server, 3)
    for client in clients:
        client.close()
    await_subscriptions(server, 0)


def test_shutdown_tells_clients_why(server):
    with connect(server) as idle, connect(server) as following, ThreadPoolExecutor() as pool:
        idle.execute(f"DECLARE c CURSOR FOR {FEED}")
        waiting = pool.submit(following.execute, FEED)
        await_subscriptions(server, 2)
        server.stop()
        with pytest.raises(psycopg.OperationalError, match="shutting down"):
            waiting.result(60)
    server.start()
