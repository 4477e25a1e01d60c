"""Tables of unusual shapes. Each generator takes a number of rows, and its other sizes follow from that."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from bench.table import SECOND, START, Table, timestamps

COLUMNS = 500
# The table of many columns has this many times fewer rows than the others.
COLUMN_ROWS = 20
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiouø"]
# Spreads consecutive numbers over 40 bits, and makes no two of them equal.
SCATTER, SCATTERED = 0x9E3779B1, 1 << 40


def scattered(numbers: npt.NDArray[np.int64]) -> npt.NDArray[np.int64]:
    return numbers * SCATTER % SCATTERED


def joined(*parts: str | pa.Array | npt.NDArray[np.integer]) -> pa.Array:
    texts = [part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def emails(numbers: npt.NDArray[np.int64]) -> pa.Array:
    return joined("customer.", scattered(numbers), "@example.com")


def skewed(random: np.random.Generator, values: int, rows: int) -> npt.NDArray[np.int64]:
    """Numbers below `values`, each about as frequent as the inverse of its rank."""
    return (values ** random.random(rows)).astype(np.int64) - 1


def nulls(random: np.random.Generator, rows: int) -> list[Table]:
    """Columns that are NULL in half, nine tenths or all of their rows, at random."""

    def holed(values: pa.Array | npt.NDArray[np.number], share: float) -> pa.Array:
        return pc.if_else(random.random(rows) < share, None, values)

    columns = {
        "id": np.arange(rows),
        "kind": holed(random.integers(100, size=rows, dtype=np.int32), 0.5),
        "owner": holed(scattered(random.integers(rows // 10, size=rows)), 0.9),
        "half": holed(random.integers(100_000, size=rows) / 100, 0.5),
        "rare": holed(random.integers(100_000, size=rows) / 100, 0.9),
        "amount": holed(random.integers(1_000, size=rows), 0.5),
        "note": holed(joined("note ", random.integers(rows // 100, size=rows)), 0.9),
        "never": pa.nulls(rows, pa.int64()),
    }
    owners = {"owner": scattered(np.arange(rows // 10)), "score": random.integers(100, size=rows // 10)}
    return [Table("sparse", pa.record_batch(columns)), Table("owners", pa.record_batch(owners))]


def texts(random: np.random.Generator, rows: int) -> list[Table]:
    """A web server's log: addresses that share a long prefix, a few long agents, and messages of 4 to 20 words."""
    words = pa.array(["".join(random.choice(SYLLABLES, random.integers(1, 5))) for _ in range(5_000)])
    ends = np.cumsum(np.append(0, random.integers(4, 21, rows)), dtype=np.int32)
    sentences = pa.ListArray.from_arrays(ends, words.take(skewed(random, len(words), ends[-1])))
    page = skewed(random, rows, rows)
    agent = skewed(random, 200, rows)
    columns = {
        "id": np.arange(rows),
        "url": joined("https://www.example.com/catalog/", words.take(page % 50), "/item?id=", page),
        "agent": joined("Mozilla/5.0 (X11; Linux x86_64) Engine/537.36 (like any other) Browser/", agent, ".0"),
        "message": pc.binary_join(sentences, " "),
        "status": joined(200 + 100 * skewed(random, 5, rows)),
    }
    return [Table("logs", pa.record_batch(columns))]


def columns(random: np.random.Generator, rows: int) -> list[Table]:
    """Of each five columns, two are doubles, two are integers and one is text."""
    rows //= COLUMN_ROWS
    states = pa.array([f"state {number}" for number in range(20)])

    def column(number: int) -> pa.Array:
        values = random.integers(10_000, size=rows, dtype=np.int32)
        return states.take(values % 20) if number % 5 == 4 else pa.array(values if number % 5 > 1 else values / 100)

    values = {f"c{number}": column(number) for number in range(COLUMNS)}
    return [Table("broad", pa.record_batch({"id": np.arange(rows)} | values))]


def readings(random: np.random.Generator, rows: int, series: int) -> list[Table]:
    """A reading about each second, from a sensor drawn at random. No two times are equal."""
    values = {
        "ts": timestamps(START + np.cumsum(random.integers(1, 2 * SECOND, rows))),
        "sensor": joined("sensor-", random.integers(series, size=rows)),
        "val": random.integers(100_000, size=rows) / 100,
    }
    return [Table("readings", pa.record_batch(values), ["sensor"])]


def orders(random: np.random.Generator, rows: int) -> list[Table]:
    """Orders, and a tenth as many customers, whom a number, a text or three columns identify.

    `buyer` is skewed, and is 0 in half of the orders. In `visits`, half of the rows are of one other customer.
    """
    people = rows // 10

    def keys(numbers: npt.NDArray[np.int64]) -> dict[str, pa.Array]:
        return {
            "customer": pa.array(scattered(numbers)),
            "email": emails(numbers),
            "region": joined("region-", numbers % 20),
            "shop": pa.array(numbers // 20 % 50, pa.int32()),
            "account": pa.array(numbers // 1_000),
        }

    placed = {
        "id": random.permutation(rows),
        "buyer": scattered(skewed(random, people, rows) * random.integers(2, size=rows)),
        "amount": random.integers(1_000, size=rows, dtype=np.int32),
        "price": random.integers(100_000, size=rows) / 100,
    }
    visitors = np.where(random.random(people) < 0.5, people - 1, random.integers(1, people, people))
    visits = {"visitor": scattered(visitors), "pages": random.integers(50, size=people)}
    return [
        Table("orders", pa.record_batch(placed | keys(random.integers(people, size=rows)))),
        Table("customers", pa.record_batch(keys(np.arange(people)) | {"credit": random.integers(100, size=people)})),
        Table("visits", pa.record_batch(visits)),
    ]
