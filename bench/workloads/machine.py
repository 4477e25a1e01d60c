"""The floors: what the wire, the disk and the memory do with no database in the way."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pyarrow import flight

from bench.data import tsbs
from bench.engines.engine import CORES, FRESHET
from bench.floors import Floors, idle_server
from bench.harness import Harness
from bench.report import Measure, Section
from bench.timing import MIB, timed

VARIANTS = ()
QUERIES = ()
COLUMN = "this machine"
# By the field of Floors that each fills.
MEASURES = {
    "trip": Measure("wire: a DoGet of one row", "ms"),
    "sending": Measure("wire: a DoPut of TSBS batches, thrown away", "GB/s"),
    "receiving": Measure("wire: a DoGet of batches that are ready", "GB/s"),
    "sync": Measure("disk: overwriting 200 bytes, and fdatasync", "ms"),
    "writing": Measure("disk: appending, with fdatasync after each 4 MiB", "GB/s"),
    "scanning": Measure("memory: a scan on all cores", "GB/s"),
}
BYTES_PER_MS = 1e6
CALLS = 500
ROUNDS = 5
# The batches of one DoPut or DoGet, each of about a megabyte.
BATCHES = 200
# This is many times a processor's cache.
SCANNED = 512 * MIB


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section("Floors")
    harness.in_folder(FRESHET, "machine", lambda folder: trial(folder, harness, section))
    yield section


def floors_of(section: Section) -> Floors | None:
    """There are none if the trial failed or was not chosen."""
    medians = section.medians()
    if len(medians) < len(MEASURES):
        return None
    scaled = {field: medians[m][COLUMN] * (BYTES_PER_MS if m.is_rate else 1) for field, m in MEASURES.items()}
    return Floors(**scaled)


def trial(folder: Path, harness: Harness, section: Section) -> None:
    def latency(field: str, call: Callable[[], object]) -> None:
        section.record(MEASURES[field], COLUMN, *(timed(call)[0] for _ in range(CALLS)))

    def rate(field: str, move: Callable[[], int]) -> None:
        rounds = (timed(move) for _ in range(ROUNDS))
        section.record(MEASURES[field], COLUMN, *(size / elapsed / BYTES_PER_MS for elapsed, size in rounds))

    [batch] = tsbs.generate(harness.random("cpu"), hosts=1_000, ticks=10).batches()
    with idle_server(folder) as url, flight.connect(url) as client:

        def send() -> int:
            writer, _ = client.do_put(flight.FlightDescriptor.for_path("cpu"), batch.schema)
            with writer:
                for _ in range(BATCHES):
                    writer.write_batch(batch)
            return int(BATCHES * batch.nbytes)

        latency("trip", lambda: client.do_get(flight.Ticket("0")).read_all())
        rate("sending", send)
        rate("receiving", lambda: sum(chunk.data.nbytes for chunk in client.do_get(flight.Ticket(str(BATCHES)))))

    with (folder / "log").open("wb", buffering=0) as log:
        block = harness.random("log").bytes(4 * MIB)

        def append() -> int:
            for _ in range(8):
                log.write(block)
                os.fdatasync(log)
            return 8 * len(block)

        def overwrite() -> None:
            os.pwrite(log.fileno(), block[:200], 0)
            os.fdatasync(log)

        rate("writing", append)
        latency("sync", overwrite)

    parts = np.array_split(np.ones(SCANNED // 8, dtype=np.int64), CORES)
    with ThreadPoolExecutor(CORES) as pool:

        def scan() -> int:
            list(pool.map(np.max, parts))
            return SCANNED

        rate("scanning", scan)
