"""What holds for a source in any database."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pyarrow as pa
import pymysql
import pytest

from tests.databases.checks import agree, error_once
from tests.databases.servers import AUTHORITY, PASSWORD, Valve
from tests.links import eventually

ALL = "SELECT * FROM t ORDER BY 1"


def test_a_snapshot_and_then_changes_reach_views_and_lookups(server, db):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY, region TEXT, unread INT)", "INSERT INTO t VALUES (1, 'n', 0), (2, 's', 0)"
    )
    server.table("CREATE TABLE t (region TEXT, id BIGINT PRIMARY KEY)")
    server.table("CREATE MATERIALIZED VIEW regions AS SELECT region, count(*) AS n FROM t GROUP BY 1")
    server.table("CREATE STREAM events (id BIGINT)")
    server.table("CREATE STREAM placed AS SELECT e.id, t.region FROM events e JOIN t USING (id) EMIT CHANGES")
    server.table(f"CREATE SOURCE s INTO t {db.options('t')}")
    for changes in [
        [],
        ["INSERT INTO t VALUES (3, NULL, 0)", "UPDATE t SET id = 4 WHERE id = 1", "DELETE FROM t WHERE id = 2"],
        ["BEGIN", "DELETE FROM t", "ROLLBACK", "CREATE INDEX i ON t (unread)", "UPDATE t SET region = ''"],
        ["CREATE TABLE other (id INT)", "INSERT INTO other VALUES (1)", "TRUNCATE other", "UPDATE t SET id = id + 9"],
        ["TRUNCATE t", "INSERT INTO t VALUES (7, 'w', 0)"],
    ]:
        db.run("SELECT 1", *changes)
        agree(server, db, "SELECT id, region FROM t ORDER BY 1")
        assert set(server.rows("SELECT * FROM regions")) == set(db.run("SELECT region, count(*) FROM t GROUP BY 1"))
    server.table("INSERT INTO events VALUES (7)")
    assert server.rows("SELECT * FROM placed") == [(7, "w")]


def test_transactions_arrive_whole_and_once_through_crashes(server, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, money INT)", f"INSERT INTO t SELECT n, 0 FROM {db.numbers(100)}")
    done = threading.Event()

    def transfer():
        draw = random.Random(1)
        while not done.wait(0.005):
            a, b = draw.sample(range(1, 101), 2)
            moves = [f"UPDATE t SET money = money + {sign * a} WHERE id = {id}" for sign, id in [(1, a), (-1, b)]]
            with suppress(psycopg.OperationalError, pymysql.OperationalError, pymysql.InterfaceError):
                db.run("BEGIN", *moves, "INSERT INTO t SELECT max(id) + 1, 0 FROM t", "COMMIT")

    def advance():
        [(start,)] = server.rows("SELECT count(*) FROM t")

        def further():
            [(count, money)] = server.rows("SELECT count(*), coalesce(sum(money), 0) FROM t")
            totals.add(money)
            return count > max(start, 100) + 10

        eventually(further)

    totals: set[int] = set()
    with ThreadPoolExecutor() as pool:
        transferring = pool.submit(transfer)
        try:
            server.table(f"CREATE SOURCE s INTO t {db.options('t')}")
            for restart in [None, "fast", None, "immediate", None]:
                advance()
                if restart:
                    db.server.restart(restart)
                else:
                    server.kill()
                    server.start()
        finally:
            done.set()
        transferring.result()
    rows = agree(server, db, ALL)
    assert totals == {0}
    # The snapshot's rows and every later change were applied once: two updates for each insert.
    [(applied,)] = server.rows("SELECT rows FROM system.sources")
    assert len(rows) < applied <= 100 + 3 * (len(rows) - 100)


def test_a_crash_inside_the_snapshot_or_inside_a_huge_transaction(start_server, db):
    server = start_server("--memory=64MiB")
    db.run("CREATE TABLE t (id INT PRIMARY KEY, v INT, pad TEXT)")
    db.run(f"INSERT INTO t SELECT n, 0, repeat('x', 1000) FROM {db.numbers(12000)}")
    totals = "SELECT count(*), min(id), max(id), min(v), max(v) FROM t"

    def crash_when_shut():
        assert valve.shut.wait(120)
        server.kill()
        valve.shut_after(float("inf"))
        server.start()

    with closing(Valve(db.server.port)) as valve:
        valve.shut_after(6e6)
        server.table(f"CREATE SOURCE s INTO t {db.options('t', valve.port)}")
        assert valve.shut.wait(120)
        assert server.rows("SELECT count(*) FROM t") == [(0,)]
        db.run("DELETE FROM t WHERE id = 1")
        crash_when_shut()
        agree(server, db, totals)

        valve.shut_after(9e6 if db.connector == "postgres" else 18e6)
        db.run("UPDATE t SET id = -id, v = 1")
        eventually(lambda: "changes" in server.rows("SELECT position FROM system.sources")[0][0])
        crash_when_shut()
        assert agree(server, db, totals) == [(11999, -12000, -2, 1, 1)]
        assert server.rows("SELECT rows, rejects FROM system.sources") == [(3 * 11999, 0)]


def test_a_changed_schema_pauses_until_a_new_snapshot(server, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    server.table(f"CREATE SOURCE s INTO t {db.options('t')}")
    agree(server, db, ALL)
    db.run("INSERT INTO t VALUES (2)", "ALTER TABLE t ADD color INT DEFAULT 5", "INSERT INTO t VALUES (3, 6)")
    assert "has changed, and its columns are now (id int" in (message := error_once(server, "paused"))
    assert "color" in message
    assert server.rows(ALL) in ([(1,), (2,)], [(1,)])

    server.table("ALTER TABLE t ADD color INT")
    server.table("ALTER SOURCE s RESUME")
    assert agree(server, db, ALL) == [(1, 5), (2, 5), (3, 6)]
    db.run("DROP TABLE t")
    assert "does not exist" in error_once(server, "paused")


def test_a_log_that_is_gone_is_an_error(server, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    server.table(f"CREATE SOURCE s INTO t {db.options('t')}")
    agree(server, db, ALL)
    server.kill()
    db.run("INSERT INTO t VALUES (2)")

    def lose_log():
        if db.connector == "postgres":
            mine = "FROM pg_replication_slots WHERE database = current_database() AND NOT active"
            return db.run(f"SELECT pg_drop_replication_slot(slot_name) {mine}")
        newest = db.run("SHOW BINARY LOGS")[-1][0]
        return len(db.run(f"PURGE BINARY LOGS TO '{newest}'", "SHOW BINARY LOGS")) == 1

    if db.connector == "mysql":
        db.run("FLUSH BINARY LOGS")
    eventually(lose_log)
    db.run("INSERT INTO t VALUES (3)")
    server.start()
    assert "is gone" in error_once(server, "paused")
    assert server.rows(ALL) == [(1,)]
    server.table("ALTER SOURCE s RESUME")
    agree(server, db, ALL)


def test_tables_that_cannot_be_copied_are_refused_and_left_writable(server, db):
    db.run("CREATE TABLE bare (id INT)", "CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO bare VALUES (1)")
    server.table("CREATE TABLE keyless (id INT); CREATE TABLE by_v (id INT, v INT PRIMARY KEY)")
    server.table("CREATE TABLE wider (id INT PRIMARY KEY, typo INT)")
    for into, table, reason in [
        ("new", "bare", "needs a primary key"),
        ("new", "missing", "does not exist"),
        ("keyless", "t", "needs a PRIMARY KEY"),
        ("by_v", "t", r"needs the PRIMARY KEY \(id\)"),
        ("wider", "t", 'has no column "typo"'),
    ]:
        with pytest.raises(pa.ArrowException, match=reason) as refused:
            server.table(f"CREATE SOURCE s INTO {into} {db.options(table)}")
        assert PASSWORD not in str(refused.value)
    db.run("UPDATE bare SET id = 2", "DELETE FROM bare")


def test_a_database_that_is_down_is_retried_and_shows_no_password(start_server, db, tmp_path):
    db.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    with (tmp_path / "log").open("w") as log:
        server = start_server(stderr=log)
        server.table("CREATE TABLE t (id INT PRIMARY KEY)")
        valve = Valve(db.server.port)
        valve.close()
        server.table(f"CREATE SOURCE s INTO t {db.options('t', valve.port)}")
        assert "refused" in error_once(server, "retrying")
        url = db.options("t").split(", ")[1]
        server.table(f"ALTER SOURCE s SET ({url})")
        agree(server, db, ALL)
    assert PASSWORD not in (tmp_path / "log").read_text()


def test_a_user_with_the_least_rights_connects_over_verified_tls(start_server, db, tmp_path):
    db.run("CREATE TABLE t (id INT PRIMARY KEY)")
    (files := tmp_path / "files").mkdir()
    AUTHORITY.cert_pem.write_to_path(files / "authority.pem")
    server = start_server(f"--files={files}")
    for options, reason in [
        (db.options("t", query="?sslmode=verify-full"), "certificate"),
        (db.options("t", query="?sslrootcert=../outside.pem"), "--files"),
        (db.options("t", login="app:not-" + PASSWORD), "password"),
    ]:
        with pytest.raises(pa.ArrowException, match=reason) as refused:
            server.table(f"CREATE SOURCE s INTO t {options}")
        assert PASSWORD not in str(refused.value)
    if db.connector == "postgres":
        db.run(f"CREATE USER reader REPLICATION PASSWORD '{PASSWORD}'", "ALTER TABLE t OWNER TO reader")
        db.run(f"GRANT CREATE ON DATABASE {db.name} TO reader")
    else:
        user, mariadb = "reader@'127.0.0.1'", "MariaDB" in db.run("SELECT version()")[0][0]
        db.run(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}' REQUIRE SSL", f"GRANT SELECT ON t TO {user}")
        db.run(f"GRANT REPLICATION SLAVE{'' if mariadb else ', REPLICATION CLIENT, LOCK TABLES'} ON *.* TO {user}")
    options = db.options("t", query="?sslrootcert=authority.pem", login=f"reader:{PASSWORD}")
    server.table(f"CREATE SOURCE s INTO t {options}")
    for row in 1, 2:
        db.run(f"INSERT INTO t VALUES ({row})")
        agree(server, db, ALL)
