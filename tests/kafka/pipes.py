"""Makes Kafka sources and sinks on a server, and waits for them."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyarrow import flight

from tests.kafka.broker import PATIENCE, Broker
from tests.links import status
from tests.server import Server

USER, PASSWORD = "reader", "kafka-secret"
FAILURE = (flight.FlightError, pa.ArrowException, OSError)


@dataclasses.dataclass
class Pipes:
    server: Server
    broker: Broker

    def _options(self, topic: str, options: dict[str, str]) -> str:
        given = {"connector": "kafka", "brokers": self.broker.address, "topic": topic} | options
        return ", ".join(f"{name} = '{value}'" for name, value in given.items())

    def source(self, table: str, topic: str, name: str = "feed", **options: str) -> None:
        self.server.table(f"CREATE SOURCE {name} INTO {table} WITH ({self._options(topic, options)})")

    def sink(self, table: str, topic: str, name: str = "out", **options: str) -> None:
        self.server.table(f"CREATE SINK {name} FROM {table} WITH ({self._options(topic, options)})")

    def status(self, name: str = "feed") -> dict[str, Any]:
        return status(self.server, name)

    def until(self, look: Callable[[], object], expected: object = True) -> None:
        deadline = time.monotonic() + PATIENCE
        while (seen := look()) != expected and time.monotonic() < deadline:
            time.sleep(0.02)
        assert seen == expected, (self.server.table("SELECT * FROM system.sources").to_pylist(), self.rejects())

    def until_rows(self, sql: str, expected: list[tuple[Any, ...]]) -> None:
        self.until(lambda: self.server.rows(sql), expected)

    def until_error(self, state: str, words: str, name: str = "feed") -> str:
        """Returns the error, once the link is in a state with one that has some words."""
        seen: dict[str, Any] = {}

        def look() -> tuple[str, bool]:
            seen.update(self.status(name))
            return seen["state"], words in (seen["last_error"] or "")

        self.until(look, (state, True))
        return str(seen["last_error"])

    def rejects(self) -> list[tuple[Any, ...]]:
        """Returns each one's offset, bytes and reason."""
        offset = "split_part(place, ' at offset ', 2)::int"
        return self.server.rows(f"SELECT {offset}, message, reason FROM system.rejects ORDER BY 1")

    def until_rejects(self, expected: dict[int, str]) -> None:
        """Waits for a reject at each offset, whose reason has some words."""

        def look() -> dict[int, str]:
            return {at: expected[at] if expected.get(at, "\0") in why else why for at, _, why in self.rejects()}

        self.until(look, expected)
