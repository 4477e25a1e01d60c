"""Times loads and queries, and checks what they gave."""

import time
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

import numpy as np
import pyarrow as pa

from bench.engines.engine import Engine
from bench.harness import Harness
from bench.query import Param, Query, Statement
from bench.report import Measure, Section, Target
from bench.table import Table

P = ParamSpec("P")
T = TypeVar("T")
Draw = Callable[[np.random.Generator], Sequence[Param]]

MIB = 1 << 20
PEAK_MEMORY = Measure("peak memory", "MiB")
DISK = Measure("tables on disk", "MiB")


def timed(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> tuple[float, T]:
    """Returns the milliseconds that a call took, and its result."""
    start = time.perf_counter()
    result = call(*args, **kwargs)
    return (time.perf_counter() - start) * 1000, result


def commit_all(engine: Engine, table: Table, batches: Sequence[pa.RecordBatch]) -> None:
    """Returns once every batch is acknowledged."""
    commits = sum(1 for _ in engine.commit_each(table, batches))
    if commits != len(batches):
        raise RuntimeError(f"{engine.name} acknowledged {commits} of {len(batches)} batches")


def require_rows(engine: Engine, table: Table) -> None:
    stored = engine.query(Statement(f"SELECT count(*) FROM {table.name}"))[0][0].as_py()
    if stored != table.rows.num_rows:
        raise RuntimeError(f"{engine.name} holds {stored} of the {table.rows.num_rows} rows of {table.name}")


def time_query(
    harness: Harness,
    engine: Engine,
    sections: Sequence[Section],
    name: str,
    query: Query,
    target: Target | None,
    draw: Draw = lambda _: (),
    *,
    briefly: bool = False,
) -> None:
    """Records a query's times through each of an engine's interfaces, or briefly: twice, through the first.

    The first draw of parameters warms the engine and is checked before any timing starts. Each timed run has
    a new draw, the same for every engine, and its answer is checked once the clock has stopped.
    """
    random = harness.random(name)
    runs = min(2, harness.options.runs) if briefly else harness.options.runs * (10 if query.short else 1)
    first, *draws = (tuple(draw(random)) for _ in range(1 + runs))

    def run(interface: Callable[[Statement], pa.Table], sql: str, params: Sequence[Param]) -> float:
        elapsed, answer = timed(interface, Statement(sql, params))
        harness.answers.check((name, params), engine.name, answer, query.ordered)
        return elapsed

    sql = query.dialects.get(engine.name, query.sql)
    if rewrites := query.rewrites.get(engine.name):
        sql = min([sql, *rewrites], key=lambda spelling: min(run(engine.query, spelling, first) for _ in range(2)))
    for column, interface in list(engine.interfaces().items())[: 1 if briefly else None]:
        run(interface, sql, first)
        samples = [run(interface, sql, params) for params in draws]
        for section in sections:
            section.record(Measure(name, "ms", target), column, *samples)


def record_footprint(engine: Engine, sections: Sequence[Section]) -> None:
    for section in sections:
        section.record(PEAK_MEMORY, engine.name, engine.peak_memory() / MIB)
        section.record(DISK, engine.name, engine.stored_bytes() / MIB)
