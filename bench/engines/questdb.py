"""QuestDB, in a JVM of its own: rows go in over HTTP, and queries over the PostgreSQL protocol."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from bench.engines.engine import QUESTDB, Answer, Engine, memory_status
from bench.query import Statement
from bench.table import Table, plain_type
from tests.server import CHECKOUT

VERSION = "9.3.4"
JAR = CHECKOUT / ".tools" / "questdb" / f"questdb-{VERSION}.jar"
OFF = ["HTTP_MIN", "LINE_TCP", "LINE_UDP", "TELEMETRY"]
TYPES = {
    pa.timestamp("us"): "TIMESTAMP",
    pa.string(): "SYMBOL",
    pa.float64(): "DOUBLE",
    pa.int32(): "INT",
    pa.int64(): "LONG",
}
PATIENCE_SECONDS = 600


class Fetched:
    """A result that libpq has received whole. QuestDB sends no Arrow, so Python has yet to make that."""

    def __init__(self, cursor: psycopg.Cursor[Any]) -> None:
        self._cursor = cursor

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        names = [column.name for column in self._cursor.description or ()]
        columns = list(zip(*self._cursor.fetchall(), strict=True)) or [()] * len(names)
        return pa.table(list(map(pa.array, columns)), names).__arrow_c_stream__(requested_schema)


class QuestDB(Engine):
    """Its settings are the defaults, so it does not sync its log."""

    name = QUESTDB
    # A JVM compiles a query's code only once it has run for a while.
    warming = 500

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self._http, pg = (f"127.0.0.1:{probe.getsockname()[1]}" for probe in (one, other))
        self.http_url = f"http://{self._http}"
        settings = {f"QDB_{part}_ENABLED": "false" for part in OFF}
        settings |= {"QDB_HTTP_NET_BIND_TO": self._http, "QDB_PG_NET_BIND_TO": pg}
        self._process = subprocess.Popen(
            ["java", "-XX:+UseParallelGC", "-p", JAR, "-m", "io.questdb/io.questdb.ServerMain", "-d", folder],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
        )
        self._connection = self._connect(f"postgresql://admin:quest@{pg}/qdb")

    def _connect(self, url: str) -> psycopg.Connection[Any]:
        while self._process.poll() is None:
            with suppress(psycopg.OperationalError):
                return psycopg.connect(url, autocommit=True)
            time.sleep(0.1)
        raise RuntimeError("QuestDB did not start")

    def create(self, table: Table) -> None:
        indexed = table.series[:1]
        columns = ", ".join(
            f"{field.name} {TYPES[plain_type(field.type)]}{' INDEX' if field.name in indexed else ''}"
            for field in table.rows.schema
        )
        self.define(f"CREATE TABLE {table.name} ({columns}){' TIMESTAMP(ts) PARTITION BY DAY WAL' * table.timed}")

    def define(self, sql: str) -> None:
        self._connection.execute(sql.encode())

    def commit_each(self, table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[None]:
        """Yields as each batch is in the log, which is applied meanwhile. It ends when all are visible."""
        # The tests' environment imports this module, and lacks the client.
        from questdb import Sender

        with Sender.from_conf(f"http::addr={self._http};auto_flush=off;") as sender:
            for batch in batches:
                frame = batch.to_pandas(use_threads=False)
                sender.dataframe(frame, table_name=table.name, symbols=list(table.series), at="ts")
                sender.flush()
                yield
        self.settle(table)

    def load(self, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
        """Goes by a Parquet file, which is several times as fast as the line protocol."""
        file = self._folder / "import" / f"{table.name}.parquet"
        file.parent.mkdir(exist_ok=True)
        pq.write_table(pa.Table.from_batches(batches), file, compression="none", store_schema=False)
        self.define(f"INSERT INTO {table.name} SELECT * FROM read_parquet('{file.name}')")
        self.settle(table)
        file.unlink()

    def settle(self, table: Table) -> None:
        """Waits until the log has been applied."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        behind = f"SELECT suspended FROM wal_tables() WHERE name = '{table.name}' AND writerTxn < sequencerTxn"
        while state := self.rows(behind):
            if state[0][0] or time.monotonic() > deadline:
                raise RuntimeError(f"QuestDB did not apply the log of {table.name}")
            time.sleep(0.01)

    def rows(self, sql: str) -> list[Any]:
        return self._connection.execute(sql.encode()).fetchall()

    def query(self, statement: Statement) -> pa.Table:
        return pa.table(self._fetch(statement))

    def interfaces(self) -> dict[str, Callable[[Statement], Answer]]:
        return {self.name: self.query, f"{self.name}, in libpq": self._fetch}

    def _fetch(self, statement: Statement) -> Fetched:
        """Bound parameters let it keep the plan, which is most of a short query's time."""
        sql = statement.sql.replace("%", "%%").replace("?", "%s")
        return Fetched(self._connection.execute(sql.encode(), statement.params, binary=True))

    def stored_bytes(self) -> int:
        tables = [name for (name,) in self.rows("SELECT table_name FROM tables()")]
        return sum(self.rows(f"SELECT sum(diskSize) FROM table_partitions('{name}')")[0][0] for name in tables)

    def peak_memory(self) -> int:
        return memory_status(self._process.pid, "VmHWM")

    def processor_time(self) -> float:
        """The milliseconds that the process has run for, on all cores."""
        user, system = Path(f"/proc/{self._process.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()
