"""Generated rows, and how a client cuts them into batches."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa

COMMIT_ROWS = 10_000
SECOND = 1_000_000
HOUR = 3_600 * SECOND
# 2021-01-01 in microseconds. Every table starts then, so that even the longest is all in the past.
START = 1_609_459_200 * SECOND


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows in the order of their arrival. The column `ts`, if there is one, is their time."""

    name: str
    rows: pa.RecordBatch
    # The columns that identify a series, the most telling first.
    series: Sequence[str] = ()

    @property
    def timed(self) -> bool:
        return "ts" in self.rows.schema.names

    def with_rows(self, rows: pa.RecordBatch) -> "Table":
        return dataclasses.replace(self, rows=rows)

    def with_plain_text(self) -> "Table":
        return self.with_rows(self.rows.cast(pa.schema((f.name, plain_type(f.type)) for f in self.rows.schema)))

    def batches(self, size: int = COMMIT_ROWS) -> list[pa.RecordBatch]:
        """Cuts the rows up. No batch carries a dictionary longer than itself, as none would from a real client."""
        slices = (self.rows.slice(start, size) for start in range(0, self.rows.num_rows, size))
        return [pa.record_batch([trimmed(column) for column in rows.columns], schema=rows.schema) for rows in slices]


def plain_type(column: pa.DataType) -> pa.DataType:
    return column.value_type if pa.types.is_dictionary(column) else column


def trimmed(column: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(column.type) or len(column.dictionary) <= len(column):
        return column
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


def labels(codes: npt.NDArray[np.integer], names: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), pa.array(names, pa.string()))


def timestamps(micros: npt.NDArray[np.integer]) -> pa.Array:
    return pa.array(micros, pa.timestamp("us"))
