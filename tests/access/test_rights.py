"""Each path to data, for a user who lacks the right and then has it."""

import json

import pyarrow as pa
import pytest
from adbc_driver_manager import ProgrammingError
from pyarrow import flight

from tests.login import log_in

DENIED = flight.FlightUnauthorizedError


def assert_denied(client, *statements):
    for sql in statements:
        with pytest.raises(DENIED, match="permission denied"):
            client.rows(sql)


def test_no_query_reaches_a_table_without_select(admin, alice):
    admin.rows("""
        CREATE VIEW pay AS TABLE salaries; CREATE SEQUENCE ids; CREATE SCHEMA hr; CREATE TABLE hr.people (n INT);
        CREATE FUNCTION top() RETURNS int LANGUAGE sql AS 'SELECT max(amount) FROM salaries';
        CREATE FUNCTION hr.one() RETURNS int LANGUAGE sql AS 'SELECT 1';
        GRANT SELECT ON hr.people TO alice; GRANT CREATE ON SCHEMA public TO alice;
        GRANT INSERT, UPDATE, DELETE ON salaries TO alice; TABLE salaries""")
    assert_denied(
        alice,
        *("TABLE salaries", "TABLE pay", "TABLE hr.people", "SELECT hr.one()", "SELECT top()", "SELECT * FROM top()"),
        *("SELECT count(*) FROM salaries WHERE false", "SELECT amonut FROM salaries", "DESCRIBE salaries"),
        "SELECT (SELECT max(amount) FROM salaries)",
        "SELECT * FROM readings r LEFT JOIN salaries s ON s.id = r.sid",
        "SELECT * FROM readings WHERE EXISTS (SELECT 1 FROM salaries)",
        "WITH s AS (TABLE salaries) SELECT 1 FROM s",
        *("TABLE salaries EMIT CHANGES", "EXPLAIN TABLE salaries", "EXPLAIN ANALYZE TABLE salaries"),
        *("CREATE TABLE mine AS TABLE salaries", "CREATE VIEW mine AS TABLE salaries"),
        "CREATE FUNCTION mine() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM salaries'",
        *("UPDATE salaries SET amount = amount + 1", "UPDATE salaries SET amount = 0 WHERE id = 1"),
        *("DELETE FROM salaries RETURNING *", "DELETE FROM salaries s WHERE s._seq > 1"),
        "DELETE FROM salaries USING readings WHERE id = sid",
        "INSERT INTO salaries VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET amount = 0",
        "WITH gone AS (DELETE FROM salaries RETURNING amount) TABLE gone",
        *("SELECT nextval('ids')", "SELECT setval('ids', 5)", "SELECT nextval('i' || 'ds')"),
        "CREATE TABLE mine (id INT DEFAULT nextval('ids'))",
    )
    assert admin.rows("SELECT sum(amount), nextval('ids') FROM salaries") == [(300, 1)]


def test_a_broken_constraint_shows_no_unread_value(admin, alice):
    admin.rows("""
        CREATE TABLE bids (offer INT, reserve INT, CHECK (offer > reserve), UNIQUE (offer, reserve));
        INSERT INTO bids VALUES (800, 777), (900, 777); GRANT UPDATE ON bids TO alice""")
    for offer in (1, 1000):
        for client in (admin, alice):
            with pytest.raises((pa.ArrowException, OSError), match="violates") as failure:
                client.rows(f"UPDATE bids SET offer = {offer}")
            assert ("777" in str(failure.value).split("gRPC")[0]) == (client is admin)


def test_a_check_that_cannot_be_evaluated_shows_no_unread_value(admin, alice):
    admin.rows("""CREATE TABLE notes (n INT, note TEXT, CHECK (CASE WHEN n = 0 THEN true ELSE note::int > 0 END));
        INSERT INTO notes VALUES (0, 'hush'); GRANT UPDATE ON notes TO alice""")
    with pytest.raises(pa.ArrowInvalid, match="hush"):
        admin.rows("UPDATE notes SET n = 1")
    with pytest.raises(pa.ArrowInvalid, match="violates a constraint") as refusal:
        alice.rows("UPDATE notes SET n = 1")
    assert "hush" not in str(refusal.value)


