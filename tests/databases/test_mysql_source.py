"""What is MySQL's and MariaDB's own in a source."""

import time

import pyarrow as pa
import pytest

from tests.databases.checks import agree, error_once
from tests.links import eventually

# Each type, a value, and its text here.
VALUES = [
    ("TINYINT UNSIGNED", "255", "255"),
    ("SMALLINT", "-32768", "-32768"),
    ("MEDIUMINT UNSIGNED", "16777215", "16777215"),
    ("MEDIUMINT", "-5", "-5"),
    ("INT(5) UNSIGNED ZEROFILL", "4294967295", "4294967295"),
    ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"),
    ("FLOAT", "0.12345679", "0.12345679"),
    ("DOUBLE", "0.30000000000000004", "0.30000000000000004"),
    ("DECIMAL(30,4)", "-12345678901234567890123456.0001", "-12345678901234567890123456.0001"),
    ("DECIMAL(50,2)", "1.5", "1.50"),
    ("BIT(1)", "1", "true"),
    ("BIT(64)", "18446744073709551615", "18446744073709551615"),
    ("YEAR", "2026", "2026"),
    ("DATE", "'1000-01-01'", "1000-01-01"),
    ("TIME(2)", "'-838:00:00.01'", "-838:00:00.01"),
    ("DATETIME(6)", "'1969-03-01 10:00:00.000001'", "1969-03-01 10:00:00.000001"),
    ("TIMESTAMP(3) NULL", "'2026-03-01 10:00:00.5'", "2026-03-01 10:00:00.5+00"),
    ("CHAR(5) CHARSET utf8mb4", "'a😀 '", "a😀"),
    ("VARCHAR(300) CHARSET latin1", "'é€'", "é€"),
    ("TEXT", "''", ""),
    ("BINARY(3)", "X'FF'", "\\xff0000"),
    ("BLOB", "X'00FF'", "\\x00ff"),
    ("ENUM('a', 'b'',\\\\c', 'é')", "2", "b',\\c"),
    ("SET('x', 'y', 'z')", "'z,x'", "x,z"),
    ("JSON", """'{"a": [1.5, "é"]}'""", '{"a": [1.5, "é"]}'),
]
UUIDS = ["6ccd780c-baba-1026-9564-5b8c65602400", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]


def test_every_type_is_the_same_from_the_snapshot_and_from_the_log(server, my):
    mariadb = "MariaDB" in my.run("SELECT version()")[0][0]
    cases = VALUES + [("UUID", f"'{text}'", text) for text in UUIDS if mariadb]
    columns = ", ".join(f"c{n} {case[0]}" for n, case in enumerate(cases))
    my.run(f"CREATE TABLE t (id INT PRIMARY KEY, {columns}, twice INT AS (2 * id) VIRTUAL)")
    my.run(
        f"INSERT INTO t VALUES (1, {', '.join(case[1] for case in cases)}, DEFAULT)", "INSERT INTO t (id) VALUES (2)"
    )
    server.table(f"CREATE SOURCE s INTO t {my.options(my.name + '.t')}")
    for first in 1, 3:
        agree(server, my, "SELECT id, twice FROM t ORDER BY 1")
        texts = server.rows(f"SELECT {', '.join(f'c{n}::text' for n in range(len(cases)))} FROM t ORDER BY id")
        assert texts == [tuple(case[2] for case in cases), (None,) * len(cases)], first
        my.run("UPDATE t SET id = id + 2")


def test_a_session_that_logs_less_is_followed_or_pauses(server, my):
    my.run("CREATE TABLE t (id INT PRIMARY KEY, v INT, w TEXT)", "INSERT INTO t VALUES (1, 1, 'kept')")
    server.table(f"CREATE SOURCE s INTO t {my.options('t')}")
    agree(server, my, "SELECT * FROM t")
    my.run("SET binlog_row_image = MINIMAL", "UPDATE t SET v = 2", "UPDATE t SET id = 3")
    assert agree(server, my, "SELECT * FROM t") == [(3, 2, "kept")]
    for statements, reason in [
        (["SET binlog_format = STATEMENT", "UPDATE t SET v = 4"], "logged as a statement"),
        (["XA START 'x'", "UPDATE t SET v = 5", "XA END 'x'", "XA PREPARE 'x'", "XA ROLLBACK 'x'"], "XA transaction"),
    ]:
        before = server.rows("SELECT * FROM t")
        my.run(*statements)
        assert reason in error_once(server, "paused")
        assert server.rows("SELECT * FROM t") == before
        my.run("UPDATE t SET v = v + 10")
        server.table("ALTER SOURCE s RESUME")
        agree(server, my, "SELECT * FROM t")


def test_an_idle_source_outlives_a_purge_and_notices_a_reset(server, my):
    my.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    server.table(f"CREATE SOURCE s INTO t {my.options('t')}")
    agree(server, my, "SELECT * FROM t")
    reset = "RESET MASTER" if "MariaDB" in my.run("SELECT version()")[0][0] else "RESET BINARY LOGS AND GTIDS"
    newest = my.run("FLUSH BINARY LOGS", "SHOW BINARY LOGS")[-1][0]
    eventually(lambda: newest in server.rows("SELECT position FROM system.sources")[0][0])
    server.stop()
    # A file is told from another of its name by the second in which it was begun.
    begun = int(time.time())
    eventually(lambda: int(time.time()) > begun)
    my.run("INSERT INTO t VALUES (2)", f"{reset} TO {int(newest.partition('.')[2])}", "INSERT INTO t VALUES (3)")
    server.start()
    assert "is gone" in error_once(server, "paused")
    assert server.rows("SELECT * FROM t") == [(1,)]


def test_tables_whose_changes_are_not_all_logged_are_refused(server, my):
    my.run("CREATE TABLE parent (id INT PRIMARY KEY)", "CREATE TABLE plain (id INT PRIMARY KEY) ENGINE = MyISAM")
    my.run("CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)")
    my.run("CREATE TABLE wide (id INT PRIMARY KEY, v TEXT CHARSET utf16)")
    for table, reason in [("child", "cascades"), ("plain", "InnoDB"), ("wide", "utf16.* is not supported")]:
        with pytest.raises(pa.ArrowException, match=reason):
            server.table(f"CREATE SOURCE s INTO t {my.options(table)}")
