"""ClickHouse, in process through chdb, on MergeTree tables."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import chdb
import pyarrow as pa

from bench.engines.engine import CLICKHOUSE, CORES, Embedded
from bench.query import Statement
from bench.table import Table, plain_type

TYPES = {
    pa.timestamp("us"): "DateTime64(6, 'UTC')",
    pa.string(): "LowCardinality(String)",
    pa.float64(): "Float64",
    pa.int32(): "Int32",
    pa.int64(): "Int64",
    pa.decimal128(10, 2): "Decimal(10, 2)",
}


class ClickHouse(Embedded):
    name = CLICKHOUSE

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._reader = chdb.connect(str(folder))
        # An asynchronous insert would wait for others to join it, and there are none.
        self._writer = chdb.connect(f"{folder}?async_insert=0")

    def create(self, table: Table) -> None:
        columns = ", ".join(f"{field.name} {TYPES[plain_type(field.type)]}" for field in table.rows.schema)
        key = ", ".join([*table.series[:1], "ts"] if table.timed else [])
        self._writer.query(
            f"CREATE TABLE {table.name} ({columns}) ENGINE MergeTree ORDER BY ({key}) SETTINGS fsync_after_insert = 1"
        )

    def define(self, sql: str) -> None:
        self._writer.query(sql)

    def commit_each(self, table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[None]:
        """Sends Arrow IPC, which costs less than the Python table function for a small batch, and more for a load."""
        for batch in batches:
            message = pa.BufferOutputStream()
            with pa.ipc.new_stream(message, batch.schema) as stream:
                stream.write_batch(batch)
            with self._writer.send_insert(f"INSERT INTO {table.name}", "ArrowStream") as insert:
                insert.append(message.getvalue().to_pybytes())
                insert.finish()
            yield

    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        sql = f"INSERT INTO {table.name} SELECT * FROM Python(rows) SETTINGS max_insert_threads = {CORES}"
        self._writer.query(sql, tables={"rows": pa.Table.from_batches(batches)})

    def settle(self, table: Table) -> None:
        self._writer.query(f"OPTIMIZE TABLE {table.name} FINAL")

    def query(self, statement: Statement) -> pa.Table:
        return self._reader.query_arrow_reader(statement.text()).read_all()

    def stored_bytes(self) -> int:
        return int(self.query(Statement("SELECT sum(bytes_on_disk) FROM system.parts WHERE active"))[0][0].as_py())

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
