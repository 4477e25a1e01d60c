"""A long run of everything at once, with kills. Nothing may be lost or doubled, and nothing may creep."""

import re
import statistics
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from bench.engines.engine import FRESHET
from bench.harness import Harness
from bench.report import COUNT, Measure, Section, at_most
from bench.soak import clients, pressure
from bench.soak.clients import Account, EventSubscriber, Producer, Reader, ViewSubscriber, account_of, require_same
from bench.soak.victim import Victim
from bench.timing import MIB
from tests.server import Server, tuples

VARIANTS = ()
QUERIES = ()
SECONDS = 1800
# Drift shows only within one process, so the kills come in this first part of the run, and once at its end.
KILLING = 0.4
SECONDS_PER_KILL = 5
SAMPLES = 600
SECONDS_PER_PRESSURE = 15
# Each metric that is watched, with its unit and the size of that.
GAUGES = {
    "resident memory": ("process_resident_memory_bytes", "MiB", MIB),
    "goroutines": ("go_goroutines", COUNT, 1),
    "open files": ("process_open_fds", COUNT, 1),
}
# The stream keeps all its rows and its files stay open up to a bound, so the verdict is on the other files.
OTHER_FILES = "open files besides the tables' own"
FLAT = at_most(1.25, "flat")

Samples = Sequence[tuple[float, float]]


def run(harness: Harness) -> Iterator[Section]:
    seconds = harness.options.seconds or SECONDS
    section = harness.section(f"A soak of {seconds} seconds")
    harness.in_folder(FRESHET, "soak", lambda folder: trial(folder, harness, seconds, section))
    yield section


def trial(folder: Path, harness: Harness, seconds: int, section: Section) -> None:
    settings = dict(setting.split("=", 1) for setting in harness.options.server_env)
    server = Server(folder, f"--memory={pressure.BUDGET}", *harness.options.server_flags, env=settings)
    try:
        server.table(f"{clients.SCHEMA}; {pressure.SCHEMA}")
        soak = Soak(Victim(server), harness.options.seed)
        kills = harness.random("kills").uniform(0, KILLING * seconds, int(KILLING * seconds / SECONDS_PER_KILL) + 1)
        soak.run(seconds, sorted(kills))
        soak.verify()
        soak.report(section)
    finally:
        server.kill()


