import os

import pytest
from pyiceberg.catalog import load_catalog
from pyspark.sql import SparkSession

from tests.postgres import Postgres
from tests.server import JARS, Server

# Nothing here may look for a cloud.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"


@pytest.fixture
def server(tmp_path):
    running = Server(tmp_path / "data")
    yield running
    running.stop()


@pytest.fixture
def cursor(server):
    with server.connect() as connection, connection.cursor() as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres_server():
    running = Postgres()
    yield running
    running.stop()


@pytest.fixture
def postgres(postgres_server):
    """A connection to an empty PostgreSQL database."""
    with postgres_server.new_database() as connection:
        yield connection


@pytest.fixture
def read_with_pyiceberg():
    """Returns a function from a server and a table's name to its rows in the lake."""
    return lambda server, name: (
        load_catalog("freshet", type="rest", uri=server.http_url).load_table(("public", name)).scan().to_arrow()
    )


@pytest.fixture(scope="session")
def spark():
    settings = {
        "spark.jars": str(next(JARS.glob("iceberg-spark-runtime-*.jar"))),
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
    }
    session = SparkSession.builder.master("local[1]").config(map=dict(settings)).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def spark_catalog(spark):
    """Returns a function from a server to a Spark session in which its lake is the catalog `freshet`."""

    def attach(server):
        session = spark.newSession()
        session.conf.set("spark.sql.catalog.freshet", "org.apache.iceberg.spark.SparkCatalog")
        for option, value in {"type": "rest", "uri": server.http_url, "cache-enabled": "false"}.items():
            session.conf.set(f"spark.sql.catalog.freshet.{option}", value)
        return session

    return attach
