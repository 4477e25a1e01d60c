"""Keeps a query's result in Freshet while events are written."""

from bench.engines.engine import standard_columns
from bench.nexmark.events import Events, side
from bench.nexmark.queries import FUNCTION, Nexmark
from tests.server import Server


def create_inputs(server: Server, query: Nexmark, events: Events) -> None:
    arrival, time = (", arrived TIMESTAMP DEFAULT now()", "arrived") if query.by_arrival else ("", "ts")
    for name in query.reads:
        columns = standard_columns(events.streams[name])
        server.table(f"CREATE STREAM {name} ({columns}{arrival}) WITH (time = '{time}')")
    server.table(FUNCTION)
    if query.looks_up:
        server.table("CREATE TABLE side (id BIGINT PRIMARY KEY, label TEXT)")
        server.commit_in_turn([("side", side().rows)])


def create_answer(server: Server, query: Nexmark) -> None:
    """A materialized view would follow changes to the table, which a lookup must not."""
    if query.looks_up:
        server.table(f"CREATE STREAM answer AS {query.sql} EMIT CHANGES")
    else:
        server.table(f"CREATE MATERIALIZED VIEW answer AS {query.sql}")
