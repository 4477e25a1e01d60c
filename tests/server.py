"""Runs bin/freshet, or FRESHET_TEST_BINARY, on free loopback ports, and connects the stock clients to it."""

import json
import os
import re
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight

CHECKOUT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("FRESHET_TEST_BINARY", CHECKOUT / "bin" / "freshet"))
JARS = CHECKOUT / ".tools" / "jars"
FREE_PORTS = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--pg", "127.0.0.1:0")


def freshet(*args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *args], input=stdin, capture_output=True, text=True, timeout=60, check=False)


def ticket(sql: str, *params: object) -> flight.Ticket:
    return flight.Ticket(json.dumps({"sql": sql, "params": params}))


def tuples(table: pa.Table | pa.RecordBatch) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def drain(replies: flight.FlightMetadataReader) -> None:
    while replies.read() is not None:
        pass


class Server:
    """A server process and its data folder, which outlives it. The ports change at each start."""

    def __init__(
        self, data: Path, *flags: str, env: dict[str, str] | None = None, stderr: IO[str] | None = None
    ) -> None:
        self.data = data
        self.flags = flags
        self.env = env or {}
        self.stderr = stderr
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [BINARY, "serve", "--data", self.data, *FREE_PORTS, *self.flags],
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            env=os.environ | self.env,
            text=True,
        )
        assert self.process.stdout
        with self.process.stdout as output:
            urls = re.findall(r"[\w+]+://[\d.]+:\d+", output.readline())
        assert urls, "the server did not start"
        self.flight_url, self.http_url, self.pg_url = urls
        self.pg_port = int(self.pg_url.rpartition(":")[2])
        self.client = flight.connect(self.flight_url)

    def stop(self) -> None:
        self.process.terminate()
        try:
            assert self.process.wait(timeout=20) == 0
        finally:
            self.kill()

    def kill(self) -> None:
        """Ends the process as a crash would."""
        self.process.kill()
        self.process.wait()

    def peak_memory(self) -> int:
        """The most bytes that the process has had resident."""
        return self._status_bytes("VmHWM")

    def require_within_budget(self, budget: int) -> None:
        """The margin is that of docs/commands.md. How much of the program's code is resident is up to the kernel."""
        assert self.peak_memory() - self._status_bytes("RssFile") < budget * 9 / 8 + (64 << 20)

    def _status_bytes(self, name: str) -> int:
        return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])

    def processor_time(self) -> float:
        """The milliseconds that the process has run for, on all cores."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

    def connect(self) -> dbapi.Connection:
        return dbapi.connect(self.flight_url, autocommit=True)

    def table(self, sql: str, *params: object) -> pa.Table:
        """Runs SQL by the one-trip DoGet."""
        return self.client.do_get(ticket(sql, *params)).read_all()

    def rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return tuples(self.table(sql, *params))

    def commit_in_turn(self, commits: Iterable[tuple[str, pa.RecordBatch]]) -> None:
        """Sends each batch down its table's endless DoPut, and returns once all are acknowledged."""
        writers: dict[str, flight.FlightStreamWriter] = {}
        with ThreadPoolExecutor() as pool, ExitStack() as closing:
            for table, batch in commits:
                if table not in writers:
                    writer, replies = self.client.do_put(flight.FlightDescriptor.for_path(table), batch.schema)
                    writers[table] = closing.enter_context(writer)
                    closing.callback(pool.submit(drain, replies).result)
                    closing.callback(writer.done_writing)
                writers[table].write_batch(batch)

    def command(self, name: str, *args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs `freshet sql` or `freshet import` against this server."""
        return freshet(name, "--server", self.flight_url, *args, stdin=stdin)
