"""TPC-H's tables and queries, as DuckDB's tpch extension makes them.

`python -m tests.tpch SCALE FOLDER` writes a Parquet file for each table, and queries.json.
"""

import json
import sys
from importlib import resources
from pathlib import Path

import duckdb

from tests.oracle import new_duckdb
from tests.server import Server

TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")


def generate(scale: float) -> duckdb.DuckDBPyConnection:
    """Returns a database in memory that has the tables."""
    extension = resources.files("duckdb_extension_tpch") / f"extensions/v{duckdb.__version__}/tpch.duckdb_extension"
    database = new_duckdb()
    database.load_extension(str(extension))
    database.execute("SET enable_progress_bar = false")
    database.execute("CALL dbgen(sf = ?)", [scale])
    return database


def queries(database: duckdb.DuckDBPyConnection) -> dict[int, str]:
    return dict(database.execute("SELECT query_nr, query FROM tpch_queries()").fetchall())


def load(database: duckdb.DuckDBPyConnection, server: Server) -> None:
    with server.connect() as connection, connection.cursor() as cursor:
        for table in TABLES:
            cursor.adbc_ingest(table, database.table(table).to_arrow_reader(65_536))


def export(scale: float, folder: Path) -> None:
    database = generate(scale)
    for table in TABLES:
        database.table(table).write_parquet(str(folder / f"{table}.parquet"))
    (folder / "queries.json").write_text(json.dumps(queries(database)))


if __name__ == "__main__":
    export(float(sys.argv[1]), Path(sys.argv[2]))
