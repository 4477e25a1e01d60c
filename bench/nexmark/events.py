"""Of each 50 events, the first is a person, the next three are auctions, and the rest are bids."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bench.table import COMMIT_ROWS, START, Table, timestamps

Integers = npt.NDArray[np.int64]

ROUND = 50
PER_ROUND = {"person": 1, "auction": 3, "bid": 46}
ACTIVE_AUCTIONS, ACTIVE_PEOPLE = 100, 1_000
# Every hundredth auction or person is hot until the next comes.
HOT_EVERY = 100
# An event may name an auction or a person that is up to this many short of having arrived.
LEAD = 10
CHANNELS, NAMED_CHANNELS = 10_000, ("Web", "Phone", "Tablet", "Kiosk")
STATES = ("AZ", "CA", "ID", "OR", "WA", "WY")
CITIES = ("Phoenix", "Fresno", "Boise", "Bend", "Tacoma", "Casper")
SIDE_KEYS = 10_000


@dataclasses.dataclass(frozen=True)
class Events:
    count: int
    # Each stream's rows are in time order, to the millisecond.
    streams: dict[str, Table]

    def first(self, count: int) -> "Events":
        rounds = min(count, self.count) // ROUND
        cut = {name: table.with_rows(table.rows[: rounds * PER_ROUND[name]]) for name, table in self.streams.items()}
        return Events(rounds * ROUND, cut)

    def commits(self, names: Sequence[str], events: int = COMMIT_ROWS) -> Iterator[tuple[str, pa.RecordBatch]]:
        """Takes so many events at a time, and gives each of the named streams its share of them."""
        shares = [self.streams[name].batches(events // ROUND * PER_ROUND[name]) for name in names]
        for batches in zip(*shares, strict=True):
            yield from zip(names, batches, strict=True)


def generate(random: np.random.Generator, count: int, per_second: int = 10_000) -> Events:
    numbers = np.arange(count // ROUND * ROUND).reshape(-1, ROUND)
    columns = {
        "person": people(random, numbers[:, 0], per_second),
        "auction": auctions(random, numbers[:, 1:4].ravel(), per_second),
        "bid": bids(random, numbers[:, 4:].ravel(), per_second),
    }
    return Events(numbers.size, {name: Table(name, pa.record_batch(rows)) for name, rows in columns.items()})


def side() -> Table:
    """The table in which bids look up a value."""
    keys = np.arange(SIDE_KEYS)
    return Table("side", pa.record_batch({"id": keys, "label": pa.array([f"label {key}" for key in keys])}))


def people(random: np.random.Generator, numbers: Integers, per_second: int) -> dict[str, pa.Array]:
    count = len(numbers)
    places = random.integers(len(STATES), size=count)
    return {
        "id": numbers // ROUND,
        "name": letters(random, count, 12),
        "email": pc.binary_join_element_wise(letters(random, count, 7), "example.com", "@"),
        "card": pa.array(random.integers(10**15, 10**16, count)).cast(pa.string()),
        "city": pa.array(CITIES).take(places),
        "state": pa.array(STATES).take(places),
        "ts": timestamps(micros(numbers, per_second)),
        "extra": letters(random, count, 128),
    }


def auctions(random: np.random.Generator, numbers: Integers, per_second: int) -> dict[str, pa.Array]:
    count = len(numbers)
    initial = prices(random, count)
    # An auction lasts, on average, until as many others have opened as are active at a time.
    mean_millis = 1_000 * ACTIVE_AUCTIONS * ROUND // PER_ROUND["auction"] // per_second
    return {
        "id": np.arange(count),
        "item": letters(random, count, 12),
        "description": letters(random, count, 50),
        "initial_bid": initial,
        "reserve": initial + prices(random, count),
        "ts": timestamps(micros(numbers, per_second)),
        "expires": timestamps(micros(numbers, per_second) + 1_000 * random.integers(1, 2 * mean_millis, count)),
        "seller": recent(random, numbers // ROUND, ACTIVE_PEOPLE, hot_share=0.75),
        "category": random.integers(10, 15, count),
        "extra": letters(random, count, 382),
    }


def bids(random: np.random.Generator, numbers: Integers, per_second: int) -> dict[str, pa.Array]:
    count, rounds = len(numbers), numbers // ROUND
    named = random.random(count) < 0.5
    channels = np.where(named, random.integers(len(NAMED_CHANNELS), size=count), random.integers(CHANNELS, size=count))
    names = [*NAMED_CHANNELS, *(f"channel-{n}" for n in range(len(NAMED_CHANNELS), CHANNELS))]
    return {
        "auction": recent(random, (rounds + 1) * PER_ROUND["auction"] - 1, ACTIVE_AUCTIONS, hot_share=0.5),
        "bidder": recent(random, rounds, ACTIVE_PEOPLE, hot_share=0.75),
        "price": prices(random, count),
        "channel": pa.array(names).take(channels),
        "url": urls(random).take(channels),
        "ts": timestamps(micros(numbers, per_second)),
        "extra": letters(random, count, 10),
    }


def urls(random: np.random.Generator) -> pa.Array:
    """One for each channel. Nine in ten of the channels that have no name give their id."""
    folders = zip(*(letters(random, CHANNELS, 4).to_pylist() for _ in range(3)), strict=True)
    ids = (f"&channel_id={n}" if n % 10 and n >= len(NAMED_CHANNELS) else "" for n in range(CHANNELS))
    return pa.array(f"https://example.com/{'/'.join(path)}/i?q=1{tag}" for path, tag in zip(folders, ids, strict=True))


def micros(numbers: Integers, per_second: int) -> Integers:
    return START + numbers * 1_000 // per_second * 1_000


def recent(random: np.random.Generator, newest: Integers, active: int, hot_share: float) -> Integers:
    """Draws an id for each event, given the newest id at its time."""
    any_active = random.integers(np.maximum(newest - active, 0), newest + LEAD)
    return np.where(random.random(len(newest)) < hot_share, newest // HOT_EVERY * HOT_EVERY, any_active)


def prices(random: np.random.Generator, count: int) -> Integers:
    return np.round(10 ** random.uniform(2, 8, count)).astype(np.int64)


def letters(random: np.random.Generator, count: int, mean_length: int) -> pa.Array:
    spread = max(mean_length // 5, 1)
    ends = np.cumsum(random.integers(mean_length - spread, mean_length + spread, count, endpoint=True))
    offsets = np.concatenate([[0], ends]).astype(np.int32)
    data = random.integers(ord("a"), ord("z"), offsets[-1], dtype=np.uint8, endpoint=True)
    return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(data))
