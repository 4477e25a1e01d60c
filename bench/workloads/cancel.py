"""How late a timeout ends each kind of long step. Freshet alone."""

from collections.abc import Iterator

import numpy as np
from adbc_driver_manager import Error, dbapi

from bench.engines.engine import FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.report import Measure, Section, at_most
from bench.table import Table
from bench.timing import timed
from bench.workloads import groups, sorts

QUERIES = {
    "cancel-sort": sorts.QUERIES["sort-numbers"].sql,
    "cancel-text-sort": sorts.QUERIES["sort-text"].sql,
    "cancel-window": sorts.QUERIES["rank"].sql,
    "cancel-group": groups.QUERIES["unique-keys"].sql,
    "cancel-join": "SELECT count(*) FROM facts AS a JOIN facts AS b USING (id)",
    "cancel-median": "SELECT median(price) FROM facts",
    "cancel-list": "SELECT cardinality(array_agg(amount ORDER BY id)) FROM facts",
    "cancel-regex": "SELECT string_agg(name, '') ~ '[0-9]{8}x' FROM facts WHERE shop < 100",
    "cancel-recursion": "WITH RECURSIVE r (n) AS (SELECT id FROM facts WHERE shop < 300 UNION SELECT ~n FROM r)"
    " SELECT count(*) FROM r",
}
VARIANTS = {"timeouts": "The longest wait past a timeout"}
TARGET = at_most(100)


def run(harness: Harness) -> Iterator[Section]:
    table = groups.generate(harness.random("facts"), max(harness.options.groups // 3, 1))
    section = harness.section(VARIANTS["timeouts"])
    harness.one_engine(FRESHET, "cancel", trial, harness, table, section)
    yield section


def trial(engine: Engine, harness: Harness, table: Table, section: Section) -> None:
    assert isinstance(engine, Freshet)
    engine.fill(table)
    with engine.server.connect() as connection, connection.cursor() as cursor:
        for name in harness.options.chosen_queries(QUERIES):
            whole = milliseconds_taken(cursor, QUERIES[name], 0)
            timeouts = np.ceil(np.linspace(0, whole, 2 * harness.options.runs + 2)[1:-1]).astype(int)
            waits = [milliseconds_taken(cursor, QUERIES[name], timeout) - timeout for timeout in timeouts]
            section.record(Measure(name, "ms", TARGET), FRESHET, max(*waits, 0))


def milliseconds_taken(cursor: dbapi.Cursor, sql: str, timeout: int) -> float:
    """Returns the time until a query ends, whether by its timeout or with its rows."""

    def attempt() -> None:
        try:
            cursor.execute(sql).fetch_arrow_table()
        except Error as error:
            if "timeout" not in str(error):
                raise

    cursor.execute(f"SET statement_timeout = {timeout}")
    return timed(attempt)[0]
