"""What PostgreSQL is no oracle for: rights, OIDs over time, and the limits of pg_catalog."""

import psycopg
import pytest

from tests.login import ADMIN_PASSWORD, guarded_server
from tests.pgtools.twins import connect


def column(connection, sql):
    return [row[0] for row in connection.execute(sql)]


def test_a_user_sees_what_information_schema_shows_and_no_more(tmp_path):
    server = guarded_server(tmp_path)
    try:
        with connect(server.pg_port, "admin", ADMIN_PASSWORD) as admin:
            admin.execute("""
                CREATE USER alice PASSWORD 'ecila'; CREATE USER secret_user PASSWORD 'terces';
                CREATE TABLE shared (id INT PRIMARY KEY); GRANT SELECT ON shared TO alice, secret_user;
                CREATE TABLE secret_table (secret_id SERIAL PRIMARY KEY CHECK (secret_id > 0));
                CREATE VIEW secret_view AS SELECT 'secret' AS secret_column;
                CREATE SCHEMA secret_schema AUTHORIZATION secret_user;
                CREATE TABLE secret_schema.granted (n INT); GRANT SELECT ON secret_schema.granted TO alice;
                CREATE FUNCTION secret_schema.f() RETURNS TEXT LANGUAGE SQL AS $$SELECT 'secret'$$""")
            admin.execute("CREATE TOKEN secret_token FOR alice")
            tables = column(admin, "SELECT relname FROM pg_class WHERE relnamespace = 11")

            def everything(connection):
                return str([connection.execute(f"TABLE {table}").fetchall() for table in tables])

            assert "secret_table" in everything(admin)
            assert "SCRAM" not in everything(admin)
            oids = column(
                admin,
                """SELECT oid FROM pg_class UNION SELECT oid FROM pg_constraint UNION SELECT oid FROM pg_namespace
                UNION SELECT oid FROM pg_roles UNION SELECT oid FROM pg_proc""",
            )
            with connect(server.pg_port, "alice", "ecila") as alice:
                assert "secret" not in everything(alice)
                asked = """SELECT o::regclass, o::regnamespace, o::regrole, o::regproc, pg_get_userbyid(o),
                    pg_get_viewdef(o), pg_get_indexdef(o), pg_get_indexdef(o, 1, true), pg_get_constraintdef(o),
                    pg_get_functiondef(o) FROM unnest(%s::bigint[]) o"""
                assert "secret" in str(admin.execute(asked, [oids]).fetchall())
                assert "secret" not in str(alice.execute(asked, [oids]).fetchall())
                listed = """SELECT nspname || '.' || relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
                    WHERE relkind NOT IN ('i', 'S') AND nspname <> 'pg_catalog' ORDER BY 1"""
                standard = "SELECT table_schema || '.' || table_name FROM information_schema.tables ORDER BY 1"
                assert column(alice, listed) == column(alice, standard)
                assert column(alice, "SELECT relacl FROM pg_class WHERE relname = 'shared'") == [["alice=r/admin"]]
                assert column(alice, "SELECT to_regclass('secret_table')") == [None]

                rights = "SELECT has_table_privilege({}'shared', p) FROM unnest(ARRAY['SELECT', 'INSERT']) p"
                assert column(alice, rights.format("")) == column(admin, rights.format("'alice', ")) == [True, False]
                with pytest.raises(psycopg.errors.UndefinedObject):
                    alice.execute(rights.format("'secret_user', "))
                admin.execute("REVOKE SELECT ON shared FROM alice")
                assert "shared" not in everything(alice).replace("relisshared", "")
    finally:
        server.stop()


def test_oids_outlast_restarts_renames_and_other_objects(server):
    listed = "SELECT oid FROM pg_class WHERE relnamespace = 2200 AND relname <> 'other' ORDER BY 1"
    server.rows("CREATE TABLE t (id SERIAL PRIMARY KEY); CREATE VIEW v AS TABLE t")
    before = server.rows(listed)
    assert len(set(before)) == 4
    server.rows("ALTER TABLE t RENAME TO u; CREATE VIEW other AS SELECT 1")
    server.stop()
    server.start()
    assert server.rows(listed) == before


def test_a_name_is_what_gets_stored(server):
    server.rows("""
        CREATE TABLE t (name TEXT, id BIGINT);
        INSERT INTO t VALUES ('t'::regclass, 'pg_class'::regclass);
        INSERT INTO t SELECT oid::regclass, oid::regclass FROM pg_class WHERE relname = 'pg_type';
        CREATE VIEW v AS SELECT id::regclass FROM t;
        CREATE TABLE copied AS SELECT id::regclass FROM t""")
    assert server.rows("TABLE t ORDER BY 2") == [("pg_type", 1247), ("t", 1259)]
    assert server.rows("TABLE v ORDER BY 1") == server.rows("TABLE copied ORDER BY 1") == [("pg_class",), ("pg_type",)]
    assert server.rows("SELECT reltuples FROM pg_class WHERE relname = 't'") == [(2,)]


def test_a_push_query_follows_the_catalog(server):
    with connect(server.pg_port) as connection:
        connection.execute("CREATE TABLE first (n INT)")
        feed = connection.cursor().stream(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public' EMIT CHANGES LIMIT 2"
        )
        assert next(feed)[:2] == ("first", "insert")
        server.rows("CREATE TABLE second (n INT)")
        assert [row[:2] for row in feed] == [("second", "insert")]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DELETE FROM pg_class", "read-only"),
        ("CREATE TABLE pg_catalog.mine (n INT)", "read-only"),
        ("DROP SCHEMA pg_catalog CASCADE", "built in"),
        ("CREATE TABLE t (c regclass)", "regclass outside a cast is not supported"),
        ("CREATE TABLE t (c TEXT DEFAULT current_schema())", "in a default or a check is not supported"),
        ("CREATE MATERIALIZED VIEW m AS SELECT sid::regclass FROM sensors", "or a materialized view is not supported"),
        ("SELECT ARRAY['kinds'::regclass]", "an array of regclass is not supported"),
    ],
)
def test_refusals(twins, sql, message):
    with connect(twins.freshet) as connection, pytest.raises(psycopg.Error, match=message):
        connection.execute(sql)
