"""One-row writes from 64 clients, and COPY, beside PostgreSQL. Both are driven by pgbench and psql."""

import dataclasses
import functools
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from pyarrow import csv

from bench.data import sensors
from bench.engines.engine import FRESHET, POSTGRES
from bench.floors import WIRE, Work, idle_server
from bench.harness import Harness
from bench.options import Options
from bench.report import Measure, Section, times
from bench.timing import timed
from bench.workloads.sensors import DEFINITIONS
from tests.postgres import PROGRAMS, Postgres
from tests.server import CHECKOUT, Server

CLIENTS = 64
COLUMNS = "(pk BIGINT, ts TIMESTAMP, sid INT, val NUMERIC(10,2))"
READINGS = {
    FRESHET: f"CREATE STREAM readings {COLUMNS} WITH (series = 'sid')",
    POSTGRES: f"CREATE TABLE readings {COLUMNS}",
}
LATEST = "CREATE TABLE latest (sid INT PRIMARY KEY, ts TIMESTAMP, val NUMERIC(10,2))"
COUNTED = "CREATE TABLE latest (sid INT PRIMARY KEY, ts TIMESTAMP, val NUMERIC(10,2), n BIGINT DEFAULT 0)"
HOURLY = """
CREATE TABLE hourly (
    sid INT, h TIMESTAMP, total NUMERIC, lowest NUMERIC, highest NUMERIC, n BIGINT, PRIMARY KEY (sid, h)
)
"""
ROLLUPS = {FRESHET: DEFINITIONS[FRESHET], POSTGRES: [LATEST, HOURLY]}

INSERT = "INSERT INTO readings VALUES (nextval('pk'), clock_timestamp(), :sid, random() * 1000)"
KEEP_LATEST = "ON CONFLICT (sid) DO UPDATE SET ts = excluded.ts, val = excluded.val"
# One statement spares PostgreSQL the round trips of three.
INSERT_AND_UPSERT = f"""
WITH r AS ({INSERT} RETURNING *), l AS (INSERT INTO latest SELECT sid, ts, val FROM r {KEEP_LATEST})
INSERT INTO hourly AS o SELECT sid, date_trunc('hour', ts), val, val, val, 1 FROM r
ON CONFLICT (sid, h) DO UPDATE SET total = o.total + excluded.total, lowest = least(o.lowest, excluded.lowest),
    highest = greatest(o.highest, excluded.highest), n = o.n + 1
"""

OVER_PGWIRE = Measure("insert with both rollups", "thousand rows/s", times(2))
OVER_FLIGHT = Measure("the same, Freshet over Flight", "thousand rows/s", times(1))
UPSERT = Measure("upsert of a last value", "thousand rows/s", times(1))
GUARDED_UPSERT = Measure("the same, if it is newer", "thousand rows/s", times(1))
COUNTING_UPSERT = Measure("the same, with a counter", "thousand rows/s", times(1))
COPY = Measure("COPY of CSV", "thousand rows/s", times(3))
QUERIES = ()


@dataclasses.dataclass(frozen=True)
class Database:
    engine: str
    url: str
    flight_address: str
    options: Options
    folder: Path

    def psql(self, *commands: str) -> str:
        flags = [f"--command={command}" for command in commands]
        return subprocess.check_output([PROGRAMS / "psql", "-XqAt", "-vON_ERROR_STOP=1", *flags, self.url], text=True)

    def copy(self, table: str, path: Path) -> None:
        literal = str(path).replace("'", "''")
        self.psql(f"\\copy {table} FROM '{literal}' CSV HEADER")

    def require(self, sql: str, *expected: object) -> None:
        if (answer := self.psql(sql).strip()) != "|".join(map(str, expected)):
            raise RuntimeError(f"{sql} gave {answer}, and not {expected}")

    def pgbench(self, sql: str) -> tuple[int, float]:
        """Returns the statements that were acknowledged, and the seconds that they took."""
        script = f"\\set sid random(1, {self.options.series})\n{sql};\n"
        flags = ["-n", "-Mprepared", f"-c{CLIENTS}", f"-T{self.options.write_seconds}", "-f-"]
        report = subprocess.check_output([PROGRAMS / "pgbench", *flags, self.url], input=script, text=True)
        count = int(re.findall(r"actually processed: (\d+)", report)[0])
        return count, count / float(re.findall(r"tps = ([\d.]+)", report)[0])

    def inserters(self, sql: str) -> tuple[int, float]:
        """The same over Flight SQL."""
        numbers = map(str, (CLIENTS, self.options.write_seconds, self.options.series))
        command = ["go", "run", "./bench/inserters", self.flight_address, *numbers, sql.replace(":sid", "?")]
        count, seconds = subprocess.check_output(command, cwd=CHECKOUT, text=True).split()
        return int(count), float(seconds)


def insert_rate(database: Database, write: Callable[[str], tuple[int, float]]) -> float:
    database.psql("CREATE SEQUENCE pk", READINGS[database.engine], *ROLLUPS[database.engine])
    count, seconds = write(INSERT if database.engine == FRESHET else INSERT_AND_UPSERT)
    if database.engine == FRESHET:
        # A read of a view waits for whatever of its upkeep is left.
        seconds += timed(database.psql, "TABLE latest LIMIT 1", "TABLE hourly LIMIT 1")[0] / 1000
    total, seen = database.psql("SELECT sum(val), count(DISTINCT sid) FROM readings").strip().split("|")
    database.require("SELECT count(*), count(DISTINCT pk) FROM readings", count, count)
    database.require("SELECT sum(n), sum(total), (SELECT count(*) FROM latest) FROM hourly", count, total, seen)
    return count / seconds / 1000


