"""Summarizes the lake's readings in Spark, and stores the result back in Freshet, the lake's only writer.

spark-submit --packages org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0 summarize.py
"""

import os

from adbc_driver_flightsql import dbapi
from pyspark.sql import SparkSession

SERVER = os.environ.get("FRESHET_SERVER", "grpc://127.0.0.1:8815")
CATALOG = os.environ.get("FRESHET_CATALOG", "http://127.0.0.1:8181")

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
spark.conf.set("spark.sql.catalog.lake.type", "rest")
spark.conf.set("spark.sql.catalog.lake.uri", CATALOG)

with dbapi.connect(SERVER, autocommit=True) as freshet, freshet.cursor() as cursor:
    # The lake then has every reading written so far.
    cursor.execute("CHECKPOINT readings")
    medians = spark.sql("SELECT sid, median(val) AS median FROM lake.public.readings GROUP BY sid")
    print(cursor.adbc_ingest("medians", medians.toArrow(), mode="replace"), "medians are stored")
