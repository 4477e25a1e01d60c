import os
from contextlib import ExitStack

import pytest
from pyiceberg.catalog import load_catalog
from pyspark.sql import SparkSession

from tests.lake_readers import spark_on
from tests.postgres import Postgres
from tests.server import JARS, Server
from tests.stores import AWS, BUCKET, S3, ReferenceCatalog

# Nothing here may look for a cloud.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"


@pytest.fixture
def server(tmp_path):
    running = Server(tmp_path / "data")
    yield running
    running.stop()


@pytest.fixture
def start_server(tmp_path):
    """Returns a function from flags to a server. Given the address of S3, it has its lake there."""
    with ExitStack() as stopping:

        def start(*flags, s3_url=None, data="data", stderr=None):
            env = AWS | {"AWS_ENDPOINT_URL": s3_url, "FRESHET_LAKE": f"s3://{BUCKET}/{tmp_path.name}"} if s3_url else {}
            running = Server(tmp_path / data, *flags, env=env, stderr=stderr)
            stopping.callback(running.stop)
            return running

        yield start


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    running = S3(tmp_path_factory.mktemp("s3"))
    yield running
    running.stop()


@pytest.fixture(scope="session")
def reference_catalog(tmp_path_factory, s3):
    running = ReferenceCatalog(tmp_path_factory.mktemp("catalog"), s3)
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
        "spark.jars": ",".join(map(str, JARS.glob("iceberg-*.jar"))),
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
    return lambda server: spark_on(spark, server.http_url)
