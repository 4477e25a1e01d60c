"""The recipes in the manual run as written, and the readers avoid the traps that are known in them."""

import re
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
from py4j.protocol import Py4JJavaError
from pyiceberg.manifest import DataFileContent
from pyiceberg.table import StaticTable
from pyspark.errors import PySparkException

from tests.lake_readers import duckdb_on, duckdb_with_iceberg, pyiceberg_on, spark_on
from tests.server import CHECKOUT, tuples


def blocks(language, server):
    text = (CHECKOUT / "docs" / "recipes.md").read_text().replace("http://127.0.0.1:8181", server.http_url)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_recipes(server, spark):
    create, for_duckdb = blocks("sql", server)
    server.table(create)
    # Spark is running already, with the package that the recipe would download.
    made: dict[str, Any] = {}
    exec("\n".join(blocks("python", server)), made)

    def values(frame):
        return sorted(row.val for row in frame.collect())

    means = [(1, 21.5), (2, 21.5)]
    assert [tuple(row) for row in made["means"]] == means
    assert values(made["by_id"]) == [20.5, 21.5]
    assert values(made["by_time"]) == [20.5, 21.5, 22.5]
    assert values(made["new_rows"]) == values(made["appended"]) == [22.5]
    assert sorted(tuples(made["recent"])) == [(1, 22.5), (2, 21.5)]
    assert len(made["earlier"]) == 2
    duckdb = duckdb_with_iceberg()
    assert duckdb.execute(for_duckdb.replace("INSTALL iceberg;", "")).fetchall() == means

    server.table("UPDATE readings SET val = 9 WHERE sid = 2; INSERT INTO readings VALUES ('2020-01-01', 3, 8); VACUUM")
    changed, done = made["rows_after"](made["done"])
    assert values(changed) == [8, 9]
    assert values(made["rows_after"](done)[0]) == []

    folder = made["table"].location()
    server.stop()
    assert duckdb.execute("SELECT count(*) FROM iceberg_scan(?)", [folder]).fetchall() == [(4,)]
    assert len(StaticTable.from_metadata(folder).scan().to_arrow()) == 4
    assert spark.read.format("iceberg").load(folder).count() == 4
    server.start()


def test_filters_that_bounds_could_get_wrong(start_server, spark, tmp_path):
    """Spark compares a UUID's bounds as signed, and readers sort NaN above bounds that leave it out."""
    server = start_server("--lake", str(tmp_path / "a#b%20c"))
    low, high = UUID(int=1), UUID(int=(1 << 128) - 2)
    server.table(f"""CREATE TABLE t (id UUID, x DOUBLE PRECISION, nan REAL, _row_id INT, _deleted INT);
        INSERT INTO t VALUES ('{low}', 1, 'NaN', 1, 1), ('{high}', 'NaN', 'NaN', 2, 2), (NULL, NULL, NULL, 3, 3),
            ('{high}', 2, NULL, 4, 4);
        CHECKPOINT; DELETE FROM t WHERE x = 2; CHECKPOINT""")
    session, duckdb = spark_on(spark, server.http_url), duckdb_on(server.http_url)
    table = pyiceberg_on(server.http_url).load_table("public.t")
    for where, row in {f"id = '{low}'": 1, f"id = '{high}'": 2, "x > 100": 2, "x IS NULL": 3}.items():
        sql = f"SELECT _row_id_, _deleted_ FROM freshet.public.t WHERE {where}"
        assert [tuple(found) for found in session.sql(sql).collect()] == [(row, row)], where
        assert duckdb.sql(sql).fetchall() == [(row, row)], where
    assert table.scan(f"id = '{high}'").to_arrow()["_row_id_"].to_pylist() == [2]
    assert len(table.scan("nan IS NAN").to_arrow()) == 2


def test_outside_writes_are_refused_by_name(server, spark):
    server.table("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CHECKPOINT")
    catalog, writer = pyiceberg_on(server.http_url), spark_on(spark, server.http_url)
    assert (catalog.table_exists("public.t"), catalog.table_exists("public.u")) == (True, False)
    assert (catalog.namespace_exists("public"), catalog.namespace_exists("other")) == (True, False)
    assert [row.tableName for row in writer.sql("SHOW TABLES IN freshet.public").collect()] == ["t"]
    # These clients go by the catalog's list of endpoints, and so do not even ask.
    with pytest.raises(NotImplementedError, match="does not support endpoint: POST"):
        catalog.create_table("public.u", pa.schema({"n": pa.int32()}))
    with pytest.raises((Py4JJavaError, PySparkException), match="does not support endpoint: POST"):
        writer.sql("INSERT INTO freshet.public.t (n, _time, _seq) VALUES (2, now(), 9)")
    refusal = requests.delete(f"{server.http_url}/v1/namespaces/public/tables/t", timeout=30)
    assert refusal.status_code == 403
    assert "refuses dropping a table" in refusal.json()["error"]["message"]
    server.table("VACUUM")
    assert catalog.load_table("public.t").scan().to_arrow()["n"].to_pylist() == [1]


def test_files_keep_to_what_every_reader_takes(server):
    server.table("""
        CREATE TABLE t (z TEXT, a NUMERIC(9,2), b NUMERIC(10,2), c NUMERIC(19,0), ts TIMESTAMP, tz TIMESTAMPTZ);
        INSERT INTO t SELECT md5(n::text), n, n, n, now(), now() FROM generate_series(1, 20000) AS g(n);
        CHECKPOINT; DELETE FROM t WHERE a = 1; CHECKPOINT""")
    table = pyiceberg_on(server.http_url).load_table("public.t")
    assert all(snapshot.summary and snapshot.summary["freshet.seq"] for snapshot in table.snapshots())
    (task,) = table.scan().plan_files()
    (deletes,) = task.delete_files
    assert deletes.content == DataFileContent.POSITION_DELETES
    for file in [task.file, deletes]:
        group = pq.read_metadata(file.file_path).row_group(0)
        used = {encoding for i in range(group.num_columns) for encoding in group.column(i).encodings}
        assert used <= {"PLAIN", "RLE", "RLE_DICTIONARY"}
    stored = pq.ParquetFile(task.file.file_path)
    narrow, middle, wide = list(stored.schema)[1:4]
    assert (narrow.physical_type, middle.physical_type, wide.length) == ("INT32", "INT64", 9)
    assert [stored.schema_arrow.field(name).type.tz for name in ["ts", "tz"]] == [None, "UTC"]
    ids = [(field.name, int(field.metadata[b"PARQUET:field_id"])) for field in stored.schema_arrow]
    assert ids == [(field.name, field.field_id) for field in table.schema().fields]
