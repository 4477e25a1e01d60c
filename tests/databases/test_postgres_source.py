"""What is PostgreSQL's own in a source."""

import pyarrow as pa
import pytest

from tests.databases.checks import agree, error_once
from tests.databases.servers import PASSWORD
from tests.links import eventually
from tests.server import Server

SLOTS = "FROM pg_replication_slots WHERE database = current_database()"
VALUES = {
    "boolean": "true",
    "smallint": "-32768",
    "bigint": "9223372036854775807",
    "real": "0.12345679",
    "float8": "0.30000000000000004",
    "numeric(30,4)": "-12345678901234567890123456.0001",
    "numeric(50,2)": "1e45",
    "varchar(9)": "é'\"\\\n",
    "char(3)": "a",
    "bytea": "\\x00ff",
    "date": "0044-03-15",
    "time": "23:59:59.999999",
    "timestamp": "2026-03-01 10:00:00.000001",
    "timestamptz": "2026-03-01 10:00+05",
    "interval": "-1 year 2 days -03:04:05.6",
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "json": '{"b": 1,  "a": 2}',
    "jsonb": '{"b": [1.50, null], "a": "x"}',
    "int[]": "{1,NULL}",
    "text[]": '{"a,b","",NULL}',
    "numeric(5,1)[]": "{1.5}",
    "inet": "10.0.0.1/8",
    "mood": "glad",
    "positive": "7",
    "float4": "NaN",
}


def test_every_type_is_the_same_from_the_snapshot_and_from_the_log(server, pg):
    columns = ", ".join(f"c{n} {name}" for n, name in enumerate(VALUES))
    values = ", ".join(f"$${value}$$" for value in VALUES.values())
    pg.run(
        "CREATE TYPE mood AS ENUM ('glad')", "CREATE DOMAIN positive AS INT CHECK (value > 0)", 'CREATE SCHEMA "A.b"'
    )
    pg.run(f'CREATE TABLE "A.b".t (id INT PRIMARY KEY, {columns}, twice INT GENERATED ALWAYS AS (2 * id) STORED)')
    pg.run(f'INSERT INTO "A.b".t VALUES (1, {values})', 'INSERT INTO "A.b".t VALUES (2)')
    server.table("CREATE SOURCE s INTO t " + pg.options('"A.b".T'))
    ours = ", ".join(f"c{n}::text" for n in range(len(VALUES)))
    theirs = ours.replace("c8::text", "nullif(concat(c8), '')")
    queries = f"SELECT id, twice, {ours} FROM t ORDER BY 1", f'SELECT id, twice, {theirs} FROM "A.b".t ORDER BY 1'
    agree(server, pg, *queries)
    pg.run('UPDATE "A.b".t SET id = id + 2')
    agree(server, pg, *queries)

    pg.run("""INSERT INTO "A.b".t (id, c5) VALUES (5, 'NaN'), (6, 1)""")
    eventually(lambda: server.rows("SELECT max(id) FROM t") == [(6,)])
    [(reason,)] = server.rows("SELECT reason FROM system.rejects")
    assert '"c5"' in reason


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL", "USING INDEX t_pkey"])
def test_unchanged_toast_values_are_kept(server, pg, identity):
    big = "(SELECT string_agg(md5(n || '{}'), '') FROM generate_series(1, {}) n)".format
    pg.run("CREATE TABLE t (id TEXT PRIMARY KEY, v INT, big TEXT)", f"ALTER TABLE t REPLICA IDENTITY {identity}")
    pg.run(f"INSERT INTO t VALUES ('a', 0, {big('a', 500)}), ({big('key', 75)}, 0, {big('k', 500)})")
    server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
    insert = f"INSERT INTO t VALUES ('c', 0, {big('c', 500)})"
    for changes in [
        "SELECT 1",
        "UPDATE t SET v = 1",
        "UPDATE t SET id = 'b' WHERE id = 'a'",
        f"{insert}; UPDATE t SET v = 2; UPDATE t SET id = 'a' WHERE id = 'c'; UPDATE t SET v = 3",
        "UPDATE t SET big = NULL WHERE id = 'b'",
        f"TRUNCATE t; {insert}; UPDATE t SET v = 4",
    ]:
        pg.run(changes)
        agree(server, pg, "SELECT * FROM t ORDER BY 1")
        server.table("CHECKPOINT t")


def test_an_idle_table_frees_wal_and_a_drop_leaves_nothing(server, pg):
    pg.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
    agree(server, pg, "SELECT * FROM t")
    [(end,)] = pg.run(f"CREATE TABLE other AS SELECT n FROM {pg.numbers(1000)}", "SELECT pg_current_wal_lsn()")
    eventually(lambda: pg.run(f"SELECT confirmed_flush_lsn >= '{end}' {SLOTS}") == [(True,)])
    server.table("DROP SOURCE s")
    eventually(lambda: pg.run(f"SELECT 1 {SLOTS} UNION ALL SELECT 1 FROM pg_publication") == [])


