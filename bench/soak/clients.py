"""Producers, subscribers and a reader. Each keeps its own account of the rows, to be checked against the others."""

import json
import threading
import time
from collections import Counter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import flight

from bench.answers import WrongAnswer
from bench.table import HOUR, SECOND, timestamps
from tests.server import Server, ticket, tuples

PRODUCERS = 2
BATCH_ROWS = 1_000
BATCH_SECONDS = 0.1
SERIES = 100
LATE_SHARE = 0.01
# More than a day, so that some rows go to late files.
LATEST = 60 * HOUR
SCHEMA = """
    CREATE STREAM events (ts TIMESTAMP, sid INT, batch BIGINT, val BIGINT)
        WITH (series = 'sid', lake_lag = '10 seconds', hot = '20 seconds');
    CREATE MATERIALIZED VIEW totals AS SELECT sid, count(*) AS n, sum(val) AS total FROM events GROUP BY sid;
    CREATE MATERIALIZED VIEW hourly WITH (lake_lag = '10 seconds') AS
        SELECT sid, time_bucket('1 hour', ts) AS hour, count(*) AS n, sum(val) AS total FROM events GROUP BY 1, 2;
    CREATE STREAM firsts AS SELECT ts, batch, val FROM events WHERE sid = 0 EMIT CHANGES
"""
SERIES_IDS = np.arange(BATCH_ROWS, dtype=np.int32) % SERIES

# The count of rows under (key, "rows"), and the sum of their values under (key, "total").
Account = Counter[tuple[int, str]]


def account_of(sums: list[tuple[int, int, int]]) -> Account:
    """Takes each key with its count and its sum."""
    account = Account()
    for key, rows, total in sums:
        account.update({(key, "rows"): int(rows), (key, "total"): int(total)})
    return account


def tally(rows: pa.Table | pa.RecordBatch, key: str) -> Account:
    grouped = pa.table(rows).group_by(key, use_threads=False).aggregate([("val", "count"), ("val", "sum")])
    return account_of(tuples(grouped.select([key, "val_count", "val_sum"])))


def require_same(what: str, got: Account, expected: Account) -> None:
    if wrong := sorted(key for key in got.keys() | expected.keys() if got[key] != expected[key]):
        first = wrong[0]
        raise WrongAnswer(f"{what}: {len(wrong)} figures differ; {first} is {got[first]}, against {expected[first]}")


class Producer:
    """Sends a batch again until it is acknowledged, so the server must drop those that it has."""

    def __init__(self, number: int, seed: int, stopping: threading.Event) -> None:
        self.number, self.seed, self.stopping = number, seed, stopping
        self.name = f"p{number}"
        self.random = np.random.default_rng([seed, number])
        self.acknowledged = 0
        self.duplicates = 0
        self.latencies: list[tuple[float, float]] = []

    def batch(self, offset: int) -> int:
        return offset * PRODUCERS + self.number

    def values(self, offset: int) -> NDArray[np.int64]:
        return np.random.default_rng([self.seed, self.batch(offset)]).integers(1, 1 << 30, size=BATCH_ROWS)

    def rows(self, offset: int) -> pa.RecordBatch:
        """All but the times are the same at each call."""
        lateness = (self.random.random(BATCH_ROWS) < LATE_SHARE) * self.random.integers(LATEST, size=BATCH_ROWS)
        columns = {
            "ts": timestamps(int(time.time() * SECOND) - lateness),
            "sid": SERIES_IDS,
            "batch": np.full(BATCH_ROWS, self.batch(offset)),
            "val": self.values(offset),
        }
        return pa.record_batch(columns)

    def write(self, server: Server) -> None:
        """Writes until it is stopped, and then leaves no batch in doubt."""
        sql = "SELECT coalesce(max(committed_offset) + 1, 0) FROM system.producers WHERE producer = ?"
        [(committed,)] = server.rows(sql, self.name)
        if not self.acknowledged <= committed <= self.acknowledged + 1:
            raise WrongAnswer(f"{self.name} had {self.acknowledged} batches acknowledged, and {committed} are stored")
        writer, replies = server.client.do_put(flight.FlightDescriptor.for_path("events"), self.rows(0).schema)
        with writer:
            # As a producer whose own record is behind would.
            offset = max(self.acknowledged - 1, 0)
            while offset < committed or not self.stopping.is_set():
                rows, began = self.rows(offset), time.monotonic()
                writer.write_with_metadata(rows, json.dumps({"producer": self.name, "offset": offset}).encode())
                if (reply := replies.read()) is None:
                    raise ConnectionError("the server ended the stream")
                if (duplicate := json.loads(reply.to_pybytes())["duplicate"]) != (offset < committed):
                    raise WrongAnswer(f"batch {offset} of {self.name} was answered with duplicate = {duplicate}")
                offset += 1
                self.acknowledged, self.duplicates = max(self.acknowledged, offset), self.duplicates + duplicate
                self.latencies.append((began, time.monotonic() - began))
                time.sleep(max(0, began + BATCH_SECONDS - time.monotonic()))


