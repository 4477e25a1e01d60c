"""The 23 queries, as Freshet, DuckDB and Flink spell them."""

import dataclasses
from collections.abc import Sequence

from bench.engines.engine import DUCKDB, FLINK, FRESHET
from bench.nexmark.events import NAMED_CHANNELS, SIDE_KEYS

TEN_SECONDS = "INTERVAL '10' SECOND"


@dataclasses.dataclass(frozen=True)
class Nexmark:
    sql: str
    reads: Sequence[str] = ("bid",)
    stateful: bool = True
    # A query of the result, called `answer`, that leaves out what ties or timing decide.
    certain: str = "SELECT * FROM answer"
    # Whether its bids have the time of their arrival, in the column `arrived`.
    by_arrival: bool = False
    looks_up: bool = False
    on_flink: bool = True

    def whole(self) -> str:
        """The certain part of the result, as one query."""
        return f"WITH answer AS ({self.sql}) {self.certain}"


def flink_window(kind: str, stream: str, *sizes: str) -> str:
    return f"TABLE({kind}(TABLE {stream}, DESCRIPTOR(ts), {', '.join(sizes)}))"


def tumbling(engine: str, stream: str, keys: Sequence[str], values: Sequence[str] = ()) -> str:
    """Groups a stream by keys and by ten-second windows, whose start it calls t0."""
    start, source, window = {
        FRESHET: ("WindowBegin()", stream, f"TUMBLE(ts, {TEN_SECONDS})"),
        DUCKDB: (f"time_bucket({TEN_SECONDS}, ts)", stream, "t0"),
        FLINK: ("window_start", flink_window("TUMBLE", stream, TEN_SECONDS), "window_start, window_end"),
    }[engine]
    return f"SELECT {', '.join([*keys, f'{start} AS t0', *values])} FROM {source} GROUP BY {', '.join([*keys, window])}"


def formatted(engine: str, unit: str) -> str:
    """A bid's day or minute as text."""
    return {
        FRESHET: {"day": "to_char(ts, 'YYYY-MM-DD')", "minute": "to_char(ts, 'HH24:MI')"},
        DUCKDB: {"day": "strftime(ts, '%Y-%m-%d')", "minute": "strftime(ts, '%H:%M')"},
        FLINK: {"day": "DATE_FORMAT(ts, 'yyyy-MM-dd')", "minute": "DATE_FORMAT(ts, 'HH:mm')"},
    }[engine][unit]


def by_band(aggregate: str, name: str) -> str:
    """An aggregate over all bids, and over those of each of three bands of price."""
    bands = {"low": "price < 10000", "middle": "price >= 10000 AND price < 1000000", "high": "price >= 1000000"}
    filtered = [f"{aggregate} FILTER (WHERE {condition}) AS {band}_{name}" for band, condition in bands.items()]
    return ", ".join([f"{aggregate} AS {name}", *filtered])


BIDS = by_band("count(*)", "bids")
CROWD = f"{BIDS}, {by_band('count(DISTINCT bidder)', 'bidders')}, {by_band('count(DISTINCT auction)', 'auctions')}"
VALID_BIDS = "auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires"
BID = "auction, bidder, price, channel, url, ts, extra"
WINNERS = f"""
    SELECT id, item, description, initial_bid, reserve, opened, expires, seller, category, auction_extra,
           bidder, price, placed, extra
    FROM (
        SELECT a.id, a.item, a.description, a.initial_bid, a.reserve, CAST(a.ts AS TIMESTAMP) AS opened, a.expires,
               a.seller, a.category, a.extra AS auction_extra, b.bidder, b.price, CAST(b.ts AS TIMESTAMP) AS placed,
               b.extra, row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) AS place
        FROM {VALID_BIDS}
    ) ranked WHERE place <= 1
"""
LETTER_COUNT = "char_length({0}) - char_length(replace({0}, {1}, ''))"
# Freshet's user function. The peers get its body written in.
FUNCTION = f"CREATE FUNCTION letter_count(t TEXT, c TEXT) RETURNS INT RETURN {LETTER_COUNT.format('t', 'c')}"


