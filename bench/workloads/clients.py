"""The Flight door: large results, a prepared point query, and idle connections."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench.engines.engine import FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.floors import Work, idle_server
from bench.harness import Harness
from bench.report import Measure, Section, Target, at_most
from bench.timing import timed
from tests.server import Server, ticket

VARIANTS = ("large-results", "point-query", "idle-connections")
QUERIES: tuple[str, ...] = ()

GIGABYTE = Target("1 GB/s", least=1)
POINT_QUERY = "SELECT price FROM items WHERE id = ?"


def run(harness: Harness) -> Iterator[Section]:
    section = harness.section("Clients")
    trials = dict(zip(VARIANTS, (large_results, point_query, idle_connections), strict=True))

    def on_server(engine: Engine, variant: str) -> None:
        assert isinstance(engine, Freshet)
        trials[variant](harness, section, engine.server)

    for variant in harness.options.chosen_variants(VARIANTS):
        harness.one_engine(FRESHET, f"clients, {variant}", on_server, variant)
    yield section


def large_results(harness: Harness, section: Section, server: Server) -> None:
    rows = harness.options.stored_rows
    server.table(f"""
        CREATE STREAM readings (ts TIMESTAMP, host TEXT, n BIGINT, a DOUBLE, b DOUBLE, c DOUBLE) WITH (series = 'host');
        INSERT INTO readings
        SELECT TIMESTAMP '2024-01-01' + n * INTERVAL '5 ms', 'host_' || n % 100,
            n, random(), round(random() * 100), n / 8.0
        FROM generate_series(1, {rows}) n;
        CHECKPOINT""")
    with server.connect() as connection, connection.cursor() as cursor:
        readers: dict[str, Callable[[str], pa.Table]] = {
            "ADBC": lambda sql: cursor.execute(sql).fetch_arrow_table(),
            "one-trip DoGet": server.table,
        }
        for columns, label in (("ts, n, a, b, c", "numbers"), ("*", "numbers and text")):
            for name, read in readers.items():
                for _ in range(harness.options.runs):
                    elapsed, answer = timed(read, f"SELECT {columns} FROM readings")
                    if pc.sum(answer["n"]).as_py() != rows * (rows + 1) // 2:
                        raise RuntimeError(f"{name} read the wrong rows")
                    rate = Measure(f"{label}, by {name}", "GB/s", GIGABYTE)
                    section.record(rate, FRESHET, answer.nbytes / elapsed / 1e6)
                    harness.record_floors(section, rate, Work(received=answer.nbytes), answer.nbytes / 1e6)
                    del answer


def point_query(harness: Harness, section: Section, server: Server) -> None:
    """Takes turns with the floor, so that both meet the same noise."""
    items = harness.options.series
    server.table(f"""
        CREATE TABLE items (id BIGINT PRIMARY KEY, price BIGINT);
        INSERT INTO items SELECT id, 3 * id FROM generate_series(1, {items}) id; CHECKPOINT""")
    with ExitStack() as stack:
        urls = {FRESHET: server.flight_url, "floor": stack.enter_context(idle_server(server.data))}
        cursors = {
            name: stack.enter_context(stack.enter_context(dbapi.connect(url, autocommit=True)).cursor())
            for name, url in urls.items()
        }

        def fetch(name: str, key: int) -> pa.Table:
            return cursors[name].execute(POINT_QUERY, (key,)).fetch_arrow_table()

        samples: dict[str, list[float]] = {name: [] for name in urls}
        for key in harness.random("keys").integers(1, items + 1, 400 * harness.options.runs).tolist():
            for name, times in samples.items():
                elapsed, answer = timed(fetch, name, key)
                times.append(elapsed)
                if name == FRESHET and answer[0].to_pylist() != [3 * key]:
                    raise RuntimeError(f"the price of item {key} came back as {answer[0]}")
    medians = {name: statistics.median(times) for name, times in samples.items()}
    for name, median in medians.items():
        section.record(Measure("prepared point query, by ADBC", "ms"), name, median)
    section.record(
        Measure("the same, above the floor", "ms", at_most(0.3)), FRESHET, medians[FRESHET] - medians["floor"]
    )


def resident_bytes(server: Server) -> int:
    status = dict(line.split(":") for line in Path(f"/proc/{server.process.pid}/status").read_text().splitlines())
    return 1024 * int(status["VmRSS"].split()[0])


def idle_connections(harness: Harness, section: Section, server: Server) -> None:
    """Each connection has a socket of its own, and has logged in and run a query."""
    count = harness.options.connections
    server.table("SELECT 1")
    before = resident_bytes(server)
    with ExitStack() as stack:
        for _ in range(count):
            own_socket = [("grpc.use_local_subchannel_pool", 1)]
            client = stack.enter_context(flight.connect(server.flight_url, generic_options=own_socket))
            options = flight.FlightCallOptions(headers=[client.authenticate_basic_token("anyone", "anything")])
            client.do_get(ticket("SELECT 1"), options).read_all()
        time.sleep(1)
        if len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) < count:
            raise RuntimeError("the connections share their sockets")
        growth = (resident_bytes(server) - before) / 1e6
    section.record(Measure(f"{count:,} idle connections", "MB", at_most(100)), FRESHET, growth)
