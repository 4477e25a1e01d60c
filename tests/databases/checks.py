"""Waits for the two sides of a source or a sink."""

from contextlib import suppress
from typing import Any

from tests.databases.servers import PASSWORD, Database
from tests.links import eventually
from tests.server import Server


def agree(server: Server, db: Database, sql: str, there: str | None = None) -> list[tuple[Any, ...]]:
    """Returns a query's rows once both give the same."""

    with suppress(AssertionError):
        eventually(lambda: server.rows(sql) == db.run(there or sql))
    ours = server.rows(sql)
    assert ours == db.run(there or sql), (ours[:5], server.rows("SELECT state, last_error FROM system.sources"))
    return ours


def error_once(server: Server, state: str) -> str:
    """Returns the last error of the one source or sink, once it is in some state."""
    sql = "SELECT last_error FROM system.sources WHERE state = ? AND last_error <> ''"
    [(message,)] = eventually(lambda: server.rows(sql, state))
    assert PASSWORD not in str(server.rows("SELECT * FROM system.sources"))
    return str(message)
