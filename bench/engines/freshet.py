"""Freshet: the built server, through the stock Flight and ADBC clients."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from pyarrow import flight

from bench.engines.engine import FRESHET, Answer, Engine, standard_columns
from bench.query import Statement
from bench.table import Table
from tests.server import Server, ticket


class Freshet(Engine):
    name = FRESHET

    def __init__(self, folder: Path, flags: Sequence[str]) -> None:
        self.server = Server(folder, *flags)
        self._connect()

    def _connect(self) -> None:
        self._connection = self.server.connect()
        self._cursor = self._connection.cursor()
        print(f"  process {self.server.process.pid}, {self.server.flight_url}, {self.server.http_url}", file=sys.stderr)

    def create(self, table: Table) -> None:
        kind = "STREAM" if table.timed else "TABLE"
        options = f" WITH (series = '{', '.join(table.series)}')" if table.series else ""
        self.server.table(f"CREATE {kind} {table.name} ({standard_columns(table)}){options}")

    def define(self, sql: str) -> None:
        self.server.table(sql)

    def catch_up(self, view: str) -> None:
        """Returns once a stored result reflects every acknowledged write, as any read of it does."""
        self.server.table(f"SELECT 1 FROM {view} LIMIT 1")

    def commit_each(self, table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[None]:
        writer, replies = self.server.client.do_put(flight.FlightDescriptor.for_path(table.name), table.rows.schema)

        def send() -> None:
            try:
                for batch in batches:
                    writer.write_batch(batch)
            finally:
                writer.done_writing()

        with writer, ThreadPoolExecutor(1) as pool:
            sending = pool.submit(send)
            while replies.read() is not None:
                yield
            sending.result()

    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        self._cursor.adbc_ingest(table.name, pa.Table.from_batches(batches), mode="append")

    def checkpoint(self, table: Table) -> None:
        self.server.table(f"CHECKPOINT {table.name}")

    def settle(self, table: Table) -> None:
        self.checkpoint(table)
        self.server.table(f"VACUUM {table.name}")

    def query(self, statement: Statement) -> pa.Table:
        return self.server.table(statement.sql, *statement.params)

    def interfaces(self) -> dict[str, Callable[[Statement], Answer]]:
        return {
            self.name: self.query,
            "unbound": lambda statement: self.server.table(statement.text()),
            "ADBC": self._query_by_adbc,
        }

    def client(self) -> Callable[[str], pa.Table]:
        connection = flight.connect(self.server.flight_url)
        return lambda sql: connection.do_get(ticket(sql)).read_all()

    def _query_by_adbc(self, statement: Statement) -> pa.Table:
        return self._cursor.execute(statement.sql, statement.params or None).fetch_arrow_table()

    def restart(self) -> None:
        self.close()
        self.server.start()
        self._connect()

    def crash(self) -> None:
        self._disconnect()
        self.server.kill()

    def share_in_memory(self, table: Table) -> float:
        """The part of a table's rows that memtables hold, from 0 to 1."""
        sql = "SELECT memory_rows, rows FROM system.tables WHERE table_name = ?"
        [(in_memory, rows)] = self.server.rows(sql, table.name)
        return float(in_memory / rows)

    def stored_bytes(self) -> int:
        return sum(file.stat().st_size for file in (self.server.data / "tables").rglob("*") if file.is_file())

    def written_bytes(self) -> int:
        """All that the server has sent to the disk since it started."""
        counters = Path(f"/proc/{self.server.process.pid}/io").read_text()
        return int(re.findall(r"^write_bytes: (\d+)", counters, re.MULTILINE)[0])

    def peak_memory(self) -> int:
        return self.server.peak_memory()

    def close(self) -> None:
        try:
            self._disconnect()
        finally:
            self.server.stop()

    def _disconnect(self) -> None:
        self._cursor.close()
        self._connection.close()
