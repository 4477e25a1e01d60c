"""DuckDB, in process, on a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from bench.engines.engine import DUCKDB, Embedded, standard_columns
from bench.query import Statement
from bench.table import Table


class DuckDB(Embedded):
    name = DUCKDB

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._reader = duckdb.connect(folder / "bench.duckdb", config={"autoinstall_known_extensions": False})
        self._reader.execute("SET enable_progress_bar = false")
        self._writer = self._reader.cursor()
        self._writer.execute("SET enable_progress_bar = false")

    def create(self, table: Table) -> None:
        self._writer.execute(f"CREATE TABLE {table.name} ({standard_columns(table)})")

    def define(self, sql: str) -> None:
        self._writer.execute(sql)

    def commit_each(self, table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[None]:
        for batch in batches:
            self.load(table, [batch])
            yield

    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        self._writer.from_arrow(pa.Table.from_batches(batches)).insert_into(table.name)

    def settle(self, table: Table) -> None:
        if table.series:
            in_order = f"FROM {table.name} ORDER BY {table.series[0]}, ts"
            self._writer.execute(f"CREATE OR REPLACE TABLE {table.name} AS {in_order}")
        self._writer.execute("CHECKPOINT")

    def query(self, statement: Statement) -> pa.Table:
        return self._reader.sql(statement.text()).to_arrow_table()

    def client(self) -> Callable[[str], pa.Table]:
        cursor = self._reader.cursor()
        # A statement that gives no rows gives no relation.
        return lambda sql: pa.table({}) if (rows := cursor.sql(sql)) is None else rows.to_arrow_table()

    def stored_bytes(self) -> int:
        return int(self.query(Statement("SELECT used_blocks * block_size FROM pragma_database_size()"))[0][0].as_py())

    def close(self) -> None:
        self._reader.close()
