"""Tables that Spark wrote are attached, and give what Spark itself reads from them."""

import shutil
from contextlib import ExitStack

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.lake_readers import counted, spark_on, spark_with
from tests.login import guarded_server, log_in
from tests.server import Server

FAILURE = (flight.FlightError, pa.ArrowException, OSError)
ON_READ = "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'"
ROWS = """SELECT CAST(id AS INT) AS k, TIMESTAMP '2024-01-01' + make_interval(0, 0, 0, 0, 0, CAST(id AS INT)) AS ts,
    IF(id % 11 = 0, NULL, concat('site', id % 3)) AS site, CAST(IF(id = 7, 'NaN', id / 8) AS FLOAT) AS x,
    CAST(id / -4 AS DECIMAL(9,2)) AS price, id % 2 = 0 AS flag,
    date_add(DATE '1969-12-01', CAST(id % 90 AS INT)) AS day,
    CAST(concat('é', id) AS BINARY) AS raw, IF(id % 5 = 0, NULL, array(id, NULL)) AS list,
    IF(id % 4 = 0, NULL, named_struct('lat', id / 2, 'note', IF(id % 3 = 0, NULL, 'n'))) AS place, 'old' AS doomed
    FROM range({}, {})"""
FILTERS = [
    "true",
    "k BETWEEN 100 AND 130",
    "k > 3000000000",
    "ts >= TIMESTAMP '2024-01-02' AND ts < TIMESTAMP '2024-01-03'",
    "town IS NULL",
    "town = 'site1' AND price < -700",
    "x > 300 AND x < 1e6",
    "day < DATE '1969-12-05'",
    "doomed IS NULL",
    "doomed = 'new'",
    "lat IS NULL",
]


def attach(server, name, options):
    server.table(f"CREATE FOREIGN TABLE {name} () SERVER iceberg OPTIONS ({options})")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def writer(spark, files):
    return spark_with(spark, type="hadoop", warehouse=f"file://{files}")


@pytest.mark.parametrize(
    "properties",
    ["'format-version' = '2', 'write.delete.granularity' = 'partition'", "'format-version' = '3'"],
    ids=["position deletes", "deletion vectors"],
)
def test_deletes_and_an_evolved_schema(start_server, writer, files, properties):
    table = "freshet.db.t"
    layout = f"PARTITIONED BY (days(ts)) TBLPROPERTIES ({ON_READ}, {properties})"
    for sql in [
        f"CREATE TABLE {table} {layout} AS {ROWS.format(0, 2000)}",
        f"INSERT INTO {table} {ROWS.format(2000, 3000)}",
        f"DELETE FROM {table} WHERE k % 13 = 0",
        f"ALTER TABLE {table} RENAME COLUMN site TO town",
        f"ALTER TABLE {table} DROP COLUMN doomed",
        f"ALTER TABLE {table} ADD COLUMN doomed STRING",
        f"ALTER TABLE {table} ALTER COLUMN k TYPE BIGINT",
        f"ALTER TABLE {table} ALTER COLUMN x TYPE DOUBLE",
        f"ALTER TABLE {table} ALTER COLUMN price TYPE DECIMAL(20,2)",
        f"UPDATE {table} SET k = k + 3000000000, doomed = 'new' WHERE k % 17 = 0",
    ]:
        writer.sql(sql)
    assert writer.table(f"{table}.delete_files").count() > 0
    server = start_server("--files", str(files))
    attach(server, "t", "location 'db/t'")
    server.table('CREATE VIEW v AS SELECT *, "place.lat" AS lat, "place.note" AS note FROM t')
    server.kill()
    server.start()
    writer.sql(f"DELETE FROM {table} WHERE k % 19 = 0")

    columns = "k, ts, town, x, price, flag, day, raw, list, doomed, lat, note"
    everything = writer.sql(f"SELECT *, place.lat, place.note FROM {table}").cache()
    everything.createOrReplaceTempView("v")
    for where in FILTERS:
        sql = f"SELECT {columns} FROM v WHERE {where}"
        expected = counted(writer.sql(sql).toArrow())
        assert expected, where
        assert counted(server.table(sql)) == expected, where

    # Spark's own bounds hide this row from it.
    assert server.rows("SELECT k FROM t WHERE x > 1e6") == [(7,)]

    server.table(
        "CREATE TABLE towns (town TEXT PRIMARY KEY, n INT); INSERT INTO towns VALUES ('site0', 5), ('site2', 7)"
    )
    writer.sql("CREATE TEMP VIEW towns AS SELECT * FROM VALUES ('site0', 5), ('site2', 7) AS v(town, n)")
    joined = (
        "SELECT n, count(*), max(a.k) FROM v a JOIN towns USING (town) JOIN v b ON a.k = b.k + 1 GROUP BY n ORDER BY n"
    )
    assert server.rows(joined) == [tuple(row) for row in writer.sql(joined).collect()]

    writer.sql(f"ALTER TABLE {table} DROP COLUMN flag")
    with pytest.raises(FAILURE, match='column "flag" has been dropped'):
        server.table("SELECT * FROM t")


def test_files_with_no_field_ids_and_no_partition_column(start_server, writer, files):
    rows = "SELECT id, concat('p', id % 2) AS part, CAST(id % 3 AS INT) AS n, DATE '2024-01-01' AS day FROM range(20)"
    writer.sql(rows).write.partitionBy("part", "n", "day").parquet(f"{files}/hive")
    writer.sql(f"CREATE TABLE freshet.db.t PARTITIONED BY (part, n, day) AS {rows} WHERE false")
    writer.sql(f"CALL freshet.system.add_files('db.t', '`parquet`.`{files}/hive`')")
    writer.sql("ALTER TABLE freshet.db.t RENAME COLUMN id TO k")
    server = start_server("--files", str(files))
    attach(server, "t", f"location 'file://{files}/db/t'")
    assert counted(server.table("SELECT * FROM t")) == counted(writer.sql(rows).toArrow())
    assert server.rows("SELECT count(*) FROM t WHERE part = 'p1' AND n = 0") == [(3,)]


