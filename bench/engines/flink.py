"""Flink, in a JVM of its own that FlinkRunner.java drives. It stores nothing, so it is no Engine."""

import importlib.metadata
import subprocess
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from bench.engines.engine import CORES, standard_columns
from bench.table import Table
from tests.server import JARS

SETTINGS = {
    "rest.bind-address": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    # A full collection of the large heap can outlast the default, and the job would be taken for dead.
    "heartbeat.timeout": "10 min",
    "pipeline.object-reuse": "true",
    "table.local-time-zone": "UTC",
}
MINI_BATCH = {
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "2s",
    "table.exec.mini-batch.size": "50000",
}
TYPES = {
    "BIGINT": pa.int64(),
    "INTEGER": pa.int64(),
    "DECIMAL": pa.decimal128(38, 3),
    "DOUBLE": pa.float64(),
    "CHAR": pa.string(),
    "VARCHAR": pa.string(),
    "TIMESTAMP_WITHOUT_TIME_ZONE": pa.timestamp("us"),
}


class Flink:
    """A query reads the first rows of loaded streams: as many as the tables that it is given have."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "rows.tsv"
        jars = importlib.metadata.distribution("apache-flink-libraries").locate_file("pyflink/lib")
        runner = Path(__file__).with_name("FlinkRunner.java")
        subprocess.run(["javac", "-proc:none", "-cp", f"{jars}/*", "-d", folder, runner], check=True)
        java = ["java", "-Xms12g", "-Xmx12g", "-XX:+UseParallelGC", f"-Djava.io.tmpdir={folder}"]
        connectors = map(str, JARS.glob("flink-sql-connector-*.jar"))
        self._process = subprocess.Popen(
            [*java, "-cp", ":".join([f"{jars}/*", *connectors, str(folder)]), runner.stem, str(CORES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def load(self, table: Table) -> None:
        columns = [c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c for c in table.rows.columns]
        plain = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        csv.write_csv(pa.record_batch(columns, names=table.rows.schema.names), self._file, plain)
        self._ask("load", table.name, str(self._file), standard_columns(table).replace(", ", ","))

    def define(self, sql: str) -> None:
        """Declares a connector's table. A timed query of it needs the condition `start_clock()`."""
        self._ask("define", " ".join(sql.split()))

    def time(self, sql: str, tables: Iterable[Table], mini_batch: bool) -> float:
        """Returns the milliseconds from the first event to the end of a job that throws its changes away."""
        return float(self._ask("time", *job(sql, tables, mini_batch)))

    def fold(self, sql: str, tables: Iterable[Table]) -> pa.Table:
        """Returns the rows that a job's changes add up to.

        Without mini-batches, Flink 2.3 does not retract the row that a top 1 by two sort keys replaces.
        """
        roots = self._ask("fold", *job(sql, tables, mini_batch=True), str(self._file)).split(",")
        types = {str(number): TYPES[root] for number, root in enumerate(roots)}
        return csv.read_csv(
            self._file,
            csv.ReadOptions(column_names=list(types), use_threads=False),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(column_types=types),
        )

    def close(self) -> None:
        self._process.communicate()

    def _ask(self, *fields: str) -> str:
        assert self._process.stdout
        print(*fields, sep="\t", file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return answer.strip()
        raise RuntimeError(f"Flink failed to {fields[0]}")


def job(sql: str, tables: Iterable[Table], mini_batch: bool) -> list[str]:
    settings = SETTINGS | MINI_BATCH if mini_batch else SETTINGS
    return [
        ",".join(f"{name}={value}" for name, value in settings.items()),
        ",".join(f"{table.name}={table.rows.num_rows}" for table in tables),
        " ".join(sql.split()),
    ]
