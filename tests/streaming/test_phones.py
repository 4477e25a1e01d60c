"""Real events from phones on a mobile network, in the order of their arrival: up to a third are out of order.

The data is from Weiss, Expósito Jiménez and Zeiner, "A Dataset and a Comparison of Out-of-Order Event
Compensation Algorithms", IoTBDS 2017 (CC BY-SA 4.0). The oracle is plain Python, in milliseconds.
"""

from collections import defaultdict
from datetime import datetime, timedelta

import pyarrow as pa
import pytest
from pyarrow import csv

from tests.real_data import folder_of
from tests.server import tuples
from tests.streaming.feed import Feed
from tests.streaming.sizes import size

COLUMNS = {"S.Client.Detection.Time": "ts", "S.Device.ID": "device", "A.Duration.round.trip": "trip"}
SCHEMA = pa.schema({"ts": pa.timestamp("ms"), "device": pa.string(), "trip": pa.int64()})
VALUES = "count(*) AS n, sum(trip) AS total, max(trip) AS slowest"


@pytest.fixture(params=["d-1", "d-2", "d-3"][: size(1, 3)])
def arrivals(request, server):
    server.table("CREATE STREAM events (ts TIMESTAMP, device TEXT, trip INT) WITH (series = 'device')")
    only = csv.ConvertOptions(include_columns=list(COLUMNS))
    path = folder_of("phones") / f"{request.param}.csv"
    return csv.read_csv(path, None, csv.ParseOptions(delimiter=";"), only).rename_columns(COLUMNS)


def write(server, commits):
    server.commit_in_turn(("events", batch.cast(SCHEMA)) for batch in commits)


def starts(millis, length, slide):
    return range(millis // slide * slide, millis - length, -slide)


def hops(length, slide):
    def group(events):
        windows = defaultdict(list)
        for millis, device, trip in events:
            for start in starts(millis, length, slide):
                windows[device, start, start + length].append(trip)
        return windows

    return group


def sessions(gap):
    def group(events):
        runs: defaultdict[str, list[list[tuple[int, int]]]] = defaultdict(list)
        for millis, device, trip in sorted(events, key=lambda event: event[0]):
            if not runs[device] or millis >= runs[device][-1][-1][0] + gap:
                runs[device].append([])
            runs[device][-1].append((millis, trip))
        return {(d, run[0][0], run[-1][0] + gap): [trip for _, trip in run] for d in runs for run in runs[d]}

    return group


def summed(windows):
    def moment(millis):
        return datetime(1970, 1, 1) + timedelta(milliseconds=millis)

    for (device, start, end), trips in windows.items():
        known = [trip for trip in trips if trip is not None]
        yield device, moment(start), moment(end), len(trips), sum(known) if known else None, max(known, default=None)


def windowed(window):
    return f"SELECT device, WindowBegin() AS t0, WindowEnd() AS t1, {VALUES} FROM events GROUP BY device, {window}"


BUCKET = "time_bucket(INTERVAL '2 seconds', ts)"
KINDS = {
    "tumble": (windowed("TUMBLE(ts, INTERVAL '2 seconds')"), hops(2_000, 2_000)),
    "hop": (windowed("HOP(ts, INTERVAL '5 seconds', INTERVAL '2 seconds')"), hops(5_000, 2_000)),
    "session": (windowed("SESSION(ts, INTERVAL '505 milliseconds')"), sessions(505)),
    "bucket": (
        f"SELECT device, {BUCKET} AS t0, {BUCKET} + INTERVAL '2 seconds' AS t1, {VALUES} FROM events GROUP BY 1, 2, 3",
        hops(2_000, 2_000),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_arrival_order_gives_the_batch_answer(server, arrivals, kind):
    sql, group = KINDS[kind]
    expected = sorted(summed(group(tuples(arrivals))))
    pushed = f"{sql} IDLE '300 milliseconds' EMIT CHANGES FROM START"
    server.table(f"CREATE MATERIALIZED VIEW kept AS {sql}")
    server.table(f"CREATE STREAM derived AS {pushed}")
    feed, derived = Feed(server, pushed), Feed(server, "SELECT * FROM derived EMIT CHANGES FROM START")
    commits = arrivals.to_batches(8)
    # Pipelined commits merge into few steps, so the first are sent one by one.
    for commit in commits[:100]:
        write(server, [commit])
    write(server, commits[100:])

    assert sorted(server.rows(sql)) == expected
    assert sorted(server.rows("SELECT * FROM kept")) == expected
    feed.reach(expected)
    derived.reach(expected)


def test_the_global_window_follows_every_commit(server, arrivals):
    feed = Feed(server, f"SELECT device, {VALUES} FROM events GROUP BY device EMIT CHANGES")
    write(server, arrivals.to_batches(8))
    trips = defaultdict(list)
    for _, device, trip in tuples(arrivals):
        trips[device, 0, 0].append(trip)
    feed.reach((device, *values) for device, _, _, *values in summed(trips))


@pytest.mark.parametrize(("watermark", "lateness"), [(0, 0), (300, 0), (0, 300)])
@pytest.mark.parametrize("slide", [1_000, 500], ids=["tumble", "hop"])
def test_a_row_past_its_lateness_is_stored_and_changes_no_window(server, arrivals, slide, watermark, lateness):
    commits, windows, clock, dropped = arrivals.to_batches(4), defaultdict(list), 0, 0
    for commit in commits:
        for millis, device, trip in tuples(commit):
            for start in starts(millis, 1_000, slide):
                if clock < start + 1_000 + watermark + lateness:
                    windows[device, start, start + 1_000].append(trip)
                else:
                    dropped += 1
        clock = max(clock, *commit["ts"].to_pylist())
    due = {key: trips for key, trips in windows.items() if key[2] + watermark <= clock}
    assert dropped

    window = "TUMBLE(ts, INTERVAL '1 second')" if slide == 1_000 else "HOP(ts, '1 second', '500 milliseconds')"
    limits = f"WATERMARK '{watermark} milliseconds' ALLOWEDLATENESS '{lateness} milliseconds' IDLE NONE"
    feed = Feed(server, f"{windowed(window)} {limits} EMIT CHANGES")
    write(server, commits)
    changes = feed.reach(summed(due))
    if lateness == 0:
        assert len(changes) == len(due)
    if slide == 1_000:
        assert server.rows("SELECT late_rows FROM system.subscriptions") == [(dropped,)]
    assert server.rows("SELECT count(*) FROM events") == [(arrivals.num_rows,)]
