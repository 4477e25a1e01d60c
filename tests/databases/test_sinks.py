"""Sinks, in each database."""

from datetime import UTC, date, datetime
from decimal import Decimal

from tests.databases.checks import agree, error_once
from tests.links import eventually


def arrives(server, db, sql, there=None):
    """As `agree`, for a table that the sink has yet to make."""
    here = f"'{db.name}' IN (table_schema, table_catalog)"
    eventually(lambda: db.run(f"SELECT 1 FROM information_schema.tables WHERE table_name = 'copy' AND {here}"))
    return agree(server, db, sql, there)


def test_a_view_is_kept_by_upserts_and_deletes(server, db):
    server.table("CREATE TABLE t (id INT PRIMARY KEY, g TEXT, v INT); INSERT INTO t VALUES (1, 'a', 1), (2, NULL, 2)")
    server.table("CREATE MATERIALIZED VIEW copy AS SELECT g, sum(v)::int AS v FROM t GROUP BY g")
    server.table(f"CREATE SINK s FROM copy {db.options('copy')}")
    for change in [
        "INSERT INTO t VALUES (3, 'A', 3), (4, 'a ', 4), (5, '''); DROP TABLE copy; -- \\', 5)",
        "UPDATE t SET v = v + 10",
        "UPDATE t SET g = 'a' WHERE id = 2",
        "INSERT INTO t SELECT n, n::text, n FROM generate_series(100, 2600) n",
        "DELETE FROM t WHERE id > 4",
        "TRUNCATE t",
    ]:
        server.table(change)
        arrives(server, db, "SELECT g, v FROM copy ORDER BY v")
    server.table("DROP SINK s")
    eventually(lambda: db.run("SELECT * FROM freshet_cursors") == [])


def test_a_total_with_no_key_stays_one_row(server, db):
    server.table("CREATE STREAM e (v INT); CREATE MATERIALIZED VIEW copy AS SELECT count(*) AS n FROM e")
    server.table(f"CREATE SINK s FROM copy {db.options('copy')}")
    for count in 1, 2:
        server.table("INSERT INTO e VALUES (1)")
        assert arrives(server, db, "SELECT n FROM copy") == [(count,)]


def test_each_row_of_a_stream_arrives_once_through_crashes(server, db):
    server.table("CREATE STREAM copy (n INT)")
    db.run("CREATE TABLE copy (n INT)")
    server.table(f"CREATE SINK s FROM copy {db.options('copy')}")

    def start_a_step():
        [(before,)] = db.run("SELECT count(*) FROM copy")
        for _ in range(10):
            server.table("INSERT INTO copy SELECT n % 7 FROM generate_series(1, 500) n")
        eventually(lambda: db.run("SELECT count(*) FROM copy")[0][0] > before)
        server.table("INSERT INTO copy SELECT 7 FROM generate_series(1, 5000)")

    for restart in [None, "immediate", None, None]:
        start_a_step()
        if restart:
            db.server.restart(restart)
        else:
            server.kill()
            server.start()
    counts = agree(server, db, "SELECT n, count(*) FROM copy GROUP BY 1 ORDER BY 1")
    assert sum(count for _, count in counts) == 40_000

    server.table("ALTER SINK s PAUSE")
    db.run("DELETE FROM freshet_cursors")
    server.table("ALTER SINK s RESUME")
    assert "cannot tell which changes" in error_once(server, "paused")


def test_every_type_is_inserted_and_deleted_by_its_value(server, db):
    server.table(
        'CREATE TABLE copy (b BOOLEAN, r REAL, d DOUBLE, n NUMERIC(30,4), "odd ""`name" TEXT, y BYTEA, day DATE, '
        "ts TIMESTAMP, tz TIMESTAMPTZ, t TIME, i INTERVAL, u UUID, j JSON, a INT[], k INT)"
    )
    values = (
        "true, 0.1, 0.30000000000000004, 12345678901234567890123456.0001, '{}', '\\x00ff', '2026-03-01', "
        "'2026-03-01 10:00:00.000001', '2026-03-01 10:00+05', '06:30', '1 day', "
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '[1,  2]', '{{1,NULL}}', {}"
    ).format
    server.table(f"INSERT INTO copy VALUES ({values('é😀', 1)}), ({values('é😀', 1)}), ({values('x', 2)})")
    server.table("INSERT INTO copy (k) VALUES (3)")
    server.table(f"CREATE SINK s FROM copy {db.options('copy')}")
    arrives(server, db, "SELECT k FROM copy ORDER BY 1")
    server.table("DELETE FROM copy WHERE k > 1 OR _seq = (SELECT min(_seq) FROM copy)")
    assert agree(server, db, "SELECT k FROM copy") == [(1,)]
    [row] = db.run("SELECT * FROM copy")
    exact = (True, 0.1, 0.1 + 0.2, Decimal("12345678901234567890123456.0001"), "é😀", b"\0\xff", date(2026, 3, 1))
    assert row[:8] == (*exact, datetime(2026, 3, 1, 10, 0, 0, 1))
    assert row[8].replace(tzinfo=row[8].tzinfo or UTC) == datetime(2026, 3, 1, 5, tzinfo=UTC)


def test_a_step_that_fails_leaves_nothing_and_is_tried_again(server, db):
    server.table("CREATE TABLE copy (id INT PRIMARY KEY, v INT)")
    server.table("INSERT INTO copy SELECT n, n FROM generate_series(1, 1500) n")
    db.run("CREATE TABLE copy (id INT, v INT, note INT DEFAULT 7, CONSTRAINT small CHECK (v <> 1400))")
    server.table(f"CREATE SINK s FROM copy {db.options('copy')}")
    assert "unique" in error_once(server, "retrying")
    db.run("ALTER TABLE copy ADD PRIMARY KEY (id)")
    eventually(lambda: "small" in error_once(server, "retrying"))
    assert db.run("SELECT count(*) FROM copy") == [(0,)]
    db.run("ALTER TABLE copy DROP CONSTRAINT small")
    agree(server, db, "SELECT id, v, 7 FROM copy ORDER BY 1", "SELECT * FROM copy ORDER BY 1")


def test_keys_that_differ_only_in_nanoseconds_are_not_merged(server, db):
    server.table("CREATE TABLE copy (ts TIMESTAMP(9) PRIMARY KEY, v INT); INSERT INTO copy VALUES ('2026-01-01', 1)")
    server.table(f"CREATE SINK s FROM copy {db.options('copy')}")
    arrives(server, db, "SELECT v FROM copy")
    server.table("INSERT INTO copy VALUES ('2026-01-01 00:00:00.000000001', 2)")
    assert "has nanoseconds" in error_once(server, "paused")
    assert db.run("SELECT v FROM copy") == [(1,)]
