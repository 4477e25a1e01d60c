"""What a one-row commit costs under a view of each operator, over few stored rows and over many."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from bench.answers import WrongAnswer
from bench.engines.engine import FRESHET, Engine
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import instant
from bench.report import Measure, Section, at_most
from bench.table import SECOND, START, Table, timestamps
from bench.timing import timed

FEW = 10_000
# A key `k` has about this many rows at either size, and there are this many groups `g`, which therefore grow.
PER_KEY = 100
NEAR = "a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '1 second' AND a.ts"
QUERIES = {
    "filter": "SELECT ts, k, v FROM a WHERE v % 2 = 0",
    "sums": "SELECT g, count(*), sum(v), avg(v), min(v), max(v) FROM a GROUP BY g",
    "count-distinct": "SELECT g, count(DISTINCT v) FROM a GROUP BY g",
    "array-agg": "SELECT k, array_agg(v ORDER BY ts) FROM a GROUP BY k",
    "object-agg": "SELECT k, jsonb_object_agg(g, v ORDER BY ts) FROM a GROUP BY k",
    "keyed-max": "SELECT g, keyed_max(v, k) FROM a GROUP BY g",
    "sketches": "SELECT k, approx_quantile(v, 0.9) AS p90, approx_count_distinct(v) AS kinds FROM a GROUP BY k",
    "nested": "SELECT n, count(*) FROM (SELECT k, count(*) AS n FROM a GROUP BY k) per_key GROUP BY n",
    "distinct-on": "SELECT DISTINCT ON (k) k, ts, v FROM a ORDER BY k, ts DESC",
    "top-n": """
        SELECT * FROM (SELECT k, ts, v, row_number() OVER (PARTITION BY k ORDER BY v DESC, ts) AS place FROM a) ranked
        WHERE place <= 3
    """,
    "union": "SELECT k, g FROM a UNION SELECT k, g FROM b",
    "intersect": "SELECT k, g FROM a INTERSECT SELECT k, g FROM b",
    "except": "SELECT k, g FROM a EXCEPT SELECT k, g FROM b",
    "semi-join": "SELECT ts, k FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.g = a.g)",
    "anti-join": "SELECT ts, k FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k AND b.g = a.g)",
    "inner-join": f"SELECT a.ts, a.k, b.v FROM a JOIN b ON {NEAR}",
    "outer-join": f"SELECT a.ts, a.k, b.v FROM a LEFT JOIN b ON {NEAR}",
    "asof-join": "SELECT a.ts, a.k, b.v FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.ts >= b.ts",
    "lookup": """
        SELECT a.ts, a.k, by_key.code, by_index.id
        FROM a JOIN labels by_key ON by_key.id = a.k JOIN labels by_index ON by_index.code = a.k
        EMIT CHANGES
    """,
    "window": "SELECT ts, k, v - lag(v) OVER (PARTITION BY k ORDER BY ts) AS rise FROM a",
}
VARIANTS = ("insert", "delete")


def run(harness: Harness) -> Iterator[Section]:
    sizes = {f"{rows:,} rows": rows for rows in (FEW, harness.options.stored_rows)}
    costs = harness.section("A one-row commit under a view")
    for heading, rows in sizes.items():
        harness.one_engine(FRESHET, f"operators, {heading}", trial, harness, rows, costs, heading)
    growth = harness.section(f"How that grows from {' to '.join(sizes)}")
    for measure, row in costs.medians().items():
        if all(heading in row for heading in sizes):
            few, many = (row[heading] for heading in sizes)
            growth.record(Measure(measure.name, "times", at_most(2, "about the same")), FRESHET, many / few)
    yield costs
    yield growth


def stream(random: np.random.Generator, name: str, rows: int) -> Table:
    """Each key gets a row a second, on average."""
    keys = rows // PER_KEY
    columns = {
        "ts": timestamps(START + np.arange(rows) * (SECOND // keys)),
        "k": random.integers(keys, size=rows),
        "g": random.integers(PER_KEY, size=rows),
        "v": random.integers(1_000_000, size=rows),
    }
    return Table(name, pa.record_batch(columns), ["k"])


def trial(engine: Engine, harness: Harness, rows: int, section: Section, heading: str) -> None:
    assert isinstance(engine, Freshet)
    server, random, keys = engine.server, harness.random("operators"), rows // PER_KEY
    for name in "ab":
        engine.fill(stream(random, name, rows))
    server.table("CREATE TABLE labels (id BIGINT PRIMARY KEY, code BIGINT)")
    server.table("CREATE INDEX ON labels (code)")
    server.table("INSERT INTO labels SELECT n, ? - n FROM generate_series(0, ?) n", keys - 1, keys - 1)
    moments = (instant(START + PER_KEY * SECOND + tick) for tick in range(SECOND))

    def commit(name: str, variant: str, sql: str, *params: object) -> None:
        before = server.processor_time()
        elapsed = timed(server.table, sql, *params)[0] + timed(engine.catch_up, "answer")[0]
        if harness.options.chosen_variants([variant]):
            section.record(Measure(f"{name}, {variant}", "ms"), heading, elapsed)
            section.record(
                Measure(f"{name}, {variant}", "ms"), f"{heading}, processor", server.processor_time() - before
            )

    for name in harness.options.chosen_queries(QUERIES):
        sql = QUERIES[name].strip()
        batch_sql = sql.removesuffix("EMIT CHANGES")
        kind = "MATERIALIZED VIEW" if sql == batch_sql else "STREAM"
        server.table(f"CREATE {kind} answer AS {sql}")
        engine.catch_up("answer")
        drawn = random.integers([keys, PER_KEY, 1_000_000], size=(10 * harness.options.runs, 3)).tolist()
        # The rows go to each of the streams that the query reads, in turn.
        written = [(table, next(moments), *row) for table, row in zip(itertools.cycle(sides(sql)), drawn, strict=False)]
        for table, *row in written:
            commit(name, "insert", f"INSERT INTO {table} VALUES (?, ?, ?, ?)", *row)
        require_same_count(engine, name, batch_sql)
        for table, ts, k, *_ in written:
            commit(name, "delete", f"DELETE FROM {table} WHERE ts = ? AND k = ?", ts, k)
        require_same_count(engine, name, batch_sql)
        server.table(f"DROP {kind} answer")


def sides(sql: str) -> str:
    return "ab" if re.search(r"\bb\b", sql) else "a"


def require_same_count(engine: Freshet, name: str, sql: str) -> None:
    [(stored, computed)] = engine.server.rows(f"SELECT (SELECT count(*) FROM answer), count(*) FROM ({sql}) q")
    if stored != computed:
        raise WrongAnswer(f"{name}: the view has {stored} rows, and its query {computed}")
