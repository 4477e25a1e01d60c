"""A subscriber that adds its changes up."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyarrow import flight

from tests.server import Server, ticket, tuples
from tests.streaming.sizes import size

Row = tuple[Any, ...]
# Ends the wait for a change that never comes. It measures nothing.
PATIENCE = flight.FlightCallOptions(timeout=size(120, 900))


class Feed:
    def __init__(self, server: Server, sql: str) -> None:
        self.held: Counter[Row] = Counter()
        self.cursor: int | None = None
        self._by_key: dict[Row, Row] = {}
        self.connect(server, sql)

    def connect(self, server: Server, sql: str) -> None:
        """Starts a subscription, whose changes are added to the whole steps so far."""
        self._reader = server.client.do_get(ticket(sql), PATIENCE)
        self.schema: pa.Schema = self._reader.schema
        self._key = [i for i, field in enumerate(self.schema) if b"freshet.key" in (field.metadata or {})]
        self.changes: Iterator[Row] = (row for chunk in self._reader for row in tuples(chunk.data))

    def step(self) -> list[Row]:
        """Waits for a step, and returns its rows, each followed by its _op."""
        changes = []
        for *row, op, cursor in self.changes:
            changes.append((*row, op))
            if cursor is not None:
                self.cursor = cursor
                for *changed, op in changes:
                    self._apply(tuple(changed), op)
                return changes
        raise EOFError("the subscription has ended")

    def _apply(self, row: Row, op: str) -> None:
        key = tuple(row[i] for i in self._key)
        if op == "upsert" or (op == "delete" and self._key):
            if key in self._by_key:
                self._remove(self._by_key.pop(key))
        elif op == "delete":
            self._remove(row)
        if op == "upsert":
            self._by_key[key] = row
        if op in ("insert", "upsert"):
            self.held[row] += 1

    def _remove(self, row: Row) -> None:
        assert self.held[row], f"a delete of {row}, which was never sent"
        self.held[row] -= 1
        if not self.held[row]:
            del self.held[row]

    def reach(self, rows: Iterable[Row]) -> list[Row]:
        """Reads until the changes add up to these rows, and returns the changes."""
        expected, changes = Counter(rows), []
        try:
            while self.held != expected:
                changes += self.step()
        except (flight.FlightTimedOutError, EOFError) as error:
            extra, missing = list(self.held - expected), list(expected - self.held)
            raise AssertionError(f"the feed has {extra[:5]} and lacks {missing[:5]}") from error
        return changes

    def close(self) -> None:
        self._reader.cancel()
