"""Waits for what a server does in the background, and reads how a source or a sink is doing."""

import time
from collections.abc import Callable
from typing import Any

from tests.server import Server


def eventually(probe: Callable[[], Any], seconds: float = 60) -> Any:
    """Returns the first result of probe that is true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} seconds"
        time.sleep(0.02)
    return result


def status(on: Any, name: str) -> dict[str, Any]:
    """A link's row of system.sources, through a Server or a DB-API cursor."""
    sql = "SELECT * FROM system.sources WHERE name = ?"
    if isinstance(on, Server):
        [row] = on.table(sql, name).to_pylist()
    else:
        on.execute(sql, (name,))
        [row] = on.fetch_arrow_table().to_pylist()
    return dict(row)
