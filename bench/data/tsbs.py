"""Rows shaped like the cpu-only case of the Time Series Benchmark Suite (TSBS), and its queries."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bench.engines.engine import CLICKHOUSE, DUCKDB, QUESTDB
from bench.floors import named_bytes
from bench.query import Param, Query, instant
from bench.table import HOUR, SECOND, START, Table, labels, timestamps

TICK = 10 * SECOND
TICKS_PER_HOUR = HOUR // TICK
STATES = ["user", "system", "idle", "nice", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"]
VALUES = [f"usage_{state}" for state in STATES]
# The tags that are drawn independently of each other.
FREE_TAGS = {
    "rack": [str(rack) for rack in range(100)],
    "os": ["Debian11", "Debian12", "Ubuntu22.04LTS"],
    "arch": ["x64", "arm"],
    "team": ["BER", "LON", "NYC", "SFO"],
    "service": [str(service) for service in range(20)],
    "service_version": ["0", "1"],
    "service_environment": ["production", "staging", "test"],
}
REGIONS = [f"{continent}-{side}-1" for continent in ("us", "eu", "ap") for side in ("east", "west", "central")]


def generate(random: np.random.Generator, hosts: int, ticks: int, rough: bool = False) -> Table:
    """A rough table has two decimals, hosts in any order within a tick, and 1% of rows up to 6 hours late."""
    arrival = rough_order(random, hosts, ticks) if rough else slice(None)
    tick, host = np.divmod(np.arange(hosts * ticks)[arrival], hosts)
    tags = {name: labels(codes[host], names) for name, (codes, names) in host_tags(random, hosts).items()}
    scale = 100 if rough else 1
    values = {name: np.floor(walk.ravel()[arrival] * scale) / scale for name, walk in walks(random, hosts, ticks)}
    return Table("cpu", pa.record_batch({"ts": timestamps(START + tick * TICK), **tags, **values}), list(tags))


def rough_order(random: np.random.Generator, hosts: int, ticks: int) -> npt.NDArray[np.intp]:
    sent = np.repeat(np.arange(ticks), hosts) + random.random(hosts * ticks)
    late = random.choice(len(sent), len(sent) // 100, replace=False)
    sent[late] += random.integers(1, 6 * TICKS_PER_HOUR, len(late), endpoint=True)
    return np.argsort(sent)


def host_tags(random: np.random.Generator, hosts: int) -> dict[str, tuple[npt.NDArray[np.int32], Sequence[str]]]:
    """Returns each tag's code for every host, and the names of the codes."""
    region = random.integers(len(REGIONS), size=hosts, dtype=np.int32)
    zones = random.integers(2, 4, len(REGIONS), endpoint=True)
    datacenter = region * 4 + random.integers(zones[region], dtype=np.int32)
    return {
        "hostname": (np.arange(hosts, dtype=np.int32), [f"host_{host}" for host in range(hosts)]),
        "region": (region, REGIONS),
        "datacenter": (datacenter, [name + zone for name in REGIONS for zone in "abcd"]),
        **{tag: (random.integers(len(names), size=hosts, dtype=np.int32), names) for tag, names in FREE_TAGS.items()},
    }


def walks(random: np.random.Generator, hosts: int, ticks: int) -> list[tuple[str, npt.NDArray[np.float64]]]:
    """Returns each value's random walk, by tick and host. Clamping makes a step depend on the one before."""
    levels = random.standard_normal((len(VALUES), ticks, hosts))
    levels[:, 0] = random.uniform(0, 100, (len(VALUES), hosts))
    for tick in range(1, ticks):
        levels[:, tick] = np.clip(levels[:, tick - 1] + levels[:, tick], 0, 100)
    return list(zip(VALUES, levels, strict=True))


@dataclasses.dataclass(frozen=True)
class Template:
    """A query whose parameters are some hosts, and then the bounds of a window."""

    query: Query
    hosts: int = 0
    hours: int = 0
    # A query with one bound takes the window's end.
    bounds: int = 2

    def draw(self, random: np.random.Generator, hosts: int, ticks: int) -> list[Param]:
        """Draws a window that lies within the rows, if they are long enough."""
        span = ticks * TICK
        return self.ending_at(random, hosts, int(random.integers(min(self.hours * HOUR, span - 1), span)))

    def scanned(self, table: Table, hosts: int, ticks: int) -> float:
        """The bytes of the columns that it names, in the rows of its hosts and its window."""
        share = min(self.hours * TICKS_PER_HOUR / ticks, 1) * min(self.hosts / hosts or 1, 1)
        return share * named_bytes(self.query.sql, [table])

    def ending_at(self, random: np.random.Generator, hosts: int, offset: int) -> list[Param]:
        names = [f"host_{host}" for host in random.choice(hosts, self.hosts, replace=hosts < self.hosts)]
        window = [instant(START + offset - self.hours * HOUR), instant(START + offset)]
        return [*names, *window[2 - self.bounds :]]


