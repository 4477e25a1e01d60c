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
from bench.report import Measure, Section, at_most, share, times
from bench.table import HOUR
from tests.server import CHECKOUT

TINY = "--hosts 10 --hours 13 --many-hosts 12000 --quotes 20000 --points 50000 --series 12000 --series-rows 24000"
TINY += " --push-rows 20000 --connections 20 --stored-rows 20000"
TINY += " --events 2000 --endurance-rows 100000 --write-seconds 1 --messages 5000 --strain-rows 1000"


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
    run = bench(tmp_path, "--engine freshet --engine duckdb --engine postgresql")
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("\n## ") == 48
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


def test_rough_rows_are_all_there_and_some_are_late():
    hosts, ticks = 20, 24 * tsbs.TICKS_PER_HOUR
    rows = tsbs.generate(np.random.default_rng(1), hosts, ticks, rough=True).rows
    assert pa.table(rows).group_by(["hostname", "ts"]).aggregate([]).num_rows == rows.num_rows == hosts * ticks
    micros = rows["ts"].cast(pa.int64()).to_numpy()
    lateness = np.maximum.accumulate(micros) - micros
    assert (lateness > 0).mean() == pytest.approx(0.01, rel=0.01)
    assert 5 * HOUR < lateness.max() <= 6 * HOUR
