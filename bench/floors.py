"""The least time that the wire, the disk and the memory allow a piece of work."""

import dataclasses
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.table import Table
from tests.server import CHECKOUT

WIRE, DISK, MEMORY = FLOORS = ("wire", "disk", "memory")


@dataclasses.dataclass(frozen=True)
class Work:
    """What a timed step asks of the machine. Trips and syncs count only if each waits for the last."""

    trips: int = 1
    syncs: float = 0
    # The rest are bytes.
    sent: float = 0
    received: float = 0
    written: float = 0
    scanned: float = 0


@dataclasses.dataclass(frozen=True)
class Floors:
    """What the machine does with no database in the way. Times are in ms, and rates in bytes per ms."""

    trip: float
    sending: float
    receiving: float
    sync: float
    writing: float
    scanning: float

    def least_times(self, work: Work) -> dict[str, float]:
        times = {
            WIRE: work.trips * self.trip + work.sent / self.sending + work.received / self.receiving,
            DISK: work.syncs * self.sync + work.written / self.writing,
            MEMORY: work.scanned / self.scanning,
        }
        return {floor: time for floor, time in times.items() if time}


def named_bytes(sql: str, tables: Iterable[Table]) -> int:
    """The size as Arrow of the columns that a query names, in the tables that it names."""
    words = set(re.findall(r"\w+", sql))
    named = (table.rows for table in tables if table.name in words)
    return sum(rows[column].nbytes for rows in named for column in rows.schema.names if column in words)


@contextmanager
def idle_server(folder: Path) -> Iterator[str]:
    """Builds bench/floor in a folder, runs it, and gives its URL."""
    program = folder / "floor"
    subprocess.run(["go", "build", "-o", program, "./bench/floor"], cwd=CHECKOUT, check=True)
    with subprocess.Popen([program], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