def accounts_of(producers: list[Producer]) -> tuple[Account, Account, Account]:
    """What is acknowledged, made anew from the seed: by batch, by series, and the first series by batch."""
    batches, firsts, totals = [], [], np.zeros(SERIES, np.int64)
    each = BATCH_ROWS // SERIES
    for producer in producers:
        for offset in range(producer.acknowledged):
            sums = producer.values(offset).reshape(each, SERIES).sum(axis=0)
            totals += sums
            batches.append((producer.batch(offset), BATCH_ROWS, sums.sum()))
            firsts.append((producer.batch(offset), each, sums[0]))
    series = [(sid, each * len(batches), int(total)) for sid, total in enumerate(totals)]
    return account_of(batches), account_of(series), account_of(firsts)


class Subscriber:
    """Keeps the rows of a step only together with its cursor, and resumes from there every few seconds."""

    def __init__(self, query: str) -> None:
        self.query = query
        self.cursor: int | str = "START"

    def follow(self, server: Server) -> None:
        step: list[pa.RecordBatch] = []
        for chunk in server.client.do_get(ticket(f"{self.query} EMIT CHANGES FROM {self.cursor} FOR '2 seconds'")):
            rows, start = chunk.data, 0
            for end in np.flatnonzero(rows["_cursor"].is_valid()).tolist():
                for part in [*step, rows[start : end + 1]]:
                    self.apply(part)
                self.cursor, step, start = rows["_cursor"][end].as_py(), [], end + 1
            if start < rows.num_rows:
                step.append(rows[start:])

    def apply(self, rows: pa.RecordBatch) -> None:
        raise NotImplementedError


class EventSubscriber(Subscriber):
    def __init__(self) -> None:
        super().__init__("SELECT batch, val FROM events")
        self.account = Account()

    def apply(self, rows: pa.RecordBatch) -> None:
        if (changes := set(rows["_op"].unique().to_pylist())) != {"insert"}:
            raise WrongAnswer(f"a stream that is only added to has sent {changes}")
        self.account.update(tally(rows, "batch"))


class ViewSubscriber(Subscriber):
    def __init__(self) -> None:
        super().__init__("SELECT sid, n, total FROM totals")
        self.newest: dict[int, tuple[int, int, int]] = {}

    def apply(self, rows: pa.RecordBatch) -> None:
        for sid, count, total, change, _ in tuples(rows):
            if change != "upsert" or (sid in self.newest and count < self.newest[sid][1]):
                raise WrongAnswer(f"series {sid} went from {self.newest.get(sid)} to an {change} of {count} rows")
            self.newest[sid] = (sid, count, total)


class Reader:
    """Times a dashboard's query, and checks that every read has whole batches, and all that are acknowledged."""

    def __init__(self, producers: list[Producer]) -> None:
        self.producers = producers
        self.latencies: list[tuple[float, float]] = []

    def query(self, server: Server) -> None:
        began = time.monotonic()
        server.table("SELECT sid, avg(val) FROM events WHERE ts > now() - INTERVAL '5 seconds' GROUP BY sid")
        self.latencies.append((began, time.monotonic() - began))
        least = BATCH_ROWS * sum(producer.acknowledged for producer in self.producers)
        [counts] = server.rows(
            "SELECT count(*), (SELECT coalesce(sum(n), 0) FROM totals), (SELECT coalesce(sum(n), 0) FROM hourly)"
            " FROM events"
        )
        if len(set(counts)) > 1 or counts[0] < least or counts[0] % BATCH_ROWS:
            raise WrongAnswer(f"with {least} rows acknowledged, the stream and its views count {counts}")
