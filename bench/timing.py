"""Times loads and queries, and checks what they gave."""

import functools
import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, TypeVar

import numpy as np
import pyarrow as pa

from bench.engines.engine import FRESHET, PEERS, Answer, Engine
from bench.engines.freshet import Freshet
from bench.floors import Work
from bench.harness import Harness
from bench.query import Param, Query, Statement
from bench.report import Measure, Section, Target
from bench.table import Table

P = ParamSpec("P")
T = TypeVar("T")
Draw = Callable[[np.random.Generator], Sequence[Param]]
Interface = Callable[[Statement], Answer]

MIB = 1 << 20
PEAK_MEMORY = Measure("peak memory", "MiB")
DISK = Measure("tables on disk", "MiB")
# A peer's run is hopeless if it takes so many times as long as the best peer's, and so many ms that noise is no cause.
HOPELESS_TIMES, HOPELESS_MS = 4, 200
# A peer has been timed enough once it has had so many runs, and they have taken so many ms.
ENOUGH_RUNS, ENOUGH_MS = 3, 3_000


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
    scanned: float = 0,
) -> None:
    """Records a query's times through each of an engine's interfaces, or briefly: twice, through the first.

    The first draw of parameters warms the engine and is checked before any timing starts. Each timed run has
    a new draw, the same for every engine, and its answer is checked once the clock has stopped. Only the best
    peer decides a ratio, so a slow one gets fewer runs. The memory floor is that of `scanned` bytes.
    """
    if engine.name in query.without:
        return
    random = harness.random(name)
    runs = min(2, harness.options.runs) if briefly else harness.options.runs * (10 if query.short else 1)
    first, *draws = (tuple(draw(random)) for _ in range(1 + runs))

    measure = Measure(name, "ms", target)
    rivals = (medians for row, medians in sections[0].medians().items() if row.name == name)
    best = min((medians[peer] for medians in rivals for peer in PEERS if peer in medians), default=math.inf)
    hopeless = math.inf if engine.name == FRESHET else max(HOPELESS_TIMES * best, HOPELESS_MS)
    received: list[int] = []

    def run(interface: Interface, sql: str, params: Sequence[Param]) -> float:
        elapsed, result = timed(interface, Statement(sql, params))
        answer = pa.table(result)
        harness.answers.check((name, params), engine.name, answer, query.ordered)
        received.append(answer.nbytes)
        return elapsed

    def warm(interface: Interface, sql: str) -> float:
        """Returns the least time of the runs."""
        until, least = time.perf_counter() + engine.warming / 1000, run(interface, sql, first)
        while time.perf_counter() < until:
            least = min(least, timed(interface, Statement(sql, first))[0])
        return least

    def try_out(interface: Interface, sql: str) -> float:
        elapsed = warm(interface, sql)
        return elapsed if elapsed > hopeless else min(elapsed, run(interface, sql, first))

    def sample(interface: Interface, sql: str) -> list[float]:
        samples: list[float] = []
        for params in draws:
            samples.append(run(interface, sql, params))
            enough = engine.name != FRESHET and len(samples) >= ENOUGH_RUNS and sum(samples) > ENOUGH_MS
            if enough or min(samples) > hopeless:
                break
        return samples

    spellings = [query.dialects.get(engine.name, query.sql), *query.rewrites.get(engine.name, ())]
    for column, interface in list(engine.interfaces().items())[: 1 if briefly else None]:
        if len(spellings) > 1:
            sql = min(spellings, key=functools.partial(try_out, interface))
        else:
            warm(interface, sql := spellings[0])
        samples = sample(interface, sql)
        for section in sections:
            section.record(measure, column, *samples)
            if column == FRESHET:
                harness.record_floors(section, measure, Work(received=statistics.median(received), scanned=scanned))
        if min(samples) > hopeless:
            break


def record_ingest(
    harness: Harness, engine: Engine, section: Section, measure: Measure, amount: float, sent: int, elapsed: float
) -> None:
    """Records `amount` per ms. Freshet's floors are those of the bytes sent, and of all that its server has written."""
    section.record(measure, engine.name, amount / elapsed)
    if isinstance(engine, Freshet):
        harness.record_floors(section, measure, Work(syncs=1, sent=sent, written=engine.written_bytes()), amount)


def size_of(batches: Iterable[pa.RecordBatch]) -> int:
    return sum(batch.nbytes for batch in batches)


def record_footprint(engine: Engine, sections: Sequence[Section]) -> None:
    for section in sections:
        section.record(PEAK_MEMORY, engine.name, engine.peak_memory() / MIB)
        if stored := engine.stored_bytes():
            section.record(DISK, engine.name, stored / MIB)