def test_only_owners_and_admins_change_things(admin, alice):
    admin.rows("""
        CREATE INDEX by_val ON readings (val); CREATE VIEW v AS SELECT 1 AS n; CREATE SEQUENCE ids; CREATE SCHEMA hr;
        CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE TOKEN t FOR bob;
        GRANT ALL ON v, ids TO alice; GRANT USAGE ON SCHEMA hr TO alice""")
    assert_denied(alice, "CREATE TABLE t (n INT)", "CREATE VIEW w AS SELECT 1", "CREATE SEQUENCE hr.s")
    admin.rows("GRANT CREATE ON SCHEMA public TO alice")
    assert_denied(
        alice,
        *("INSERT INTO readings VALUES (1, 1)", "UPDATE readings SET val = 0", "DELETE FROM readings"),
        *("TRUNCATE readings", "TABLE readings FOR UPDATE", "VACUUM readings", "VACUUM", "CHECKPOINT"),
        *("DROP STREAM readings", "ALTER TABLE readings ADD c INT", "ALTER TABLE readings RENAME TO r"),
        *("ALTER STREAM readings SET (retention = '0')", "CREATE INDEX ON readings (sid)", "DROP INDEX by_val"),
        *("DROP VIEW v", "CREATE OR REPLACE VIEW v AS SELECT 2 AS n", "ALTER SEQUENCE ids RESTART", "DROP FUNCTION f"),
        "CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 2'",
        *(
            "CREATE SCHEMA s",
            "DROP SCHEMA hr",
            "ALTER TABLE readings OWNER TO alice",
            "REASSIGN OWNED BY admin TO alice",
        ),
        *("GRANT SELECT ON readings TO bob", "GRANT ALL ON salaries TO alice", "REVOKE ALL ON v FROM alice"),
        *("CREATE USER eve", "DROP USER bob", "ALTER USER bob PASSWORD 'x'", "ALTER USER alice SUPERUSER"),
        *("ALTER USER bob SET statement_timeout = 1", "CREATE TOKEN mine FOR admin", "DROP TOKEN t"),
    )


def test_an_owner_has_every_right_and_can_share(server, admin, alice, bob):
    admin.rows("CREATE SCHEMA AUTHORIZATION alice")
    alice.rows("""
        SET search_path = alice; CREATE TABLE notes (id SERIAL, note TEXT); CREATE INDEX ON notes (note);
        ALTER TABLE notes RENAME TO memos; CREATE TABLE copy AS TABLE public.readings; VACUUM memos;
        GRANT USAGE, CREATE ON SCHEMA alice TO bob; GRANT INSERT ON ALL TABLES IN SCHEMA alice TO bob""")
    bob.rows("INSERT INTO alice.memos (note) VALUES ('hello'); CREATE TABLE alice.his (n INT)")
    assert alice.rows("TABLE memos") == [(1, "hello")]
    assert_denied(alice, "TABLE his")
    alice.rows("DROP TABLE his; TRUNCATE memos RESTART IDENTITY")
    with pytest.raises(pa.ArrowInvalid, match='cannot drop user "alice", who owns'):
        admin.rows("DROP USER alice")
    admin.rows("ALTER TABLE alice.memos OWNER TO bob")
    assert_denied(alice, "TABLE memos")
    bob.rows("TRUNCATE alice.memos RESTART IDENTITY")
    admin.rows("REASSIGN OWNED BY alice TO bob; DROP USER alice; CREATE USER alice PASSWORD 'ecila'")
    assert_denied(log_in(server, "alice"), "TABLE readings", "TABLE alice.copy")
    bob.rows("DROP SCHEMA alice CASCADE")


def test_a_view_reads_with_its_owners_rights(admin, alice, bob):
    admin.rows("GRANT CREATE ON SCHEMA public TO alice")
    alice.rows("CREATE VIEW sids AS SELECT sid, current_user AS who FROM readings; GRANT SELECT ON sids TO bob")
    alice.rows("CREATE OR REPLACE VIEW sids AS SELECT sid, current_user AS who FROM readings WHERE val > 0")
    assert bob.rows("TABLE sids") == [(1, "bob")]
    assert_denied(bob, "SELECT * FROM sids, readings")
    admin.rows("REVOKE SELECT ON readings FROM alice")
    assert_denied(bob, "TABLE sids")
    assert_denied(admin, "TABLE sids")


@pytest.mark.parametrize(
    "revoke",
    ["REVOKE SELECT ON readings FROM alice", "REVOKE USAGE ON SCHEMA public FROM PUBLIC", "REVOKE ALL ON v FROM bob"],
)
def test_a_revoked_right_ends_a_quiet_subscription(admin, alice, bob, revoke):
    admin.rows("CREATE VIEW v AS TABLE readings; ALTER VIEW v OWNER TO alice; GRANT SELECT ON v TO bob")
    feed, bystander = bob.open("TABLE v EMIT CHANGES"), admin.open("TABLE readings EMIT CHANGES LIMIT 1")
    admin.rows(revoke)
    with pytest.raises(DENIED):
        feed.read_all()
    admin.rows("INSERT INTO readings VALUES (2, 20)")
    assert bystander.read_all().num_rows == 1