def most_bid(engine: str) -> str:
    slide = "INTERVAL '2' SECOND"
    counts = {
        FRESHET: f"""
            SELECT auction, WindowBegin() AS t0, count(*) AS bids FROM bid
            GROUP BY auction, HOP(ts, {TEN_SECONDS}, {slide})
        """,
        DUCKDB: f"""
            SELECT auction, time_bucket({slide}, ts) - back * {slide} AS t0, count(*) AS bids
            FROM bid, range(5) slides(back) GROUP BY ALL
        """,
        FLINK: f"""
            SELECT auction, window_start AS t0, count(*) AS bids FROM {flink_window("HOP", "bid", slide, TEN_SECONDS)}
            GROUP BY auction, window_start, window_end
        """,
    }[engine]
    return f"""
        WITH counts AS ({counts})
        SELECT c.auction, c.t0, c.bids FROM counts c
        JOIN (SELECT t0, max(bids) AS most FROM counts GROUP BY t0) m ON c.t0 = m.t0 AND c.bids = m.most
    """


def top_priced(engine: str) -> str:
    return f"""
        SELECT b.auction, b.price, b.bidder, CAST(b.ts AS TIMESTAMP) AS ts, b.extra
        FROM bid b JOIN ({tumbling(engine, "bid", [], ["max(price) AS highest"])}) w
        ON b.price = w.highest AND b.ts >= w.t0 AND b.ts < w.t0 + {TEN_SECONDS}
    """


def new_sellers(engine: str) -> str:
    return f"""
        SELECT p.id, p.name, p.t0 FROM ({tumbling(engine, "person", ["id", "name"])}) p
        JOIN ({tumbling(engine, "auction", ["seller"])}) a ON p.id = a.seller AND p.t0 = a.t0
    """


def dated(engine: str) -> str:
    day, minute = formatted(engine, "day"), formatted(engine, "minute")
    return f"SELECT auction, bidder, price, ts, extra, {day} AS bid_day, {minute} AS bid_minute FROM bid"


def sessions(engine: str) -> str:
    return {
        FRESHET: f"""
            SELECT bidder, count(*) AS bids, WindowBegin() AS t0, WindowEnd() AS t1 FROM bid
            GROUP BY bidder, SESSION(ts, {TEN_SECONDS})
        """,
        DUCKDB: f"""
            SELECT bidder, count(*), min(ts), max(ts) + {TEN_SECONDS} FROM (
                SELECT *, count(*) FILTER (opens) OVER (PARTITION BY bidder ORDER BY ts) AS visit FROM (
                    SELECT bidder, ts, ts >= lag(ts) OVER (PARTITION BY bidder ORDER BY ts) + {TEN_SECONDS} AS opens
                    FROM bid
                )
            ) GROUP BY bidder, visit
        """,
        FLINK: f"""
            SELECT bidder, count(*) AS bids, window_start, window_end
            FROM {flink_window("SESSION", "bid PARTITION BY bidder", TEN_SECONDS)}
            GROUP BY bidder, window_start, window_end
        """,
    }[engine]


def arrivals(engine: str) -> str:
    if engine == DUCKDB:  # All the bids arrive at once.
        return "SELECT bidder, count(*) AS bids FROM bid GROUP BY bidder"
    by_event_time = tumbling(engine, "bid", ["bidder"], ["count(*) AS bids"])
    return by_event_time.replace("(ts", "(arrived")


def banded(engine: str) -> str:
    letters = "letter_count(extra, 'c')" if engine == FRESHET else LETTER_COUNT.format("extra", "'c'")
    return f"""
        SELECT auction, bidder, 0.908 * price AS price,
               CASE WHEN extract(HOUR FROM ts) BETWEEN 8 AND 18 THEN 'light' ELSE 'night' END AS period_of_day,
               ts, extra, {letters} AS letters
        FROM bid WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000
    """


def daily(engine: str, keys: Sequence[str], values: str) -> str:
    day = formatted(engine, "day")
    return f"SELECT {', '.join([*keys, day])} AS bid_day, {values} FROM bid GROUP BY {', '.join([*keys, day])}"


def channel_ids(engine: str) -> str:
    pattern = "'(&|^)channel_id=([^&]*)'"
    from_url = {
        FRESHET: f"(regexp_match(url, {pattern}))[2]",
        DUCKDB: f"nullif(regexp_extract(url, {pattern}, 2), '')",
        FLINK: f"REGEXP_EXTRACT(url, {pattern}, 2)",
    }[engine]
    named = " ".join(f"WHEN '{name.lower()}' THEN '{number}'" for number, name in enumerate(NAMED_CHANNELS))
    return f"""
        SELECT * FROM (
            SELECT auction, bidder, price, channel, CASE lower(channel) {named} ELSE {from_url} END AS channel_id
            FROM bid
        ) identified WHERE channel_id IS NOT NULL
    """


