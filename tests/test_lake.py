"""PyIceberg and Spark read what Freshet's own queries return, whatever has happened to a table."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import flight
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable

from tests.lake_readers import counted
from tests.server import Server, tuples

START = datetime(2024, 1, 1)


def lake_table(server, name):
    return load_catalog("freshet", type="rest", uri=server.http_url).load_table(("public", name))


def random_rows(rng, first, count, days):
    def maybe(value):
        return None if rng.random() < 0.1 else value

    def row(key):
        number = rng.randint(-1000, 1000)
        when = START + timedelta(seconds=rng.randrange(days * 86400), microseconds=key)
        return {
            "k": key,
            "ts": maybe(when),
            "site": maybe(rng.choice(["", "Zürich", "a", "東京"])),
            "flag": maybe(number < 0),
            "small": maybe(number),
            "x": maybe(rng.choice([number / 8, number / 8, float("nan")])),
            "narrow": maybe(Decimal(number) / 100),
            "middle": maybe(Decimal(number) * 10**10),
            "wide": maybe(Decimal(number) * 10**20),
            "raw": maybe(rng.randbytes(3)),
            "day": maybe(date(1970, 1, 1) + timedelta(days=number)),
            "seen": maybe(when.replace(tzinfo=UTC)),
        }

    return pa.Table.from_pylist([row(key) for key in range(first, first + count)])


COLUMNS = """ts TIMESTAMP, site TEXT, flag BOOLEAN, small SMALLINT, x DOUBLE, narrow NUMERIC(9,2), middle NUMERIC(18,2),
    wide NUMERIC(38,9), raw BYTEA, day DATE, seen TIMESTAMPTZ"""
TABLES = {
    "by_day": f"CREATE STREAM t (k INT, {COLUMNS}) WITH (series = 'site')",
    "by_key": f"CREATE TABLE t (k INT PRIMARY KEY, {COLUMNS}) WITH (on_conflict = 'replace')",
}
FILTERS = ["narrow < -9.00", "site = '東京'", "site IS NULL", "k >= 900", "day < '1968-01-01'", "x < -100"]


@pytest.mark.parametrize("create", TABLES.values(), ids=TABLES)
def test_changes_reach_both_readers(server, cursor, spark_catalog, create):
    rng, spark = random.Random(1), spark_catalog(server)

    def check(where="true"):
        names = server.table("SELECT * FROM t LIMIT 0").column_names
        columns = ", ".join(names)
        expected = counted(server.table(f"SELECT {columns} FROM t WHERE {where}"))
        assert expected
        assert counted(lake_table(server, "t").scan(where).to_arrow().select(names)) == expected, where
        assert counted(spark.sql(f"SELECT {columns} FROM freshet.public.t WHERE {where}").toArrow()) == expected, where

    def change(sql):
        server.table(f"{sql}; CHECKPOINT")
        check()

    cursor.execute(create)
    cursor.adbc_ingest("t", random_rows(rng, 0, 600, days=3), mode="append")
    change("SELECT 1")
    cursor.adbc_ingest("t", random_rows(rng, 500, 500, days=365), mode="append")
    change("DELETE FROM t WHERE k % 17 = 0")
    change("UPDATE t SET narrow = -narrow WHERE k % 13 = 0")
    for where in FILTERS:
        check(where)
    assert spark.sql("SELECT * FROM freshet.public.t.position_deletes").count() > 0
    for where in ["x > 1e6", "wide < -900000000000000000000.0", "ts >= '2024-01-02' AND ts < '2024-01-03'"]:
        (count,) = spark.sql(f"SELECT count(*) FROM freshet.public.t WHERE {where}").head()
        assert server.rows(f"SELECT count(*) FROM t WHERE {where}") == [(count,)], where
    change("ALTER TABLE t DROP raw; ALTER TABLE t RENAME small TO raw; ALTER TABLE t ADD small TEXT")
    server.kill()
    server.start()
    spark = spark_catalog(server)
    change("DELETE FROM t WHERE k % 19 = 0; VACUUM")
    change("ALTER TABLE t ADD filled INT NOT NULL DEFAULT 7")
    change("TRUNCATE t; INSERT INTO t (k) VALUES (1)")


def test_kills_during_exports_lose_and_double_nothing(server):
    rng = random.Random(1)
    server.table("CREATE STREAM t (ts TIMESTAMP, k INT, v INT, PRIMARY KEY (k, ts)) WITH (on_conflict = 'replace')")
    values = ", ".join(f"('{START + timedelta(hours=k)}', {k}, 0)" for k in range(100))
    server.table(f"INSERT INTO t VALUES {values}; CHECKPOINT")

    def change_until_killed():
        while True:
            overwrite = f"INSERT INTO t SELECT ts, k, v + k % 2 * 2 - 1 FROM t WHERE k / 2 % 7 = {rng.randrange(7)}"
            server.table(f"{overwrite}; {rng.choice(['CHECKPOINT', 'CHECKPOINT', 'VACUUM'])}")

    for _ in range(8):
        with ThreadPoolExecutor() as pool:
            changes = pool.submit(change_until_killed)
            time.sleep(rng.uniform(0.05, 0.4))
            server.kill()
            assert isinstance(changes.exception(), flight.FlightUnavailableError)
        server.start()
        rows = lake_table(server, "t").scan().to_arrow().to_pydict()
        assert (sorted(rows["k"]), sum(rows["v"])) == (list(range(100)), 0)
    server.table("CHECKPOINT")
    assert counted(lake_table(server, "t").scan().to_arrow()) == counted(server.table("SELECT *, _seq FROM t"))


def test_odd_names_paths_and_types(tmp_path, spark_catalog):
    server = Server(tmp_path / "data", "--lake", str(tmp_path / "a lake%20é"))
    try:
        server.table("""
            CREATE STREAM "Odd name" (ts TIMESTAMP(9), "a.b" INT, "é c" TEXT, _pos INT, gap INTERVAL);
            INSERT INTO "Odd name" VALUES ('1969-12-31 23:59:59.999999001', 1, 'x', 2, '1 day');
            CREATE TABLE nothing_yet (n INT);
            CHECKPOINT""")
        table, spark = lake_table(server, "Odd name"), spark_catalog(server)
        for rows in [
            table.scan().to_arrow(),
            StaticTable.from_metadata(table.location()).scan().to_arrow(),
            spark.table("freshet.public.`Odd name`").toArrow(),
        ]:
            assert rows.column_names == ["ts", "ts__ns", "a.b", "é c", "_pos_", "gap", "_seq"]
            assert [row[:-1] for row in tuples(rows)] == [
                (datetime(1969, 12, 31, 23, 59, 59, 999999), 1, 1, "x", 2, "1 day")
            ]
        assert len(lake_table(server, "nothing_yet").scan().to_arrow()) == 0
        assert spark.table("freshet.public.nothing_yet").count() == 0
    finally:
        server.stop()