def test_a_demoted_admin_loses_its_subscription(admin, bob):
    admin.rows("ALTER USER bob SUPERUSER")
    feed = bob.open("TABLE readings EMIT CHANGES")
    admin.rows("ALTER USER bob NOSUPERUSER")
    with pytest.raises(DENIED):
        feed.read_all()


def test_tickets_and_paths(admin, alice, bob):
    path = flight.FlightDescriptor.for_path("public", "readings")
    first, second = (alice.flight.get_flight_info(path, alice.options).endpoints[0].ticket for _ in range(2))
    for call in (bob.flight.get_flight_info, bob.flight.get_schema):
        with pytest.raises((DENIED, OSError), match="permission denied"):
            call(path, bob.options)
    with pytest.raises(DENIED, match="another user's"):
        bob.flight.do_get(first, bob.options)
    assert alice.flight.do_get(first, alice.options).read_all().num_rows == 1
    admin.rows("REVOKE ALL ON readings FROM alice")
    with pytest.raises(DENIED):
        alice.flight.do_get(second, alice.options).read_all()


def test_a_prepared_statement_is_checked_at_each_run(admin, alice):
    with alice.adbc() as connection, connection.cursor() as cursor:
        assert cursor.execute("SELECT val FROM readings WHERE sid = ?", (1,)).fetchall() == [(10,)]
        admin.rows("REVOKE SELECT ON readings FROM alice")
        with pytest.raises(ProgrammingError, match="permission denied"):
            cursor.execute("SELECT val FROM readings WHERE sid = ?", (1,))


def test_substrait(admin, alice):
    admin.rows(
        "CREATE VIEW pay AS TABLE salaries; CREATE TABLE twin (id INT, amount INT); GRANT INSERT ON twin TO alice"
    )
    allowed, refused, unreadable = (
        admin.column(f"EXPLAIN (FORMAT SUBSTRAIT) TABLE {name}")[0] for name in ("readings", "salaries", "twin")
    )
    with alice.adbc() as connection, connection.cursor() as cursor:
        assert cursor.execute(allowed).fetchall() == [(1, 10)]
        for plan in (refused, unreadable):
            with pytest.raises(ProgrammingError, match="permission denied"):
                cursor.execute(plan)
        admin.rows("DROP TABLE twin; CREATE VIEW twin AS SELECT *, now() AS _time, _seq FROM salaries")
        with pytest.raises(ProgrammingError, match="permission denied"):
            cursor.execute(unreadable)
        admin.rows("GRANT SELECT ON twin TO alice")
        assert len(cursor.execute(unreadable).fetchall()) == 2


def test_bulk_ingest(admin, alice):
    rows = pa.table({"sid": [5]})
    with alice.adbc() as connection, connection.cursor() as cursor:

        def refuse(table, mode):
            with pytest.raises(ProgrammingError, match="permission denied"):
                cursor.adbc_ingest(table, rows, mode=mode)

        for table, mode in [("new", "create"), ("readings", "append"), ("readings", "create_append")]:
            refuse(table, mode)
        admin.rows("GRANT ALL ON readings TO alice; GRANT CREATE ON SCHEMA public TO alice")
        refuse("readings", "replace")
        for table, mode in [("readings", "append"), ("new", "create"), ("new", "replace")]:
            assert cursor.adbc_ingest(table, rows, mode=mode) == 1
    assert alice.rows("TABLE new") == [(5,)]


def test_an_endless_put(admin, alice):
    batch = pa.record_batch({"sid": [5]})
    with pytest.raises(DENIED):
        alice.put("readings", batch.schema)[0].close()
    admin.rows("GRANT INSERT ON readings TO alice")
    writer, replies = alice.put("readings", batch.schema)
    writer.write_batch(batch)
    assert not json.loads(replies.read().to_pybytes())["duplicate"]
    admin.rows("REVOKE INSERT ON readings FROM alice")
    writer.write_batch(batch)
    with pytest.raises(DENIED):
        writer.close()
    assert admin.column("SELECT count(*) FROM readings") == [2]


