"""The benchmarks run and judge rightly. Nothing here asserts a speed."""

import os
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from bench.answers import Answers, WrongAnswer
from bench.data import tsbs
from bench.floors import Floors, Work
from bench.record import pages, store, summary
from bench.report import Measure, Section, at_most, share, times
from bench.table import HOUR
from tests.server import CHECKOUT

TINY = "--hosts 10 --hours 13 --many-hosts 12000 --quotes 20000 --points 50000 --series 12000 --series-rows 24000"
TINY += " --push-rows 20000 --connections 20 --stored-rows 20000"
TINY += " --events 2000 --endurance-rows 100000 --write-seconds 1 --messages 5000 --strain-rows 1000"
TINY += " --wide-rows 2000"


def bench(tmp_path, arguments):
    command = [
        sys.executable,
        "-m",
        "bench",
        *f"{TINY} --groups 20000 --function-rows 2000 --orders 15000 --seconds 1 --runs 1 {arguments}".split(),
        "--scratch",
        tmp_path,
    ]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)


@pytest.mark.skipif(not os.environ.get("FRESHET_TEST_LONG"), reason="it starts a server for each of many trials")
def test_every_workload_agrees_with_duckdb(tmp_path):
    run = bench(tmp_path, "--engine freshet --engine duckdb --engine postgresql --engine polars --engine datafusion")
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("\n## ") == 57
    # Their peers are ClickHouse, Flink and QuestDB.
    unjudged = [section.partition("\n")[0] for section in run.stdout.split("\n## ") if "not judged" in section]
    assert unjudged == ["12,000 sensors with two views", "Nexmark, 2,000 events", "Line protocol", "JSON from Kafka"]
    assert not list(tmp_path.iterdir())


def test_a_short_soak_loses_nothing(tmp_path):
    run = bench(tmp_path, "soak --engine freshet --seconds 4")
    assert run.returncode == 0, run.stderr
    assert "| kills | count | 2.00 |" in run.stdout


def test_one_query_on_freshet_alone(tmp_path):
    run = bench(tmp_path, "--engine freshet --variant sstables --query lag")
    assert run.returncode == 0, run.stderr
    rows = [line.split(" | ")[0] for line in run.stdout.splitlines() if "not judged" in line]
    assert rows == ["| lag", "| geometric mean of 1"]


def test_rows_that_left_the_memtables_fail_the_trial(tmp_path):
    run = bench(
        tmp_path, "--engine freshet --variant memtables --query lag --quotes 500000 --server-flag=--memory=64MiB"
    )
    assert run.returncode == 1
    assert "of quotes is in memtables, and should be 100%" in run.stderr
    assert "**Failed:** kernels, memtables, on Freshet" in run.stdout
    assert "| lag" not in run.stdout


def test_a_misspelt_name_is_refused(tmp_path):
    run = bench(tmp_path, "kernels --query lead")
    assert run.returncode == 2
    assert "no query 'lead'; choose from: asof," in run.stderr


EXPECTED = {"host": ["a", "b"], "rows": [1, 2], "mean": [0.3, None]}


def test_answers_may_differ_in_order_encoding_and_rounding():
    answers = Answers({})
    answers.check("q", "peer", pa.table(EXPECTED))
    same = {"h": pa.array(["b", "a"]).dictionary_encode(), "n": [Decimal(2), Decimal(1)], "m": [None, 0.1 + 0.2]}
    answers.check("q", "Freshet", pa.table(same))
    with pytest.raises(WrongAnswer, match="Freshet has b in row 0, column 0, against a from peer"):
        answers.check("q", "Freshet", pa.table(same), ordered=True)


@pytest.mark.parametrize(
    "change",
    [
        {"host": ["a", "c"]},
        {"rows": [1, 3]},
        {"mean": [0.300001, None]},
        {"mean": [0.3, 0.0]},
        {"mean": [0.3, float("nan")]},
        {"extra": [0, 0]},
        {"host": ["a"], "rows": [1], "mean": [0.3]},
    ],
)
def test_any_other_difference_is_wrong(change):
    answers = Answers({})
    answers.check("q", "peer", pa.table(EXPECTED))
    with pytest.raises(WrongAnswer):
        answers.check("q", "Freshet", pa.table(EXPECTED | change))