def record_floors(
    harness: Harness, section: Section, measure: Measure, idle: Callable[[str], tuple[int, float]]
) -> None:
    """The wire's is the rate of the same clients on a server with nothing to do. The disk's has all share each sync."""
    if harness.floors:
        count, seconds = idle("SELECT 1")
        section.record(measure, WIRE, count / seconds / 1000)
        harness.record_floors(section, measure, Work(trips=0, syncs=1), CLIENTS)


def rollups(database: Database, harness: Harness, section: Section) -> None:
    rate = insert_rate(database, database.pgbench)
    section.record(OVER_PGWIRE, database.engine, rate)
    if database.engine == POSTGRES:
        record_floors(harness, section, OVER_PGWIRE, database.pgbench)
    if database.engine == POSTGRES and database.options.chosen_variants(["flight"]):
        section.record(OVER_FLIGHT, POSTGRES, rate)


def flight(database: Database, harness: Harness, section: Section) -> None:
    section.record(OVER_FLIGHT, FRESHET, insert_rate(database, database.inserters))

    def idle(sql: str) -> tuple[int, float]:
        with idle_server(database.folder) as url:
            return dataclasses.replace(database, flight_address=url.partition("://")[2]).inserters(sql)

    record_floors(harness, section, OVER_FLIGHT, idle)


def upsert_last_values(database: Database, section: Section, measure: Measure, clause: str, table: str = LATEST) -> int:
    """Returns the number of upserts, each of a sensor that has a row."""
    known = database.options.series
    database.psql(table, f"INSERT INTO latest SELECT generate_series(1, {known}), '2020-01-01', -1", "CHECKPOINT")
    count, seconds = database.pgbench(f"INSERT INTO latest VALUES (:sid, clock_timestamp(), random() * 1000) {clause}")
    # Freshet finds the rows that were replaced only when it next reads the table.
    if database.engine == FRESHET:
        seconds += timed(database.psql, "SELECT val FROM latest WHERE sid = 1")[0] / 1000
    changed = f"count(*) FILTER (WHERE val >= 0) BETWEEN least({count}, {known}) / 2 AND {count}"
    database.require(f"SELECT count(*), count(DISTINCT sid), {changed} FROM latest", known, known, "t")
    section.record(measure, database.engine, count / seconds / 1000)
    return count


def upserts(database: Database, harness: Harness, section: Section) -> None:
    upsert_last_values(database, section, UPSERT, KEEP_LATEST)
    if database.engine == POSTGRES:
        record_floors(harness, section, UPSERT, database.pgbench)


def guarded(database: Database, _: Harness, section: Section) -> None:
    upsert_last_values(database, section, GUARDED_UPSERT, f"{KEEP_LATEST} WHERE latest.ts < excluded.ts")


def counted(database: Database, _: Harness, section: Section) -> None:
    count = upsert_last_values(database, section, COUNTING_UPSERT, f"{KEEP_LATEST}, n = latest.n + 1", COUNTED)
    database.require("SELECT sum(n) FROM latest", count)


def copy(database: Database, harness: Harness, section: Section) -> None:
    count, path = max(database.options.series_rows // 2, 1), database.folder / "readings.csv"
    rows = sensors.many_series(harness.random("copy"), database.options.series, count).rows
    csv.write_csv(rows, path)
    database.psql(READINGS[database.engine])
    milliseconds, _ = timed(database.copy, "readings", path)
    sums = (rows[name].to_numpy().sum() for name in ("pk", "sid"))
    database.require("SELECT count(*), sum(pk), sum(sid) FROM readings", count, *sums)
    section.record(COPY, database.engine, count / milliseconds)
    harness.record_floors(section, COPY, Work(syncs=1, sent=path.stat().st_size), count)


Trial = Callable[[Database, Harness, Section], None]
VARIANTS: dict[str, Trial] = {trial.__name__: trial for trial in (rollups, flight, upserts, guarded, counted, copy)}


def on_new_server(
    engine: str,
    trial: Trial,
    harness: Harness,
    section: Section,
    folder: Path,
    settings: Mapping[str, str] | None = None,
) -> None:
    """The settings are PostgreSQL's."""
    with ExitStack() as stopping:
        if engine == POSTGRES:
            postgres = Postgres(fsync="on", **(settings or {}))
            stopping.callback(postgres.stop)
            url, address = f"postgresql://postgres@127.0.0.1:{postgres.port}", ""
        else:
            variables = dict(setting.split("=", 1) for setting in harness.options.server_env)
            server = Server(folder / "data", *harness.options.server_flags, env=variables)
            stopping.callback(server.stop)
            url, address = server.pg_url, server.flight_url.partition("://")[2]
        trial(Database(engine, url, address, harness.options, folder), harness, section)


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section(f"Writes from {CLIENTS} clients, and COPY")
    chosen = harness.options.chosen_variants(VARIANTS)
    for engine in (POSTGRES, FRESHET):
        # PostgreSQL has no Flight, so its one run of the inserts stands for both.
        names = dict.fromkeys("rollups" if (engine, name) == (POSTGRES, "flight") else name for name in chosen)
        for name in names:
            trial = functools.partial(on_new_server, engine, VARIANTS[name], harness, section)
            harness.in_folder(engine, f"pgbench, {name}", trial)
    yield section
