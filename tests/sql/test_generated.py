"""Generated queries give PostgreSQL's rows: in memory and after sealing, as SQL and through their Substrait plans."""

import os

import psycopg
import pytest
from psycopg.types.string import TextLoader

from tests.rows import same_rows
from tests.server import tuples
from tests.sql.generator.queries import Generator

QUERIES_PER_SEED = 500
SEEDS = range(200 if os.environ.get("FRESHET_TEST_LONG") else 4)


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_queries(server, cursor, postgres, seed):
    generator = Generator(seed)
    postgres.adapters.register_loader("jsonb", TextLoader)
    for statement in generator.tables():
        server.rows(statement)
        postgres.execute(statement)

    answered = refused = 0
    for i in range(QUERIES_PER_SEED):
        if i == QUERIES_PER_SEED // 2:
            server.rows("CHECKPOINT")
        sql, ordered = generator.statement()
        try:
            theirs = postgres.execute(sql).fetchall()
        except (psycopg.errors.FeatureNotSupported, psycopg.errors.CardinalityViolation):
            refused += 1
            continue
        if i % 4:
            ours = server.rows(sql)
        else:
            cursor.execute(server.rows(f"EXPLAIN (FORMAT SUBSTRAIT) {sql}")[0][0])
            ours = tuples(cursor.fetch_arrow_table())
        assert same_rows(ours, theirs, ordered), (sql, ours, theirs)
        answered += bool(theirs)
    assert refused < QUERIES_PER_SEED / 100
    assert answered > QUERIES_PER_SEED / 2
