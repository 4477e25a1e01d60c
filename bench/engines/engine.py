"""What a workload asks of an engine."""

import abc
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from bench.query import Statement
from bench.table import Table, plain_type

FRESHET, CLICKHOUSE, DUCKDB, FLINK, POSTGRES = "Freshet", "ClickHouse", "DuckDB", "Flink", "PostgreSQL"
DATAFUSION, POLARS, QUESTDB = "DataFusion", "Polars", "QuestDB"
# Every peer of any workload, in the order of their columns. A workload names those that it runs.
PEERS = (CLICKHOUSE, DUCKDB, DATAFUSION, POLARS, FLINK, POSTGRES, QUESTDB)
CORES = len(os.sched_getaffinity(0))

# A bulk load's batches stay under the 16 MiB that the ADBC driver will send.
BULK_ROWS = 65_536
BULK_BYTES = 15 << 20


class Answer(Protocol):
    """A result that has reached the client, and that `pa.table` takes."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Engine(abc.ABC):
    """One thread may query while another is in `commit_each`."""

    name: str
    # The milliseconds for which a query is repeated before it is timed. It is run once in any case.
    warming: float = 0

    @abc.abstractmethod
    def create(self, table: Table) -> None: ...

    @abc.abstractmethod
    def define(self, sql: str) -> None:
        """Runs a statement that returns no rows."""

    @abc.abstractmethod
    def commit_each(self, table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[None]:
        """Commits each batch on its own, and yields as each becomes durable and visible."""

    @abc.abstractmethod
    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        """Stores all the batches by one statement."""

    @abc.abstractmethod
    def settle(self, table: Table) -> None:
        """Puts a table in its best state for reading, with no background work left."""

    @abc.abstractmethod
    def query(self, statement: Statement) -> pa.Table: ...

    @abc.abstractmethod
    def stored_bytes(self) -> int:
        """The size of the tables on disk, without logs or free space."""

    @abc.abstractmethod
    def peak_memory(self) -> int: ...

    @abc.abstractmethod
    def close(self) -> None: ...

    def interfaces(self) -> dict[str, Callable[[Statement], Answer]]:
        """The ways to run a query, by the heading of their column."""
        return {self.name: self.query}

    def client(self) -> Callable[[str], pa.Table]:
        """Opens a way to run SQL, which one thread may use while others use theirs."""
        raise NotImplementedError(f"{self.name} has one client")

    def fill(self, table: Table) -> None:
        self.create(table)
        fitting = BULK_BYTES * table.rows.num_rows // table.rows.nbytes
        self.load(table, table.batches(min(BULK_ROWS, fitting)))
        self.settle(table)


class Embedded(Engine):
    """An engine that runs in this process, and so has to share it with the generated rows."""

    def __init__(self) -> None:
        self._inherited = memory_status("self", "VmRSS")

    def peak_memory(self) -> int:
        return memory_status("self", "VmHWM") - self._inherited


class InMemory(Embedded):
    """A library that stores nothing. It takes each table in one load, and then only queries it."""

    def create(self, table: Table) -> None:
        pass

    def commit_each(self, table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[None]:
        raise NotImplementedError(f"{self.name} has no commits")

    def settle(self, table: Table) -> None:
        pass

    def stored_bytes(self) -> int:
        return 0

    def close(self) -> None:
        pass


def memory_status(process: int | str, field: str) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024


def standard_columns(table: Table) -> str:
    names = {
        pa.timestamp("us"): "TIMESTAMP",
        pa.string(): "TEXT",
        pa.float64(): "DOUBLE",
        pa.int32(): "INT",
        pa.int64(): "BIGINT",
        pa.date32(): "DATE",
        pa.decimal128(10, 2): "NUMERIC(10,2)",
        pa.decimal128(15, 2): "NUMERIC(15,2)",
    }
    return ", ".join(f"{field.name} {names[plain_type(field.type)]}" for field in table.rows.schema)
