"""The engines that read a lake, each through a REST catalog."""

from collections import Counter
from importlib.resources import files

import duckdb
import pyarrow as pa
from pyiceberg.catalog import Catalog, load_catalog
from pyspark.sql import SparkSession

from tests.oracle import new_duckdb
from tests.server import tuples
from tests.stores import KEY_ID, REGION, S3, SECRET


def counted(table: pa.Table) -> Counter[str]:
    """Returns rows in a form that ignores their order, and in which NaN equals NaN."""
    utc = [
        field.with_type(pa.timestamp("us")) if pa.types.is_timestamp(field.type) else field for field in table.schema
    ]
    return Counter(map(repr, tuples(table.cast(pa.schema(utc)))))


def store_options(s3: S3 | None) -> dict[str, str]:
    if not s3:
        return {}
    keys = {"s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET}
    return keys | {"s3.endpoint": s3.url, "s3.path-style-access": "true", "s3.region": REGION, "client.region": REGION}


def pyiceberg_on(url: str, s3: S3 | None = None) -> Catalog:
    return load_catalog("freshet", type="rest", uri=url, **store_options(s3))


def spark_with(spark: SparkSession, **options: str) -> SparkSession:
    """Returns a session whose catalog `freshet` has these options."""
    session = spark.newSession()
    session.conf.set("spark.sql.catalog.freshet", "org.apache.iceberg.spark.SparkCatalog")
    for option, value in ({"cache-enabled": "false"} | options).items():
        session.conf.set(f"spark.sql.catalog.freshet.{option}", value)
    return session


def spark_on(spark: SparkSession, url: str, s3: S3 | None = None) -> SparkSession:
    return spark_with(spark, type="rest", uri=url, **store_options(s3))


def duckdb_with_iceberg() -> duckdb.DuckDBPyConnection:
    """Loads the extensions from their packages, where a user would let DuckDB download them."""
    connection = new_duckdb(autoload_known_extensions=False)
    for name in ["avro", "httpfs", "iceberg"]:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.load_extension(str(folder / f"{name}.duckdb_extension"))
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def duckdb_on(url: str, s3: S3 | None = None) -> duckdb.DuckDBPyConnection:
    connection = duckdb_with_iceberg()
    if s3:
        connection.execute(f"""CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', REGION '{REGION}',
            ENDPOINT '127.0.0.1:{s3.port}', URL_STYLE 'path', USE_SSL false)""")
    connection.execute(f"""ATTACH '' AS freshet
        (TYPE iceberg, ENDPOINT '{url}', AUTHORIZATION_TYPE 'none', ACCESS_DELEGATION_MODE 'none')""")
    return connection
