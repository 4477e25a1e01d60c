"""Two nodes share one topic and one Iceberg catalog. One is lost and replaced, and Spark sees each row once.

It needs Kafka, a bucket and a REST catalog, named in the environment:

    KAFKA_BROKERS=127.0.0.1:9092  FRESHET_LAKE=s3://lake/plant  FRESHET_LAKE_CATALOG=http://127.0.0.1:8182
    AWS_ACCESS_KEY_ID=...  AWS_SECRET_ACCESS_KEY=...  AWS_REGION=...  AWS_ENDPOINT_URL=http://127.0.0.1:8333

    spark-submit --packages \
      org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0,org.apache.iceberg:iceberg-aws-bundle:1.12.0 two_nodes.py
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from pyarrow import flight
from pyiceberg.catalog import load_catalog
from pyspark.sql import SparkSession

BROKERS, CATALOG = os.environ["KAFKA_BROKERS"], os.environ["FRESHET_LAKE_CATALOG"]
KAFKA: dict[str, Any] = {"bootstrap.servers": BROKERS, "enable.metrics.push": False}
TOPIC = "readings"
# Between them the shares cover every partition, those added later too.
SHARES = {"north": "0 mod 2", "south": "1 mod 2"}


class Node:
    """A server that starts with an empty data folder. It finds the lake and the catalog in the environment."""

    def __init__(self, name: str) -> None:
        self.name, self.data = name, Path(tempfile.mkdtemp(prefix=f"freshet-{name}-"))
        ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--pg", "127.0.0.1:0"]
        command = ["freshet", "serve", "--data", str(self.data), "--lake-prefix", name, *ports]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        with self.process.stdout as addresses:
            self.client = flight.connect(re.findall(r"grpc://[\d.:]+\d", addresses.readline())[0])

    def sql(self, text: str) -> list[dict[str, Any]]:
        return list(self.client.do_get(flight.Ticket(json.dumps({"sql": text}))).read_all().to_pylist())

    def count(self) -> int:
        return int(self.sql("SELECT count(*) AS n FROM readings")[0]["n"])

    def follow_topic(self) -> None:
        """A source goes on from the offsets that its table holds under its name, or else from the start."""
        self.sql(f"""CREATE SOURCE feed INTO readings WITH (connector = 'kafka', brokers = '{BROKERS}',
            topic = '{TOPIC}', format = 'json', partitions = '{SHARES[self.name]}')""")

    def destroy(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.data, ignore_errors=True)


def set_up(node: Node) -> None:
    node.sql("""CREATE STREAM readings (ts TIMESTAMP, id BIGINT, sid INT, val DOUBLE)
        WITH (series = 'sid', lake_lag = '10 minutes')""")
    node.follow_topic()


def take_over(node: Node) -> None:
    """Makes an empty node the successor of the lost one of its name."""
    catalog, table = load_catalog("shared", type="rest", uri=CATALOG), f"{node.name}_public.readings"
    folder = catalog.load_table(table).location().rstrip("/").rpartition("/")[2]
    node.sql(f"CREATE TABLE readings () WITH (rebuild_from = '{folder}')")
    print(f"{node.name} is rebuilt with {node.count()} rows")
    node.follow_topic()
    # The entry still names the old folder. Dropping it leaves the files, and frees the name.
    catalog.drop_table(table)
    node.sql("CHECKPOINT readings")


def create_topic() -> None:
    admin = AdminClient(KAFKA)
    admin.create_topics([NewTopic(TOPIC, 4)])[TOPIC].result()


def produce(ids: range) -> None:
    """A sensor's readings share a key, so they meet in one partition and on one node."""
    producer = Producer({**KAFKA, "enable.idempotence": True})
    for n in ids:
        reading = {"ts": 1_772_359_200 + n, "id": n, "sid": n % 100, "val": n % 7}
        producer.produce(TOPIC, json.dumps(reading), key=str(reading["sid"]))
    assert producer.flush(120) == 0


def wait_for(nodes: list[Node], rows: int) -> None:
    deadline = time.monotonic() + 120
    while sum(node.count() for node in nodes) < rows:
        assert time.monotonic() < deadline, [node.sql("SELECT last_error FROM system.sources") for node in nodes]
        time.sleep(0.05)


def spark_with_union() -> SparkSession:
    spark = SparkSession.builder.getOrCreate().newSession()
    spark.conf.set("spark.sql.catalog.shared", "org.apache.iceberg.spark.SparkCatalog")
    options = {"type": "rest", "uri": CATALOG, "cache-enabled": "false", "client.region": os.environ["AWS_REGION"]}
    options["s3.access-key-id"] = os.environ["AWS_ACCESS_KEY_ID"]
    options["s3.secret-access-key"] = os.environ["AWS_SECRET_ACCESS_KEY"]
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        options |= {"s3.endpoint": endpoint, "s3.path-style-access": "true"}
    for option, value in options.items():
        spark.conf.set(f"spark.sql.catalog.shared.{option}", value)
    union = " UNION ALL ".join(f"SELECT ts, id, sid, val FROM shared.{name}_public.readings" for name in SHARES)
    spark.sql(f"CREATE TEMPORARY VIEW readings AS {union}")
    return spark


def report(spark: SparkSession) -> None:
    [(rows, ids, total)] = spark.sql("SELECT count(*), count(DISTINCT id), sum(id) FROM readings").collect()
    print(f"Spark sees {rows} rows, with {ids} ids that add up to {total}")


with ExitStack() as running:

    def start(name: str) -> Node:
        node = Node(name)
        running.callback(node.destroy)
        return node

    create_topic()
    north, south = start("north"), start("south")
    set_up(north)
    set_up(south)
    produce(range(10_000))
    wait_for([north, south], 10_000)
    # This does now what lake_lag would do in time.
    north.sql("CHECKPOINT readings")
    south.sql("CHECKPOINT readings")
    spark = spark_with_union()
    report(spark)

    produce(range(10_000, 20_000))
    wait_for([north, south], 20_000)
    print(f"south is lost with {south.count()} rows")
    south.destroy()
    produce(range(20_000, 30_000))

    south = start("south")
    take_over(south)
    wait_for([north, south], 30_000)
    north.sql("CHECKPOINT readings")
    south.sql("CHECKPOINT readings")
    report(spark)