def folders(engine: str) -> str:
    segment = "SPLIT_INDEX(url, '/', {} + 2)" if engine == FLINK else "split_part(url, '/', {} + 3)"
    parts = ", ".join(f"{segment.format(n)} AS folder{n}" for n in (1, 2, 3))
    return f"SELECT auction, bidder, price, channel, {parts} FROM bid"


def queries(engine: str) -> dict[str, Nexmark]:
    both = ("auction", "bid")
    listed = [
        Nexmark("SELECT auction, bidder, price, ts, extra FROM bid", stateful=False),
        Nexmark("SELECT auction, bidder, 0.908 * price AS price, ts, extra FROM bid", stateful=False),
        Nexmark("SELECT auction, price FROM bid WHERE mod(auction, 123) = 0", stateful=False),
        Nexmark(
            """
            SELECT p.name, p.city, p.state, a.id FROM auction a JOIN person p ON a.seller = p.id
            WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')
            """,
            reads=("person", "auction"),
        ),
        Nexmark(
            f"""
            SELECT category, avg(CAST(best AS DOUBLE)) AS mean_best
            FROM (SELECT a.category, max(b.price) AS best FROM {VALID_BIDS} GROUP BY a.id, a.category) won
            GROUP BY category
            """,
            reads=both,
        ),
        Nexmark(most_bid(engine)),
        Nexmark(
            f"""
            SELECT seller, avg(price) AS mean_price FROM (
                SELECT seller, price, row_number() OVER (PARTITION BY seller ORDER BY placed DESC, id) AS age
                FROM ({WINNERS}) won
            ) aged WHERE age <= 10 GROUP BY seller
            """,
            reads=both,
            on_flink=False,
        ),
        Nexmark(top_priced(engine)),
        Nexmark(new_sellers(engine), reads=("person", "auction")),
        Nexmark(WINNERS, reads=both, certain="SELECT id, item, opened, seller, price, placed FROM answer"),
        Nexmark(dated(engine), stateful=False),
        Nexmark(sessions(engine)),
        Nexmark(arrivals(engine), by_arrival=True, certain="SELECT bidder, sum(bids) FROM answer GROUP BY bidder"),
        Nexmark(
            f"""
            SELECT b.auction, b.bidder, b.price, b.ts, s.label
            FROM bid b JOIN side s ON mod(b.auction, {SIDE_KEYS}) = s.id
            """,
            stateful=False,
            looks_up=True,
            on_flink=False,
        ),
        Nexmark(banded(engine), stateful=False),
        Nexmark(daily(engine, [], CROWD)),
        Nexmark(daily(engine, ["channel"], f"max({formatted(engine, 'minute')}) AS last_minute, {CROWD}")),
        Nexmark(
            daily(
                engine,
                ["auction"],
                f"{BIDS}, min(price) AS lowest, max(price) AS highest, avg(CAST(price AS DOUBLE)) AS mean_price, "
                "sum(price) AS total",
            )
        ),
        Nexmark(
            f"""
            SELECT {BID}
            FROM (SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS age FROM bid) aged
            WHERE age <= 1
            """,
            certain="SELECT auction, bidder, ts FROM answer",
        ),
        Nexmark(
            f"""
            SELECT {BID}, place
            FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid) ranked
            WHERE place <= 10
            """,
            certain="SELECT auction, price, place FROM answer",
        ),
        Nexmark(
            """
            SELECT b.auction, b.bidder, b.price, b.channel, b.url, CAST(b.ts AS TIMESTAMP) AS placed, b.extra,
                   a.item, a.description, a.initial_bid, a.reserve, CAST(a.ts AS TIMESTAMP) AS opened, a.expires,
                   a.seller, a.category, a.extra AS auction_extra
            FROM bid b JOIN auction a ON b.auction = a.id WHERE a.category = 10
            """,
            reads=both,
        ),
        Nexmark(channel_ids(engine), stateful=False),
        Nexmark(folders(engine), stateful=False),
    ]
    return {f"q{number}": query for number, query in enumerate(listed)}
