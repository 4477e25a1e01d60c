"""DataFusion, in process, on record batches in memory."""

from collections.abc import Sequence

import datafusion
import pyarrow as pa

from bench.engines.engine import CORES, DATAFUSION, InMemory
from bench.query import Statement
from bench.table import Table

# DataFusion's own size of batch.
BATCH_ROWS = 8_192


class DataFusion(InMemory):
    name = DATAFUSION

    def __init__(self) -> None:
        super().__init__()
        # As floats, TPC-H's `0.06 + 0.01` would fall short of the discount 0.07.
        config = datafusion.SessionConfig({"datafusion.sql_parser.parse_float_as_decimal": "true"})
        self._context = datafusion.SessionContext(config.with_target_partitions(CORES))

    def define(self, sql: str) -> None:
        self._context.sql(sql).collect()

    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        """Text is held as views, which is how DataFusion itself reads it from a file."""
        plain = table.with_plain_text().rows.schema
        viewed = pa.schema((f.name, pa.string_view() if f.type == pa.string() else f.type) for f in plain)
        rows = pa.Table.from_batches(batches).cast(plain).to_batches(BATCH_ROWS)
        # A copy of each batch has only its own text, and is counted in the engine's memory.
        held = [pa.concat_batches([batch]).cast(viewed) for batch in rows]
        self._context.register_record_batches(table.name, [held[core::CORES] for core in range(min(CORES, len(held)))])

    def query(self, statement: Statement) -> pa.Table:
        return self._context.sql(statement.text()).to_arrow_table()
