"""Writes that nothing was tuned to, each at a usual size and at ten times that, beside DuckDB."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.answers import WrongAnswer
from bench.engines.engine import DUCKDB, FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Statement, instant
from bench.report import Measure, Section, at_most, times
from bench.table import SECOND, START, Table, timestamps
from bench.timing import commit_all, timed
from tests.server import tuples

QUERIES = ()
HALF_AS_FAST = times(0.5)
LINEAR = at_most(12.5, "ten, and a quarter for noise")
# How often a short statement is timed.
ROUNDS = 5


@dataclasses.dataclass(frozen=True)
class Trial:
    """One engine at one size."""

    engine: Engine
    harness: Harness
    section: Section
    variant: str
    size: int

    def record(self, name: str, *millis: float, compared: bool = True) -> None:
        measure = Measure(f"{name}: {self.size:,}", "ms", HALF_AS_FAST if compared else None)
        self.section.record(measure, self.engine.name, *millis)

    def write(self, name: str, statements: Sequence[str]) -> None:
        self.record(name, *(timed(self.engine.define, sql)[0] for sql in statements))

    def read(self, name: str, sql: str, moment: object = None) -> None:
        """Times a query. Engines must agree on its answer at the same moment of their trials."""
        elapsed, answer = timed(self.engine.query, Statement(sql))
        self.harness.answers.check((self.variant, self.size, name, sql, moment), self.engine.name, answer)
        self.record(name, elapsed)

    def random(self) -> np.random.Generator:
        return self.harness.random(self.variant)


def values(trial: Trial) -> None:
    random = trial.random()
    trial.engine.define("CREATE TABLE t (ts TIMESTAMP, id INT, name TEXT, val DOUBLE)")

    def insert() -> str:
        drawn = enumerate(random.integers(-100_000, 100_000, trial.size).tolist())
        rows = (f"('{instant(START + i * SECOND)}', {i}, 'name {abs(n)}', {n / 100})" for i, n in drawn)
        return "INSERT INTO t VALUES " + ", ".join(rows)

    trial.write("INSERT", [insert() for _ in range(3)])
    for _ in range(ROUNDS):
        trial.read("totals", "SELECT count(*), max(ts), sum(id), count(DISTINCT name), min(val), sum(abs(val)) FROM t")


def tables(trial: Trial) -> None:
    engine, names = trial.engine, [f"t{i}" for i in range(trial.size)]

    def for_each(name: str, sql: str) -> None:
        trial.record(name, sum(timed(engine.define, sql.format(table, i))[0] for i, table in enumerate(names)))

    for_each("create all", "CREATE TABLE {} (ts TIMESTAMP, id INT, val DOUBLE)")
    for_each("write to each", "INSERT INTO {} VALUES ('2021-01-01 00:00:00', {}, 0.5)")
    for table in names[-ROUNDS:]:
        trial.read("query one", f"SELECT * FROM {table}")
        trial.read("list", "SELECT table_name FROM information_schema.tables WHERE table_name ~ '^t[0-9]+$'")
    trial.write("checkpoint all", ["CHECKPOINT"])
    if isinstance(engine, Freshet):
        trial.record("restart", timed(engine.restart)[0], compared=False)
        before = engine.server.processor_time()
        time.sleep(1)
        trial.record("processor time in an idle second", engine.server.processor_time() - before, compared=False)
    trial.read("query one", f"SELECT * FROM {names[0]}")
    for_each("drop all, once stored", "DROP TABLE {}")
    for_each("create all", "CREATE TABLE {} (ts TIMESTAMP, id INT, val DOUBLE)")
    for_each("drop all, while new", "DROP TABLE {}")


def views(trial: Trial) -> None:
    """DuckDB keeps no view current, so it gives the answers alone."""
    engine, random, rows = trial.engine, trial.random(), 5 * trial.harness.options.strain_rows
    columns = {"sid": random.integers(0, 1_000, rows), "val": random.integers(0, 1_000, rows)}
    table = Table("events", pa.record_batch({"ts": timestamps(START + np.arange(rows) * 1_000), **columns}), ["sid"])
    shapes = (
        "SELECT sid, count(*) AS n, sum(val) AS v FROM events WHERE val >= {} GROUP BY 1",
        "SELECT date_trunc('minute', ts) AS m, count(*) AS n, max(val + {}) AS v FROM events GROUP BY 1",
        "SELECT ts, sid AS n, val AS v FROM events WHERE val = {}",
    )
    engine.create(table)
    for i in range(trial.size):
        kind = "MATERIALIZED VIEW" if isinstance(engine, Freshet) else "VIEW"
        engine.define(f"CREATE {kind} v{i} AS {shapes[i % len(shapes)].format(i)}")
    reads = [Statement(f"SELECT count(*), sum(n), sum(v) FROM v{i}") for i in range(trial.size)]

    def write_and_read(batches: Sequence[pa.RecordBatch], reads: Sequence[Statement]) -> list[pa.Table]:
        commit_all(engine, table, batches)
        return [engine.query(read) for read in reads]

    steps = [("ingest, until all are current", table.batches(), reads)]
    steps += [("one row, and a read of one", [table.rows.slice(i, 1)], reads[:1]) for i in range(4 * ROUNDS)]
    for step, (name, batches, wanted) in enumerate(steps):
        elapsed, answers = timed(write_and_read, batches, wanted)
        trial.harness.answers.check((trial.variant, trial.size, step), engine.name, pa.concat_tables(answers))
        if isinstance(engine, Freshet):
            trial.record(name, elapsed, compared=False)


def keyed(trial: Trial) -> None:
    """A write of many rows takes a tenth of the table."""
    engine, random, size = trial.engine, trial.random(), trial.size
    engine.define("CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT, note TEXT)")
    trial.write("fill", [f"INSERT INTO t SELECT g, g % 97, 'note ' || g FROM generate_series(0, {size - 1}) s(g)"])
    # Scattered keys that do not repeat, of which one in eleven is past the first rows.
    tenth = size // 10
    batch = f"SELECT (g * 7919 + {{0}}) % {size + tenth}, g, 'at {{0}}' FROM generate_series(1, {tenth}) s(g)"
    upsert = "INSERT INTO t {} ON CONFLICT (id) DO UPDATE SET {}"
    writes = {
        "upsert": upsert.format(batch, "n = excluded.n, note = excluded.note"),
        "upsert from old values": upsert.format(batch, "n = t.n + excluded.n"),
        "one-row upsert from old values": upsert.format("VALUES ({0}, 1, 'one')", "n = t.n + 1"),
        "UPDATE by key": "UPDATE t SET n = n + 1 WHERE id = {0}",
        "UPDATE by range": f"UPDATE t SET n = n + 1 WHERE id >= {{0}} AND id < {{0}} + {tenth}",
        "UPDATE of scattered rows": "UPDATE t SET n = n + 1 WHERE id % 10 = {0} % 10",
        "DELETE by key": "DELETE FROM t WHERE id = {0}",
        "DELETE by range": f"DELETE FROM t WHERE id >= {{0}} AND id < {{0}} + {size // 50}",
    }
    totals = "SELECT count(*), sum(n), sum(id), max(note) FROM t"
    for turn in range(ROUNDS):
        for name, sql in writes.items():
            trial.write(name, [sql.format(random.integers(size - tenth))])
            trial.read("a key between writes", f"SELECT * FROM t WHERE id = {random.integers(size)}", (turn, name))
        trial.read("totals between writes", totals, turn)
    for _ in range(ROUNDS):
        trial.read("totals afterwards", totals)


def clients(trial: Trial) -> None:
    """Each client adds to a shared table, counts in a row of its own, and reads both back."""
    engine, turns = trial.engine, 10 * ROUNDS
    engine.define("CREATE TABLE events (client INT, val BIGINT)")
    engine.define("CREATE TABLE counts (client INT PRIMARY KEY, n INT)")

    def work(client: int, run_sql: Callable[[str], pa.Table]) -> None:
        for turn in range(1, turns + 1):
            run_sql(f"INSERT INTO events SELECT {client}, g FROM generate_series(1, 100) s(g)")
            run_sql(f"INSERT INTO counts VALUES ({client}, 1) ON CONFLICT (client) DO UPDATE SET n = counts.n + 1")
            own = f"SELECT count(*), max(n) FROM events JOIN counts USING (client) WHERE client = {client}"
            if (seen := tuples(run_sql(own))) != [(100 * turn, turn)]:
                raise WrongAnswer(f"after {turn} turns, a client of {engine.name} sees {seen}")

    connections = [engine.client() for _ in range(trial.size)]
    with ThreadPoolExecutor(trial.size) as pool:
        trial.record(f"{turns} turns each", timed(lambda: list(pool.map(work, range(trial.size), connections)))[0])
    trial.read("totals", "SELECT client, sum(val), max(n) FROM events JOIN counts USING (client) GROUP BY client")


def ingest(trial: Trial, columns: dict[str, pa.Array], summary: str) -> None:
    table = Table("t", pa.record_batch({"ts": timestamps(START + np.arange(trial.size) * 1_000), **columns}))
    trial.engine.create(table)
    # A batch is held to a few MiB.
    batches = table.batches(min(10_000, (4 << 20) * trial.size // table.rows.nbytes))
    trial.record("ingest", timed(commit_all, trial.engine, table, batches)[0])
    totals = ", ".join(f"count({name}), sum({summary.format(name)})" for name in columns)
    for _ in range(ROUNDS):
        trial.read("totals", f"SELECT {totals} FROM t")


def nulls(trial: Trial) -> None:
    random = trial.random()
    sparse = (pa.array(random.random(trial.size), mask=random.random(trial.size) < 0.95) for _ in range(20))
    ingest(trial, {f"c{i}": column for i, column in enumerate(sparse)}, "{}")


def text(trial: Trial) -> None:
    random = trial.random()
    words = pa.array([random.bytes(length).hex() for length in random.integers(1, 6, 5_000)])

    def phrases(length: int) -> pa.Array:
        picked = (words.take(random.integers(0, len(words), trial.size)) for _ in range(length))
        return pc.binary_join_element_wise(*picked, " ")

    ingest(trial, {"tag": phrases(1), "title": phrases(4), "body": phrases(25)}, "length({})")


def columns(trial: Trial) -> None:
    random = trial.random()
    ingest(trial, {f"c{i}": pa.array(random.integers(0, 10_000, trial.size) / 100) for i in range(500)}, "{}")


@dataclasses.dataclass(frozen=True)
class Variant:
    title: str
    work: Callable[[Trial], None]
    # The sizes, in units of --strain-rows.
    scales: Sequence[float] = (1, 10)


VARIANTS = {
    "values": Variant("INSERT ... VALUES, by its rows", values, (0.01, 0.1, 1)),
    "tables": Variant("Many tables", tables, (0.001, 0.01)),
    "views": Variant("Many views of one stream", views, (0.0001, 0.001)),
    "keyed": Variant("A keyed table under updates, by its rows", keyed),
    "writers": Variant("Many clients that write and read at once", clients, (0.000032, 0.00032)),
    "nulls": Variant("Twenty columns that are 95% NULL, by rows", nulls),
    "text": Variant("Three columns of text, by rows", text, (0.5, 5)),
    "columns": Variant("500 columns, by rows", columns, (0.05, 0.5)),
}


def run(harness: Harness) -> Iterator[Section]:
    for name in harness.options.chosen_variants(VARIANTS):
        variant = VARIANTS[name]
        section = harness.section(variant.title)
        sizes = [max(round(scale * harness.options.strain_rows), 10**i) for i, scale in enumerate(variant.scales)]
        for size in sizes:
            for engine in (DUCKDB, FRESHET):
                harness.one_engine(engine, f"strain, {name}, {size:,}", run_trial, harness, section, name, size)
        record_growth(section, *sizes[-2:])
        yield section


def run_trial(engine: Engine, harness: Harness, section: Section, name: str, size: int) -> None:
    # An engine's first statements pay for its start.
    for sql in ("CREATE TABLE warm (n INT)", "INSERT INTO warm VALUES (1)", "DROP TABLE warm"):
        engine.define(sql)
    engine.query(Statement("SELECT 1"))
    VARIANTS[name].work(Trial(engine, harness, section, name, size))


def record_growth(section: Section, usual: int, large: int) -> None:
    for name in dict.fromkeys(measure.name.rpartition(":")[0] for measure in section.medians()):
        before, after = (section.median(f"{name}: {size:,}", FRESHET) for size in (usual, large))
        if before and after:
            section.record(Measure(f"{name}: growth", "times", LINEAR), FRESHET, after / before)