class Soak:
    def __init__(self, victim: Victim, seed: int) -> None:
        self.victim = victim
        self.stopping = threading.Event()
        self.producers = [Producer(number, seed, self.stopping) for number in range(clients.PRODUCERS)]
        self.events, self.totals, self.reader = EventSubscriber(), ViewSubscriber(), Reader(self.producers)
        self.pressure = pressure.Pressure()
        self.gauges: dict[str, list[tuple[float, float]]] = {name: [] for name in [*GAUGES, OTHER_FILES]}
        self.cores = 0.0
        self.calm = (0.0, 0.0)

    def run(self, seconds: int, kills: Sequence[float]) -> None:
        # Each step with its pause, and whether it may be refused memory. A producer and a scrape never may.
        steps = [(producer.write, 0.0, False) for producer in self.producers]
        steps += [(self.events.follow, 0, True), (self.totals.follow, 0, True), (self.reader.query, 0.2, True)]
        steps += [(self.pressure.press, min(SECONDS_PER_PRESSURE, seconds / 2), True)]
        steps += [(self.sample, max(0.1, seconds / SAMPLES), False)]
        began = time.monotonic()
        with ThreadPoolExecutor(len(steps)) as pool:
            running = [
                pool.submit(self.victim.repeat, step, self.stopping, pause, refusable)
                for step, pause, refusable in steps
            ]
            try:
                for moment in kills:
                    watch(running, began + moment - time.monotonic())
                    self.victim.crash()
                calm_from = time.monotonic()
                watch(running, seconds - kills[-1])
                self.calm = (calm_from, time.monotonic())
                self.cores = self.victim.server.processor_time() / 1e3 / (self.calm[1] - calm_from)
                self.victim.crash()
            finally:
                self.stopping.set()
        for thread in running:
            thread.result()

    def sample(self, server: Server) -> None:
        with urllib.request.urlopen(f"{server.http_url}/metrics") as answer:
            text = b"".join(answer).decode()
        for name, (metric, _, size) in GAUGES.items():
            for value in re.findall(rf"^{metric} (\S+)\n", text, re.MULTILINE):
                self.gauges[name].append((time.monotonic(), float(value) / size))
        self.gauges[OTHER_FILES].append((time.monotonic(), other_files(server.process.pid)))

    def verify(self) -> None:
        """Lets each client finish, and compares every copy of the rows with what the producers made."""
        # It starts threads as it loads, which the harness's own process must not have.
        from pyiceberg.catalog import load_catalog

        server = self.victim.server
        for producer in self.producers:
            producer.write(server)
        by_batch, by_series, firsts = clients.accounts_of(self.producers)
        self.pressure.check(server)
        self.events.follow(server)
        self.totals.follow(server)
        require_same("the stream's subscriber", self.events.account, by_batch)
        require_same("the view's subscriber", account_of(list(self.totals.newest.values())), by_series)
        for sql, expected in [
            ("SELECT batch, count(*), sum(val) FROM events GROUP BY 1", by_batch),
            ("SELECT sid, n, total FROM totals", by_series),
            ("SELECT sid, n, total FROM hourly", by_series),
            ("SELECT batch, count(*), sum(val) FROM firsts GROUP BY 1", firsts),
        ]:
            require_same(sql, account_of(server.rows(sql)), expected)

        server.table("CHECKPOINT")
        lake = load_catalog("freshet", type="rest", uri=server.http_url)
        for name, expected in [("events", by_batch), ("firsts", firsts)]:
            found = Account()
            for rows in (
                lake.load_table(("public", name)).scan(selected_fields=("batch", "val")).to_arrow_batch_reader()
            ):
                found.update(clients.tally(rows, "batch"))
            require_same(f"{name} in the lake", found, expected)
        hourly = lake.load_table(("public", "hourly")).scan().to_arrow().select(["sid", "n", "total"])
        require_same("hourly in the lake", account_of(tuples(hourly)), by_series)

    def report(self, section: Section) -> None:
        [(budget,)] = self.victim.server.rows("SELECT memory_budget_bytes FROM system.server")
        batches = sum(producer.acknowledged for producer in self.producers)
        for measure, value in [
            (Measure("rows, each found once in every copy", COUNT), batches * clients.BATCH_ROWS),
            (Measure("kills", COUNT), self.victim.kills),
            (Measure("replayed batches dropped", COUNT), sum(producer.duplicates for producer in self.producers)),
            (Measure("rounds of pressure on memory", COUNT), self.pressure.rounds),
            *((Measure(f"refused memory, {step}", COUNT), n) for step, n in Counter(self.victim.refusals).items()),
            (Measure("server's processor use between kills", "cores"), self.cores),
            (Measure("peak memory", "MiB"), self.victim.peak_memory() / MIB),
            (Measure("peak memory over --memory", "times", at_most(1.25)), self.victim.peak_memory() / budget),
        ]:
            section.record(measure, FRESHET, value)
        for name, samples in self.gauges.items():
            self.record_drift(section, name, GAUGES[name][1] if name in GAUGES else COUNT, samples)
        commits = [sample for producer in self.producers for sample in producer.latencies]
        for name, latencies in [("commit latency", commits), ("query latency", self.reader.latencies)]:
            self.record_drift(section, name, "ms", [(at, 1e3 * taken) for at, taken in latencies])

    def record_drift(self, section: Section, name: str, unit: str, samples: Samples) -> None:
        """Compares the last third of the calm with the second. The first is for caches to fill."""
        start, end = self.calm
        thirds = [[value for at, value in samples if 3 * (at - start) // (end - start) == third] for third in (1, 2)]
        if not all(thirds):
            return
        middle, last = map(statistics.median, thirds)
        section.record(Measure(f"{name}, midway", unit), FRESHET, middle)
        section.record(Measure(f"{name}, at the end", unit), FRESHET, last)
        section.record(
            Measure(f"{name}, drift", "times", None if name == "open files" else FLAT), FRESHET, last / middle
        )


def other_files(pid: int) -> int:
    """Counts what a process has open, less each SSTable once. One that is removed and still open is counted."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(str(link.readlink()))
    return len(targets) - len({target for target in targets if target.endswith(".sst")})


def watch(running: Sequence[Future[None]], seconds: float) -> None:
    """Waits, unless a client fails first."""
    for thread in wait(running, max(0, seconds), FIRST_COMPLETED).done:
        thread.result()
