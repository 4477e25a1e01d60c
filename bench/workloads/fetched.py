"""The share of a day's Parquet that a query on one host fetches from S3."""

import functools
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from bench.data import tsbs
from bench.engines.engine import FRESHET
from bench.engines.freshet import Freshet
from bench.harness import Harness
from bench.query import Statement
from bench.report import COUNT, Measure, Section, at_most
from bench.table import Table
from bench.timing import MIB
from tests.stores import AWS, BUCKET, S3, Proxy

# Whole numbers pack tightest, so that footers and indexes weigh the most.
VARIANTS = ("clean",)
QUERIES = {name: template for name, template in tsbs.TEMPLATES.items() if template.hosts == 1}


def run(harness: Harness) -> Iterator[Section]:
    options = harness.options
    if FRESHET not in options.engines or not options.chosen_queries(QUERIES):
        return
    for variant in options.chosen_variants(VARIANTS):
        ticks = options.hours * tsbs.TICKS_PER_HOUR
        table = tsbs.generate(harness.random("cpu"), options.hosts, ticks, rough=False)
        section = harness.section(f"Bytes fetched from S3, {variant}")
        harness.in_folder(FRESHET, f"fetched, {variant}", functools.partial(trial, harness, table, section))
        yield section


def trial(harness: Harness, table: Table, section: Section, folder: Path) -> None:
    options = harness.options
    with ExitStack() as stopping:
        s3 = S3(folder)
        stopping.callback(s3.stop)
        proxy = Proxy(s3.port)
        stopping.callback(proxy.stop)
        os.environ.update(AWS, AWS_ENDPOINT_URL=proxy.url)
        os.environ.update(dict(setting.split("=", 1) for setting in options.server_env))
        flags = [*options.server_flags, f"--lake=s3://{BUCKET}/bench"]
        engine = stopping.enter_context(closing(Freshet(folder / "freshet", flags)))
        engine.fill(table)

        harness.answers.forget()
        statements = []
        for name in options.chosen_queries(QUERIES):
            random, template = harness.random(name), QUERIES[name]
            for _ in range(options.runs):
                params = tuple(template.draw(random, options.hosts, options.hours * tsbs.TICKS_PER_HOUR))
                statement = Statement(template.query.sql, params)
                harness.answers.check((name, params), "local", engine.query(statement), template.query.ordered)
                statements.append((name, params, statement))

        engine.define(f"ALTER TABLE {table.name} SET (hot = '0'); VACUUM {table.name}")
        if engine.server.rows("SELECT 1 FROM system.tables WHERE evicted_rows <> rows"):
            raise RuntimeError("not every row was evicted")
        [(stored,)] = engine.server.rows("SELECT sum(bytes) FROM system.files WHERE tier = 'lake'")
        day = float(stored) * min(1, 24 / options.hours)
        section.record(Measure("MiB of Parquet for a day", COUNT), FRESHET, day / MIB)
        for name, params, statement in statements:
            engine.server.stop()
            engine.server.start()
            before = proxy.received
            answer = engine.query(statement)
            section.record(Measure(name, "%", at_most(2)), FRESHET, 100 * (proxy.received - before) / day)
            harness.answers.check((name, params), FRESHET, answer, QUERIES[name].query.ordered)
