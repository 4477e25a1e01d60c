"""Each Nexmark query, as a view, as a batch query and as a feed, equals DuckDB's batch answer."""

import numpy as np
import pyarrow as pa
import pytest

from bench.answers import Answers
from bench.engines.engine import DUCKDB, FRESHET
from bench.nexmark import events, views
from bench.nexmark.queries import queries
from tests.oracle import new_duckdb
from tests.streaming.feed import Feed
from tests.streaming.sizes import size

QUERIES = queries(FRESHET)


@pytest.fixture(scope="module")
def site():
    """A slow day, so that few events span many windows."""
    return events.generate(np.random.default_rng(1), size(8_000, 300_000), per_second=size(200, 10_000))


@pytest.fixture(scope="module")
def oracle(site):
    with new_duckdb() as database:
        for table in [*site.streams.values(), events.side()]:
            database.register(table.name, pa.table(table.rows))
        yield database


@pytest.mark.parametrize("name", QUERIES)
def test_query(server, site, oracle, name):
    query = QUERIES[name]
    views.create_inputs(server, query, site)
    views.create_answer(server, query)
    stored = Feed(server, "SELECT * FROM answer EMIT CHANGES FROM START")
    # A window of arrival time would not be due for seconds.
    direct = not query.by_arrival and Feed(server, f"{query.whole()} IDLE '100 milliseconds' EMIT CHANGES FROM START")
    commits = list(site.commits(query.reads, site.count // 20))
    for start in range(0, len(commits), 5):
        server.commit_in_turn(commits[start : start + 5])
        server.table("SELECT * FROM answer LIMIT 1")

    answers = Answers({})
    expected = oracle.sql(queries(DUCKDB)[name].whole()).to_arrow_table()
    assert expected.num_rows
    answers.check(name, DUCKDB, expected)
    answers.check(name, "the view", server.table(query.certain))
    answers.check(name, "the batch query", server.table(query.whole()))
    stored.reach(server.rows("SELECT * FROM answer"))
    if direct:
        direct.reach(server.rows(query.certain))
