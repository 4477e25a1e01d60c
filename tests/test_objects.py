"""Schemas and views, as clients see them."""

from pyiceberg.catalog import load_catalog

from tests.server import ticket


def test_a_schema_is_a_namespace_in_the_lake(server):
    server.rows("CREATE SCHEMA shop; CREATE TABLE shop.t AS SELECT 1 AS n; CREATE TABLE t AS SELECT 2 AS n; CHECKPOINT")
    lake = load_catalog("freshet", type="rest", uri=server.http_url)
    for schema, n in {"shop": 1, "public": 2}.items():
        assert lake.load_table((schema, "t")).scan().to_arrow()["n"].to_pylist() == [n]


def test_a_view_is_listed_and_can_be_followed(server):
    server.rows("CREATE SCHEMA shop; CREATE STREAM s (n INT); CREATE VIEW shop.big AS SELECT n FROM s WHERE n > 5")
    with server.connect() as connection:
        [catalog] = connection.adbc_get_objects(db_schema_filter="shop").read_all().to_pylist()
    [schema] = catalog["catalog_db_schemas"]
    [view] = schema["db_schema_tables"]
    assert (view["table_name"], view["table_type"], len(view["table_columns"])) == ("big", "view", 1)

    server.rows("INSERT INTO s VALUES (1), (9)")
    changes = server.client.do_get(ticket("SELECT * FROM shop.big EMIT CHANGES FROM START LIMIT 1")).read_all()
    assert changes["n"].to_pylist() == [9]
