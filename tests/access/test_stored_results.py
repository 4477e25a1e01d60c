"""Rights on materialized views, derived streams and foreign tables, and on shared subscriptions."""

import pyarrow as pa
import pytest

from tests.access.test_rights import DENIED, assert_denied
from tests.login import guarded_server, log_in

KINDS = {
    "MATERIALIZED VIEW": "CREATE MATERIALIZED VIEW copy AS SELECT val FROM {source}",
    "STREAM": "CREATE STREAM copy AS SELECT val FROM {source} EMIT CHANGES",
}


@pytest.fixture(autouse=True)
def _alice_may_create(admin):
    admin.rows("GRANT CREATE ON SCHEMA public TO alice")


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_result_belongs_to_its_maker(admin, alice, bob, kind):
    assert_denied(alice, KINDS[kind].format(source="(SELECT amount AS val FROM salaries) s"))
    assert_denied(bob, KINDS[kind].format(source="(SELECT 1 AS val) s"))
    alice.rows(KINDS[kind].format(source="readings"))
    assert_denied(bob, "TABLE copy", "TABLE copy EMIT CHANGES")
    assert bob.rows("TABLE system.views") == []
    feed = alice.open("TABLE copy EMIT CHANGES FROM NOW LIMIT 1")
    alice.rows("GRANT SELECT ON copy TO bob")
    admin.rows("INSERT INTO readings VALUES (2, 20)")
    assert feed.read_all()["val"].to_pylist() == [20]
    assert sorted(bob.column("TABLE copy")) == [10, 20]
    assert bob.column("SELECT view_name FROM system.views") == ["copy"]
    assert_denied(bob, "DEACTIVATE copy", "ACTIVATE copy", "DELETE FROM copy", f"DROP {kind} copy")
    assert_denied(bob, f"ALTER {kind} copy SET (retention = '0')")
    alice.rows(f"DEACTIVATE copy; ACTIVATE copy; DROP {kind} copy")


def test_only_an_owner_refreshes_or_extends_a_view(admin, alice):
    admin.rows("CREATE MATERIALIZED VIEW total AS SELECT id, sum(amount) FROM salaries GROUP BY 1")
    admin.rows("GRANT ALL ON total TO alice")
    extend = "ALTER MATERIALIZED VIEW total ADD COLUMN most AS max(amount)"
    assert_denied(alice, "REFRESH MATERIALIZED VIEW total", extend)
    admin.rows("ALTER MATERIALIZED VIEW total OWNER TO alice")
    assert_denied(alice, extend, "TABLE total")
    admin.rows("GRANT SELECT ON salaries TO alice")
    assert sorted(alice.rows(f"{extend}; REFRESH MATERIALIZED VIEW total; TABLE total")) == [
        (1, 100, 100),
        (2, 200, 200),
    ]
    with pytest.raises(pa.ArrowInvalid, match="CURRENT_USER in a stored result is not supported"):
        alice.rows("CREATE MATERIALIZED VIEW mine AS SELECT sid, current_user FROM readings")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("source", "right"),
    [("readings", "readings"), ("pay", "pay"), ("own_view", "readings"), ("stored", "readings"), ("f()", "readings")],
)
def test_a_stored_result_does_not_outlive_its_owners_rights(admin, alice, bob, kind, source, right):
    admin.rows("CREATE VIEW pay AS SELECT amount AS val FROM salaries; GRANT SELECT ON pay TO alice")
    alice.rows(f"""
        CREATE VIEW own_view AS TABLE readings; CREATE MATERIALIZED VIEW stored AS TABLE readings;
        CREATE FUNCTION f() RETURNS TABLE (val int) LANGUAGE sql AS 'SELECT val FROM readings';
        {KINDS[kind].format(source=source)}; GRANT SELECT ON copy TO bob; CHECKPOINT copy""")
    route = "/v1/namespaces/public/tables/copy"
    assert alice.get(route).status_code == 200
    feed = bob.open("TABLE copy EMIT CHANGES FROM NOW")
    admin.rows(f"REVOKE SELECT ON {right} FROM alice")
    with pytest.raises(DENIED, match="its owner cannot read its sources"):
        feed.read_all()
    assert_denied(alice, "TABLE copy", "TABLE copy EMIT CHANGES")
    assert alice.get(route).status_code == 404
    admin.rows(f"GRANT SELECT ON {right} TO alice")
    assert bob.rows("TABLE copy") == admin.rows("TABLE copy") != []


def test_subscribers_who_share_a_query_are_judged_apart(admin, alice, bob):
    admin.rows("GRANT SELECT ON readings TO bob")
    sql = "SELECT sid, sum(val) FROM readings GROUP BY 1 EMIT CHANGES FROM NOW LIMIT 1"
    first, second = alice.open(sql), bob.open(sql)
    admin.rows("REVOKE SELECT ON readings FROM alice; INSERT INTO readings VALUES (1, 1)")
    with pytest.raises(DENIED):
        first.read_all()
    assert second.read_all()["sum"].to_pylist() == [11]

    sql = "SELECT table_name FROM system.tables EMIT CHANGES FOR '100 ms'"
    feeds = [client.open(sql) for client in (admin, bob, alice)]
    assert [sorted(feed.read_all()[0].to_pylist()) for feed in feeds] == [["readings", "salaries"], ["readings"], []]


def test_only_an_admin_reaches_files(tmp_path, server, admin, alice):
    admin.rows("CHECKPOINT")
    folder = admin.get("/v1/namespaces/public/tables/salaries").json()["metadata"]["location"]
    other = guarded_server(tmp_path / "other", f"--files={server.data}")
    try:
        owner = log_in(other, "admin")
        owner.rows("CREATE USER eve PASSWORD 'eve'; GRANT CREATE ON SCHEMA public TO eve")
        eve = log_in(other, "eve")
        attach = f"CREATE FOREIGN TABLE outside () SERVER iceberg OPTIONS (location '{folder}')"
        assert_denied(eve, attach, f"CREATE TABLE rebuilt () WITH (rebuild_from = '{folder}')")
        [plan] = owner.column(attach + "; EXPLAIN (FORMAT SUBSTRAIT) SELECT sum(amount) FROM outside")
        assert_denied(eve, "TABLE outside", "DESCRIBE outside", "CREATE VIEW v AS TABLE outside")
        assert eve.rows("SHOW TABLES") == []
        with (
            eve.adbc() as connection,
            connection.cursor() as cursor,
            pytest.raises(Exception, match="permission denied"),
        ):
            cursor.execute(plan)
        owner.rows("GRANT SELECT ON outside TO eve")
        assert eve.column("SELECT sum(amount) FROM outside") == [300]
        assert_denied(eve, "DROP FOREIGN TABLE outside")
    finally:
        other.stop()