def test_a_table_in_s3_through_its_catalog(start_server, spark, s3, reference_catalog):
    writer = spark_on(spark, reference_catalog.url, s3)
    writer.sql("CREATE NAMESPACE freshet.sales")
    writer.sql(f"CREATE TABLE freshet.sales.orders TBLPROPERTIES ({ON_READ}) AS SELECT id FROM range(100)")
    writer.sql("DELETE FROM freshet.sales.orders WHERE id % 10 > 0")
    server = start_server(s3_url=s3.url)
    attach(server, "orders", f"catalog '{reference_catalog.url}', table 'sales.orders'")
    assert server.rows("SELECT count(*), sum(id) FROM orders") == [(10, 450)]
    with pytest.raises(FAILURE, match="belongs to a catalog"):
        attach(server, "guess", "location 's3://lake/reference/sales/orders'")
    with pytest.raises(FAILURE, match=r"has no table sales\.other"):
        attach(server, "other", f"catalog '{reference_catalog.url}', table 'sales.other'")


def test_what_is_refused(start_server, writer, files, tmp_path):
    writer.sql("CREATE TABLE freshet.db.t AS SELECT 1 AS n, map('a', 1) AS m, 2 AS _seq")
    writer.sql("CREATE TABLE freshet.db.orc TBLPROPERTIES ('write.format.default' = 'orc') AS SELECT 1 AS n")
    stray = f"'write.data.path' = '{tmp_path}/elsewhere'"
    writer.sql(f"CREATE TABLE freshet.db.stray TBLPROPERTIES ({stray}) AS SELECT 1 AS n")
    shutil.copytree(files / "db" / "t", tmp_path / "private")
    shutil.move(files / "db" / "t", files / "moved")
    (files / "link").symlink_to(tmp_path / "private")
    server = start_server("--files", str(files))
    attach(server, "t", "location 'moved', columns 'n, _seq'")
    attach(server, "orc", "location 'db/orc'")
    attach(server, "stray", "location 'db/stray'")
    server.table("CREATE VIEW v AS SELECT n FROM t; CREATE TABLE copied AS SELECT * FROM t")
    assert server.table("SELECT * FROM copied").to_pylist() == [{"n": 1, "_seq_": 2}]
    assert ("public", "t", "foreign table") in server.rows("SHOW TABLES")

    create = "CREATE FOREIGN TABLE u () SERVER iceberg OPTIONS"
    for sql, message in {
        "INSERT INTO t VALUES (1, 2)": "foreign table, which is read-only",
        "DELETE FROM t": "read-only",
        "TRUNCATE t": "read-only",
        "DROP TABLE t": "DROP FOREIGN TABLE",
        "DROP FOREIGN TABLE t": 'view "v" depends on it',
        "CREATE TABLE t (n INT)": "already exists",
        "SELECT * FROM v EMIT CHANGES": "changes of the foreign table",
        "CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM t": "changes of the foreign table",
        "SELECT * FROM orc": "the ORC file",
        "SELECT * FROM stray": "not under --files",
        f"{create} (location 'moved')": 'map<string, int> of column "m"',
        f"{create} (location '{tmp_path}/private')": "not under --files",
        f"{create} (location '../private')": "not under --files",
        f"{create} (location 'link')": "escapes",
        f"{create} (location 'nothing')": "there is no Iceberg table",
        f"{create} (locaton 'moved')": 'did you mean "location"',
        f"{create} (table 'a.b')": "needs the option catalog",
        f"{create} (table 'a.b', catalog '{server.http_url}', login 'x')": "FRESHET_CATALOG_TOKEN_X",
    }.items():
        with pytest.raises(FAILURE, match=message):
            server.table(sql)
    server.table("DROP FOREIGN TABLE t CASCADE")
    assert (files / "moved" / "metadata").exists()

    server.stop()
    server.flags = ()
    server.start()
    for sql in ["SELECT * FROM orc", f"{create} (location '{files}/moved')"]:
        with pytest.raises(FAILURE, match="not under --files"):
            server.table(sql)


def test_a_table_of_another_server_that_needs_a_login(tmp_path):
    with ExitStack() as stopping:
        other = guarded_server(tmp_path / "other")
        stopping.callback(other.stop)
        admin = log_in(other, "admin")
        admin.rows("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE n = 1; CHECKPOINT")
        [token] = admin.column("CREATE TOKEN reader FOR admin")
        env = {"FRESHET_CATALOG_TOKEN_OTHER": token}
        server = Server(tmp_path / "data", "--files", str(other.data / "lake"), env=env)
        stopping.callback(server.stop)
        options = f"catalog '{other.http_url}', table 'public.t'"
        with pytest.raises(FAILURE, match=r"the catalog at .* answered"):
            attach(server, "t", options)
        attach(server, "t", f"{options}, login 'other'")
        assert server.rows("SELECT n FROM t") == [(2,)]
        admin.rows("DROP TABLE t; CREATE TABLE t (n INT); CHECKPOINT")
        with pytest.raises(FAILURE, match="no longer the Iceberg table that was attached"):
            server.table("SELECT n FROM t")