def test_metadata_shows_only_what_a_user_has_a_right_on(admin, alice):
    admin.rows("""
        CREATE SCHEMA hidden; CREATE TABLE hidden_t (hidden_c SERIAL PRIMARY KEY CHECK (hidden_c > 0));
        INSERT INTO hidden_t DEFAULT VALUES; CREATE VIEW hidden_v AS TABLE hidden_t; GRANT SELECT ON hidden_t TO bob;
        CREATE FUNCTION hidden.hidden_f() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE USER hidden_u;
        CREATE TOKEN hidden_k FOR admin; CREATE TABLE hidden.hidden_s (n INT); CHECKPOINT""")
    writer, replies = admin.put("hidden_t", pa.schema({"hidden_c": pa.int32()}))
    writer.write_with_metadata(
        pa.record_batch({"hidden_c": pa.array([7], pa.int32())}), b'{"producer": "hidden_p", "offset": 1}'
    )
    replies.read()
    writer.close()
    feed = admin.open("TABLE hidden_t EMIT CHANGES")

    def everything(client):
        tables = client.rows("SELECT table_schema, table_name FROM information_schema.tables WHERE kind = 'system'")
        seen = [client.rows(f"TABLE {schema}.{table}") for schema, table in tables]
        seen += [[info.descriptor.path for info in client.flight.list_flights(options=client.options)]]
        seen += [client.get(route).json() for route in ("/v1/namespaces", "/v1/namespaces/public/tables")]
        with client.adbc() as connection:
            return str([*seen, connection.adbc_get_objects(depth="all").read_all().to_pylist()])

    names = ["hidden_" + letter for letter in "tcvfuksp"]
    seen_by_admin, seen_by_alice = everything(admin), everything(alice)
    assert [name for name in names if name in seen_by_admin] == names
    assert "hidden_" not in seen_by_alice
    assert "'hidden'" not in seen_by_alice
    assert "readings" in seen_by_alice
    for sql in ("TABLE hidden_", "TABLE hiden.t"):
        with pytest.raises(pa.ArrowKeyError) as failure:
            alice.rows(sql)
        assert "did you mean" not in str(failure.value)

    [running] = admin.column("SELECT id FROM system.queries WHERE kind = 'subscription'")
    assert alice.column(f"SELECT cancel_query({running})") == [False]
    assert admin.column(f"SELECT cancel_query({running})") == [True]
    with pytest.raises((pa.ArrowException, OSError), match="cancel_query"):
        feed.read_all()


def test_rights_and_users_are_listed(admin, alice):
    admin.rows("GRANT INSERT ON readings TO bob WITH GRANT OPTION; ALTER USER alice SET statement_timeout = '1 min'")
    grants = """SELECT grantor, grantee, privilege_type, is_grantable FROM information_schema.table_privileges
        WHERE grantee <> 'admin' ORDER BY grantee"""
    assert admin.rows(grants) == [("admin", "alice", "SELECT", "NO"), ("admin", "bob", "INSERT", "YES")]
    assert alice.rows(grants) == [("admin", "alice", "SELECT", "NO")]
    assert alice.rows("TABLE system.users") == [("alice", False, True, True, "statement_timeout=1 min")]


def test_the_rest_catalog_needs_select(admin, alice):
    admin.rows("CHECKPOINT; GRANT INSERT ON salaries TO alice")
    tables = "/v1/namespaces/public/tables"
    assert [table["name"] for table in alice.get(tables).json()["identifiers"]] == ["readings"]
    assert [alice.get(f"{tables}/{name}").status_code for name in ("readings", "salaries")] == [200, 404]
    admin.rows("REVOKE SELECT ON readings FROM alice")
    assert alice.get(f"{tables}/readings").status_code == 404


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("GRANT SELECT (id) ON salaries TO bob", "a privilege on columns is not supported"),
        ("GRANT USAGE ON salaries TO bob", "USAGE is not a privilege on table"),
        ("GRANT SELECT ON salaries TO bobby", 'user "bobby" does not exist'),
        ("GRANT alice TO bob", "membership of a role is not supported"),
        ("GRANT CONNECT ON DATABASE freshet TO bob", "a privilege on a DATABASE is not supported"),
        ("REVOKE SELECT ON system.tables FROM PUBLIC", "changing the rights on system is not supported"),
        ("CREATE USER eve VALID UNTIL '2030-01-01'", "VALID UNTIL for a user is not supported"),
        ("CREATE USER eve PASSWORD ''", "a password has 1 to 1024 bytes"),
        ("CREATE USER eve PASSWORD 'SCRAM-SHA-256$1:x'", "but is not one"),
        ("CREATE TOKEN t", "write CREATE TOKEN name FOR user"),
        ("GRANT CREATE ON SCHEMA public TO bob; DROP SCHEMA public", "built in"),
    ],
)
def test_mistakes_are_named(admin, sql, message):
    with pytest.raises(pa.ArrowInvalid, match=message):
        admin.rows(sql)