def where(hosts: int) -> str:
    among = f"hostname IN ({', '.join('?' * hosts)}) AND " if hosts else ""
    return f"WHERE {among}ts >= ? AND ts < ?"


def each(function: str, values: int) -> str:
    return ", ".join(f"{function}({value})" for value in VALUES[:values])


def maxima(unit: str, values: int, hosts: int, hours: int) -> Template:
    sql = f"SELECT date_trunc('{unit}', ts), {each('max', values)} FROM cpu {where(hosts)} GROUP BY 1 ORDER BY 1"
    sampled = f"SELECT ts, {each('max', values)} FROM cpu {where(hosts)} SAMPLE BY 1{unit[0]}"
    return Template(Query(sql, short=True, ordered=True, dialects={QUESTDB: sampled}), hosts, hours)


def means(values: int) -> Template:
    sql = f"SELECT date_trunc('hour', ts), hostname, {each('avg', values)} FROM cpu {where(0)}"
    sampled = f"SELECT ts, hostname, {each('avg', values)} FROM cpu {where(0)} SAMPLE BY 1h ORDER BY ts, hostname"
    return Template(Query(f"{sql} GROUP BY 1, 2 ORDER BY 1, 2", ordered=True, dialects={QUESTDB: sampled}), hours=12)


def high_cpu(hosts: int) -> Template:
    return Template(Query(f"SELECT * FROM cpu {where(hosts)} AND usage_user > 90", short=hosts > 0), hosts, hours=12)


NEWEST_MINUTES = "SELECT date_trunc('minute', ts), max(usage_user) FROM cpu WHERE ts < ? GROUP BY 1 ORDER BY 1 DESC"
NEWEST_SAMPLES = "SELECT ts, max(usage_user) FROM cpu WHERE ts < ? SAMPLE BY 1m ORDER BY ts DESC"
NEWEST_ROWS = "SELECT * FROM cpu WHERE (hostname, ts) IN (SELECT hostname, max(ts) FROM cpu GROUP BY hostname)"
NEWEST_JOINED = "FROM cpu SEMI JOIN (SELECT hostname, max(ts) AS ts FROM cpu GROUP BY hostname) USING (hostname, ts)"

TEMPLATES = {
    **{
        f"single-groupby-{values}-{hosts}-{hours}": maxima("minute", values, hosts, hours)
        for values in (1, 5)
        for hosts, hours in ((1, 1), (1, 12), (8, 1))
    },
    "cpu-max-all-1": maxima("hour", values=10, hosts=1, hours=8),
    "cpu-max-all-8": maxima("hour", values=10, hosts=8, hours=8),
    "double-groupby-1": means(1),
    "double-groupby-5": means(5),
    "double-groupby-all": means(10),
    "high-cpu-1": high_cpu(hosts=1),
    "high-cpu-all": high_cpu(hosts=0),
    "groupby-orderby-limit": Template(
        Query(f"{NEWEST_MINUTES} LIMIT 5", ordered=True, dialects={QUESTDB: f"{NEWEST_SAMPLES} LIMIT 5"}), bounds=1
    ),
    "lastpoint": Template(
        Query(
            "SELECT DISTINCT ON (hostname) * FROM cpu ORDER BY hostname, ts DESC",
            dialects={QUESTDB: "SELECT * FROM cpu LATEST ON ts PARTITION BY hostname"},
            rewrites={CLICKHOUSE: [NEWEST_ROWS], DUCKDB: [NEWEST_JOINED]},
        ),
        bounds=0,
    ),
}

# Reads every column, to show that a load stored what it was given.
CONTENTS = (
    f"SELECT hostname, region, datacenter, {', '.join(FREE_TAGS)}, count(*), min(ts), max(ts), {each('sum', 10)} "
    f"FROM cpu GROUP BY hostname, region, datacenter, {', '.join(FREE_TAGS)}"
)