def test_a_source_never_makes_the_tables_own_writes_fail(server, pg):
    pg.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)", "ALTER TABLE t REPLICA IDENTITY NOTHING")
    pg.run("CREATE TABLE deferred (id INT PRIMARY KEY DEFERRABLE)")
    for table in "t", "deferred":
        with pytest.raises(pa.ArrowException, match="needs a primary key that is not deferrable"):
            server.table(f"CREATE SOURCE s INTO t {pg.options(table)}")
    pg.run("UPDATE t SET id = 2", "ALTER TABLE t REPLICA IDENTITY DEFAULT")
    server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
    agree(server, pg, "SELECT * FROM t")
    pg.run("ALTER TABLE t DROP CONSTRAINT t_pkey")
    assert "needs a primary key" in error_once(server, "paused")
    assert pg.run("UPDATE t SET id = 3", f"SELECT count(*) {SLOTS}") == [(0,)]


def test_a_slot_that_has_moved_on_is_an_error(server, pg):
    pg.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
    agree(server, pg, "SELECT * FROM t")
    server.table("ALTER SOURCE s PAUSE")
    eventually(lambda: pg.run(f"SELECT active {SLOTS}") == [(False,)])
    pg.run("INSERT INTO t VALUES (2)", f"SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) {SLOTS}")
    server.table("ALTER SOURCE s RESUME")
    assert "has moved past" in error_once(server, "paused")


def test_the_servers_own_environment_and_files_are_not_used(tmp_path, pg):
    pg.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    ambient = {
        "PGUSER": "nobody",
        "PGOPTIONS": "-c nonsense=1",
        "PGSSLMODE": "verify-full",
        "PGSSLROOTCERT": "/missing",
    }
    (tmp_path / ".pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    ambient |= {"PGDATABASE": "other", "PGSERVICE": "missing", "PGPASSWORD": PASSWORD, "HOME": str(tmp_path)}
    server = Server(tmp_path / "data", env=ambient)
    try:
        with pytest.raises(pa.ArrowException, match="password authentication failed"):
            server.table(f"CREATE SOURCE s INTO t {pg.options('t', login='app')}")
        server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
        agree(server, pg, "SELECT * FROM t")
    finally:
        server.stop()


def test_a_bare_numeric_is_never_rounded_and_a_reject_leaves_no_outdated_row(server, pg):
    pg.run("CREATE TABLE t (id NUMERIC PRIMARY KEY, v NUMERIC, many NUMERIC[])")
    pg.run("INSERT INTO t VALUES (1, 0.123456789000, '{1.5,2}'), (2, 1 / 3.0, NULL), (3, 3, NULL), (4, 4, NULL)")
    server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
    agree(server, pg, "SELECT id, v FROM t ORDER BY 1", "SELECT id, v FROM t WHERE id <> 2 ORDER BY 1")
    pg.run("UPDATE t SET v = 2 WHERE id = 2", "UPDATE t SET many = '{1,1e-10}' WHERE id = 3")
    pg.run("INSERT INTO t VALUES (1.0000000001, 0)", "DELETE FROM t WHERE v = 0", "UPDATE t SET v = 'NaN' WHERE id = 4")
    agree(server, pg, "SELECT id, v FROM t ORDER BY 1", "SELECT id, v FROM t WHERE id < 3 ORDER BY 1")
    reasons = [reason for (reason,) in server.rows("SELECT reason FROM system.rejects ORDER BY rejected_at")]
    assert ["would round" in reason for reason in reasons] == [True] * 4 + [False]

    server.table("CREATE TABLE cents (id INT PRIMARY KEY, v NUMERIC(9,2))")
    pg.run("DELETE FROM t WHERE id > 1", "UPDATE t SET v = 1 / 3.0")
    server.table(f"CREATE SOURCE rounding INTO cents {pg.options('t')}")
    agree(server, pg, "SELECT v FROM cents", "SELECT round(v, 2) FROM t")


@pytest.mark.parametrize(
    "change", ["ALTER TYPE mood RENAME VALUE 'glad' TO 'merry'", "ALTER TABLE t ALTER v TYPE INT USING v * 100"]
)
def test_changes_that_the_log_hides_pause_the_source(server, pg, change):
    pg.run("CREATE TYPE mood AS ENUM ('glad')", "CREATE TABLE t (id INT PRIMARY KEY, v INT, m mood)")
    pg.run("INSERT INTO t VALUES (1, 1, 'glad')")
    server.table(f"CREATE SOURCE s INTO t {pg.options('t')}")
    agree(server, pg, "SELECT * FROM t")
    pg.run(change)
    assert "schema has changed" in error_once(server, "paused")
    server.table("ALTER SOURCE s RESUME")
    agree(server, pg, "SELECT * FROM t")


def test_a_source_that_would_miss_or_remove_rows_is_refused(server, pg):
    pg.run("CREATE TABLE parent (id INT PRIMARY KEY)", "CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent)")
    pg.run("CREATE UNLOGGED TABLE fleeting (id INT PRIMARY KEY)")
    server.table(f"CREATE SOURCE first INTO t {pg.options('child')}")
    for into, table, reason in [
        ("new", "parent", "other tables inherit"),
        ("new", "fleeting", "unlogged"),
        ("t", "child", 'already has the source "first"'),
    ]:
        with pytest.raises(pa.ArrowException, match=reason):
            server.table(f"CREATE SOURCE s INTO {into} {pg.options(table)}")
