"""Statements, errors, blocks, settings and cursors, through psycopg and beside PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors

from tests.links import eventually
from tests.pgwire.clients import connect

SCRIPT = """
CREATE TABLE t (k INT PRIMARY KEY, v TEXT)
INSERT INTO t SELECT g, 'v' || g FROM generate_series(1, 10) g
INSERT INTO t VALUES (1, 'a') ON CONFLICT (k) DO UPDATE SET v = excluded.v RETURNING k, v
INSERT INTO t VALUES (1, 'a')
WITH gone AS (SELECT 10 AS k) DELETE FROM t WHERE k IN (SELECT k FROM gone)
UPDATE t SET v = 'b' WHERE k > 7
CREATE TABLE u AS SELECT * FROM t
CREATE UNIQUE INDEX ON u (k)
CREATE OR REPLACE VIEW w AS TABLE t
TRUNCATE u
DROP TABLE u
-- nothing
SELECT 'é'; SELECT nothing FROM t
SELECT 1 FROM missing
SELECT 1 +
SELECT 1 / (k - 1) FROM t
PREPARE p (INT, TEXT) AS SELECT k, v || $2 AS v FROM t WHERE k = $1
PREPARE p AS SELECT 1
PREPARE q AS SELECT nothing FROM t
PREPARE add AS INSERT INTO t VALUES ($1, $2)
PREPARE plain AS SELECT count(*) FROM t
EXECUTE p (1 + 1, '!')
EXECUTE p ('3', NULL)
EXECUTE p (1)
EXECUTE add (20, 'twenty')
EXECUTE plain
DEALLOCATE p
EXECUTE p (1, '')
DEALLOCATE ALL
START TRANSACTION ISOLATION LEVEL READ COMMITTED
DECLARE c CURSOR FOR SELECT k FROM t ORDER BY k
DECLARE h NO SCROLL CURSOR WITH HOLD FOR SELECT v FROM t ORDER BY k
DECLARE b BINARY CURSOR FOR SELECT 258 AS n
FETCH b
FETCH FORWARD 0 FROM c
FETCH 2 FROM c
MOVE 1 IN c
FETCH NEXT FROM c
FETCH RELATIVE 2 FROM c
FETCH ABSOLUTE 8 FROM c
FETCH ALL FROM c
FETCH c
SET LOCAL TIME ZONE 'Asia/Tokyo'
SET application_name = 'kept'
SAVEPOINT a
SET application_name = 'undone'
ROLLBACK TO a
RELEASE a
SELECT current_setting('TimeZone') AS zone, current_setting('application_name') AS name
END
SELECT current_setting('TimeZone') AS zone, current_setting('application_name') AS name
FETCH c
FETCH 2 h
DECLARE h CURSOR WITH HOLD FOR SELECT 1
DECLARE bad CURSOR WITH HOLD FOR SELECT nothing
CLOSE h
CLOSE ALL
SAVEPOINT a
BEGIN READ ONLY
SHOW transaction_read_only
SET statement_timeout = 1000000
DELETE FROM t
ROLLBACK
SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY
DELETE FROM t
SELECT set_config('app.tenant', 'x', false) AS a, current_setting('app.none', true) AS b
SHOW app.tenant
SET TIME ZONE -3.5
SELECT '2020-01-01 00:00+00'::timestamptz::text AS t
SET TIME ZONE 'GMT+05:00'
SELECT '2020-01-01 00:00+00'::timestamptz::text AS t
SET client_encoding = 'utf-8'
SET extra_float_digits = 3
SET nonsense = 1
DISCARD ALL
SHOW default_transaction_read_only
"""


def outcome(connection, sql):
    result = connection.pgconn.exec_(sql.encode())
    columns = range(result.nfields)
    return {
        "status": result.status,
        "tag": result.command_status,
        "names": [result.fname(i) for i in columns],
        "rows": [[result.get_value(row, i) for i in columns] for row in range(result.ntuples)],
        "code": result.error_field(psycopg.pq.DiagnosticField.SQLSTATE),
        "position": result.error_field(psycopg.pq.DiagnosticField.STATEMENT_POSITION),
        "in a block": connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE,
        "application": connection.info.parameter_status("application_name"),
    }


def test_a_script_goes_as_in_postgres(pg, postgres):
    differences = [
        (sql, ours, theirs)
        for sql in SCRIPT.strip().splitlines()
        if (ours := outcome(pg, sql)) != (theirs := outcome(postgres, sql))
    ]
    assert differences == []


def test_rollback_never_claims_to_undo_a_write(server):
    with connect(server, autocommit=False) as pg:
        notices: list[str | None] = []
        pg.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        pg.execute("CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t VALUES (1)")
        pg.commit()
        pg.execute("TABLE t")
        with pytest.raises(errors.UniqueViolation), pg.transaction():
            pg.execute("INSERT INTO t VALUES (1)")
        pg.rollback()
        pg.execute("SAVEPOINT a; INSERT INTO t VALUES (2)")
        with pytest.raises(errors.InvalidTransactionState, match="since the savepoint"):
            pg.execute("ROLLBACK TO a")
        with pytest.raises(errors.InvalidTransactionState, match="since BEGIN"):
            pg.rollback()
        assert pg.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        assert notices == ["there are no multi-statement transactions: each statement commits when it returns"]
    assert server.rows("TABLE t ORDER BY k") == [(1,), (2,)]


def test_what_could_change_a_result_is_refused(pg):
    for sql in [
        "BEGIN ISOLATION LEVEL SERIALIZABLE",
        "SET DateStyle = 'German'",
        "SET client_encoding = 'LATIN1'",
        "SET extra_float_digits = 0",
        "SET standard_conforming_strings = off",
        "DECLARE c SCROLL CURSOR FOR SELECT 1",
        "FETCH PRIOR FROM c",
    ]:
        with pytest.raises(errors.FeatureNotSupported):
            pg.execute(sql)
        assert pg.info.transaction_status == psycopg.pq.TransactionStatus.IDLE


def test_flight_refuses_what_needs_this_protocol(server):
    with pytest.raises(Exception, match="DECLARE CURSOR outside the PostgreSQL protocol"):
        server.rows("DECLARE c CURSOR FOR SELECT 1")


def test_settings_given_on_connecting_are_what_reset_restores(server):
    with connect(server, options=r"-c TimeZone=Asia/Tokyo --application-name=my\ app", dbname="any") as pg:
        pg.execute("SET TIME ZONE 'UTC'")
        assert pg.info.parameter_status("TimeZone") == "UTC"
        pg.execute("RESET ALL")
        assert (pg.info.parameter_status("TimeZone"), pg.info.server_version) == ("Asia/Tokyo", 170000)
        assert pg.execute("SELECT current_setting('application_name'), pg_backend_pid()").fetchall() == [
            ("my app", pg.info.backend_pid)
        ]
    with pytest.raises(psycopg.OperationalError, match='no setting "nonsense"'):
        connect(server, options="-c nonsense=1")


def test_a_view_keeps_a_zone_that_is_an_offset(pg):
    pg.execute("SET TIME ZONE 9; CREATE STREAM s (ts TIMESTAMPTZ); CREATE VIEW v AS SELECT ts FROM s")
    pg.execute("CREATE MATERIALIZED VIEW m AS SELECT ts::date::text AS day, count(*) FROM v GROUP BY 1")
    pg.execute("RESET ALL; INSERT INTO s VALUES ('2020-01-01 20:00+00')")
    assert pg.execute("TABLE m").fetchall() == [("2020-01-02", 1)]


def test_a_pipeline_runs_in_order_and_stops_at_an_error(pg):
    pg.execute("CREATE TABLE t (k INT PRIMARY KEY, n INT); CREATE STREAM counts (n BIGINT)")
    pg.execute("CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t")
    with pg.pipeline():
        read = []
        for k in range(50):
            pg.execute("INSERT INTO t VALUES (%s, 0)", [k])
            pg.execute("INSERT INTO counts SELECT count(*) FROM t")
            pg.execute("UPDATE t SET n = n + 1 WHERE k = %s", [k])
            read.append(pg.execute("TABLE total"))
    assert [cursor.fetchall() for cursor in read] == [[(k + 1,)] for k in range(50)]
    assert pg.execute("TABLE counts ORDER BY n").fetchall() == [(k + 1,) for k in range(50)]
    with pytest.raises(errors.UniqueViolation, match="2 wrote before it and stay committed"):
        pg.cursor().executemany("INSERT INTO t VALUES (%s, 0)", [(100,), (101,), (0,), (102,)])
    assert pg.execute("SELECT max(k) FROM t").fetchall() == [(101,)]


def test_a_prepared_statement_follows_its_table(pg):
    pg.execute("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)")
    changing = ("TABLE t", "UPDATE t SET a = a + 1 RETURNING *")
    for sql in ("SELECT a FROM t", *changing):
        pg.execute(sql, prepare=True)
    pg.pgconn.exec_(b"ALTER TABLE t ADD COLUMN b INT")
    for sql in changing:
        with pytest.raises(errors.FeatureNotSupported, match="columns have changed"):
            pg.execute(sql, prepare=True)
    assert pg.execute("SELECT a FROM t", prepare=True).fetchall() == [(2,)]


def test_a_cursor_reads_its_snapshot_in_pages(server, pg):
    pg.execute("CREATE TABLE t AS SELECT g FROM generate_series(1, 20000) g")
    with pg.transaction(), pg.cursor("paged", binary=True) as cursor:
        cursor.itersize = 3000
        cursor.execute("SELECT g FROM t WHERE g > %s ORDER BY g", [5])
        server.rows("DELETE FROM t")
        assert [g for (g,) in cursor] == list(range(6, 20001))


def test_a_cursor_outlasts_a_return_to_a_later_savepoint(pg):
    with pg.transaction(), pg.cursor("paged") as cursor:
        cursor.execute("SELECT generate_series(1, 2)")
        assert cursor.fetchone() == (1,)
        with pytest.raises(errors.DivisionByZero), pg.transaction():
            pg.execute("SELECT 1 / 0")
        assert cursor.fetchall() == [(2,)]


@pytest.mark.parametrize("version", ["3.0", "3.2"])
def test_a_cancel_request_ends_one_statement(server, version):
    with connect(server, max_protocol_version=version) as pg, ThreadPoolExecutor() as pool:
        pg.cancel_safe()
        running = pool.submit(pg.execute, "SELECT id FROM system.queries WHERE false EMIT CHANGES")
        eventually(lambda: server.rows("SELECT 1 FROM system.subscriptions"))
        pg.cancel_safe()
        with pytest.raises(errors.QueryCanceled, match="by its client"):
            running.result()
        assert pg.execute("SELECT 1").fetchall() == [(1,)]