def test_ratios_are_of_medians_against_the_better_peer():
    section = Section("Title", [], overall=times(4))
    for measure, ours, clickhouse, duckdb in [
        (Measure("rate", "rows/s", times(5)), [1, 800, 900], 100, 200),
        (Measure("size", "bytes", share(0.5)), [4], 8, 16),
        (Measure("wait", "ms", at_most(2)), [3], 24, 48),
    ]:
        section.record(measure, "DuckDB", duckdb)
        section.record(measure, "ClickHouse", clickhouse)
        section.record(measure, "Freshet", *ours)
    assert section.markdown().splitlines()[4:7] == [
        "| rate | rows/s | 800 | 100 | 200 | 4.00x | 5x | **no** |",
        "| size | bytes | 4.00 | 8.00 | 16.0 | 2.00x | 0.5 of the best peer | yes |",
        "| wait | ms | 3.00 | 24.0 | 48.0 | 8.00x | at most 2.00 | **no** |",
    ]
    assert "| geometric mean of 3 |  |  |  |  | 4.00x | 4x |" in section.markdown()


def test_the_floor_that_takes_longest_binds():
    floors = Floors(trip=1, sending=100, receiving=50, sync=2, writing=10, scanning=1000)
    assert floors.least_times(Work(sent=100, received=100, syncs=1, written=30)) == {"wire": 4, "disk": 5}
    section = Section("Title", [])
    for unit, figures in [("ms", (20, 4, 5)), ("rows/s", (10, 30, 50))]:
        for column, figure in zip(("Freshet", "wire", "disk"), figures, strict=True):
            section.record(Measure("work", unit), column, figure)
    assert [(row.floor, row.distance) for row in section.sheet().rows] == [("disk", 4), ("wire", 3)]


def sheet_of(overall=None, **ratios):
    section = Section("Title", [], overall)
    for name, ratio in ratios.items():
        section.record(Measure(name, "ms", times(1)), "Freshet", 1)
        section.record(Measure(name, "ms", times(1)), "DuckDB", ratio)
    return section.sheet()


def test_a_run_replaces_only_what_it_measured(tmp_path):
    old, new = (store.Run(commit, commit, "", "", "") for commit in ("old", "new"))
    record, file = store.Record({}, {}), tmp_path / "record.json"
    for workload in ("kept", "part", "whole"):
        record.add(workload, [sheet_of(a=2, b=0.5)], old, whole=True)
    record.add("part", [sheet_of(a=3)], new, whole=False)
    record.add("whole", [sheet_of(a=4)], new, whole=True)
    store.write(record, file)
    assert store.read(file) == record
    lines = [(line.ratio, line.met, record.runs[line.run].commit) for line in summary.lines(record.sheets())]
    assert lines == [(2, True, "old"), (0.5, False, "old"), (3, True, "new"), (0.5, False, "old"), (4, True, "new")]


def test_a_mean_does_not_hide_a_loss():
    [line] = summary.lines([sheet_of(times(4), a=50, b=0.5)])
    assert line.ratio == pytest.approx(5)
    assert (line.met, line.folded[0]) == (False, ("b", 0.5))


def test_the_pages_are_those_of_the_record():
    for path, text in pages.pages(store.read()).items():
        assert path.read_text() == text, "run python -m bench.record"


def test_a_small_run_is_not_recorded(tmp_path):
    run = bench(tmp_path, "kernels --record --query lag")
    assert run.returncode == 2
    assert "--record keeps only standard runs, and this one has --hosts, --hours," in run.stderr


def test_rough_rows_are_all_there_and_some_are_late():
    hosts, ticks = 20, 24 * tsbs.TICKS_PER_HOUR
    rows = tsbs.generate(np.random.default_rng(1), hosts, ticks, rough=True).rows
    assert pa.table(rows).group_by(["hostname", "ts"]).aggregate([]).num_rows == rows.num_rows == hosts * ticks
    micros = rows["ts"].cast(pa.int64()).to_numpy()
    lateness = np.maximum.accumulate(micros) - micros
    assert (lateness > 0).mean() == pytest.approx(0.01, rel=0.01)
    assert 5 * HOUR < lateness.max() <= 6 * HOUR
