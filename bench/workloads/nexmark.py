"""The 23 Nexmark queries, each kept as a view, beside Flink. DuckDB gives the batch answers and is not timed."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from bench.engines.engine import BULK_ROWS, DUCKDB, FLINK, FRESHET, Engine
from bench.engines.flink import Flink
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.nexmark import events, views
from bench.nexmark.events import Events
from bench.nexmark.queries import Nexmark, queries
from bench.query import Statement
from bench.report import Measure, Section, times
from bench.timing import MIB, record_ingest, size_of, timed

VARIANTS = ()
QUERIES = list(queries(FRESHET))
# On so many events, every row of every engine's answer is compared.
SAMPLE = 120_000


def run(harness: Harness) -> Iterator[Section]:
    everything = events.generate(harness.random("nexmark"), harness.options.events)
    names = harness.options.chosen_queries(QUERIES)
    speed = harness.section(f"Nexmark, {everything.count:,} events", overall=times(2))
    used = harness.section("Nexmark, what the server used")
    harness.one_engine(DUCKDB, "nexmark", batch_answers, harness, names, everything)
    harness.in_folder(FLINK, "nexmark", lambda folder: flink_trial(folder, harness, names, everything, speed))
    for name in names:
        harness.one_engine(FRESHET, f"nexmark, {name}", trial, harness, name, everything, speed, used)
    yield speed
    yield used


def rate(name: str, query: Nexmark) -> Measure:
    judged = query.stateful and "bid" in query.reads and query.on_flink
    return Measure(name, "thousand events/s", times(1) if judged else None)


def totals(engine: Engine, sql: str, schema: pa.Schema) -> pa.Table:
    """Sums up an answer that is too long to compare row by row."""
    names = [f"c{number}" for number in range(len(schema))]
    sums = [
        f"max({name})" if pa.types.is_timestamp(field.type)
        else f"sum({name})" if pa.types.is_integer(field.type) or pa.types.is_decimal(field.type)
        else f"avg({name})" if pa.types.is_floating(field.type)
        else f"sum(length({name}))"
        for name, field in zip(names, schema, strict=True)
    ]  # fmt: skip
    return engine.query(Statement(f"SELECT count(*), {', '.join(sums)} FROM ({sql}) rows_of ({', '.join(names)})"))


def batch_answers(engine: Engine, harness: Harness, names: list[str], everything: Events) -> None:
    sample, spelt = everything.first(SAMPLE), queries(DUCKDB)
    for table in [*sample.streams.values(), events.side()]:
        engine.fill(table)
    schemas = {}
    for name in names:
        answer = engine.query(Statement(spelt[name].whole()))
        harness.answers.check((name, "sample"), engine.name, answer)
        schemas[name] = answer.schema
    for name, table in everything.streams.items():
        if rest := table.with_rows(table.rows[sample.streams[name].rows.num_rows :]).batches(BULK_ROWS):
            engine.load(table, rest)
    for name in names:
        harness.answers.check((name, "totals"), engine.name, totals(engine, spelt[name].whole(), schemas[name]))


def flink_trial(folder: Path, harness: Harness, names: list[str], everything: Events, speed: Section) -> None:
    sample = everything.first(SAMPLE)
    chosen = {name: query for name, query in queries(FLINK).items() if name in names and query.on_flink}
    with closing(Flink(folder)) as flink:
        for stream in {stream for query in chosen.values() for stream in query.reads}:
            flink.load(everything.streams[stream])
        for name, query in chosen.items():
            # When its input ends, Flink drops the windows of arrival time that are still open.
            if not query.by_arrival:
                answer = flink.fold(query.whole(), [sample.streams[stream] for stream in query.reads])
                harness.answers.check((name, "sample"), FLINK, answer)
            inputs = [everything.streams[stream] for stream in query.reads]
            best = min(flink.time(query.sql, inputs, mini_batch) for mini_batch in {False, query.stateful})
            speed.record(rate(name, query), FLINK, everything.count / best)


def trial(engine: Engine, harness: Harness, name: str, everything: Events, speed: Section, used: Section) -> None:
    assert isinstance(engine, Freshet)
    query, server = queries(FRESHET)[name], engine.server

    def feed(these: Events) -> float:
        views.create_inputs(server, query, these)
        views.create_answer(server, query)
        commits = list(these.commits(query.reads))
        writing, _ = timed(server.commit_in_turn, commits)
        return writing + timed(engine.catch_up, "answer")[0]

    feed(everything.first(SAMPLE))
    answer = server.table(query.certain)
    harness.answers.check((name, "sample"), FRESHET, answer)
    server.table(f"DROP TABLE IF EXISTS {', '.join(query.reads)}, side CASCADE")
    server.table("DROP FUNCTION letter_count")
    before = server.processor_time()
    elapsed, peak, worked = feed(everything), engine.peak_memory(), server.processor_time() - before
    harness.answers.check((name, "totals"), FRESHET, totals(engine, query.certain, answer.schema))
    sent = size_of(batch for _, batch in everything.commits(query.reads))
    record_ingest(harness, engine, speed, rate(name, query), everything.count, sent, elapsed)
    used.record(Measure(f"{name}, processor time", "ms"), FRESHET, worked)
    used.record(Measure(f"{name}, peak memory", "MiB"), FRESHET, peak / MIB)
