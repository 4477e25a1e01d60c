"""All 22 TPC-H queries give DuckDB's rows, in its order."""

import os
from decimal import Decimal

import pytest

from tests import tpch
from tests.server import Server

SCALE = 1 if os.environ.get("FRESHET_TEST_LONG") else 0.05
# Enough for the server to run, and too little for the larger joins and groups at scale 1.
SMALL_MEMORY = "--memory=256MiB"


@pytest.fixture(scope="module")
def oracle():
    return tpch.generate(SCALE)


@pytest.fixture(scope="module")
def filled(oracle, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("tpch"))
    try:
        tpch.load(oracle, server)
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module", params=["as loaded", "restarted with little memory"])
def loaded(request, filled):
    if request.param != "as loaded":
        filled.table("CHECKPOINT")
        filled.stop()
        filled.flags = (SMALL_MEMORY,)
        filled.start()
    return filled


def comparable(ours, theirs):
    """DuckDB gives a float for a quotient or an average of decimals, where Freshet keeps 9 decimals or more."""
    if isinstance(theirs, float) and isinstance(ours, Decimal | float):
        return float(ours) == pytest.approx(theirs, rel=1e-12, abs=1e-9)
    return ours == theirs


@pytest.mark.parametrize("number", range(1, 23))
def test_query(loaded, oracle, number):
    sql = tpch.queries(oracle)[number]
    ours, theirs = loaded.rows(sql), oracle.execute(sql).fetchall()
    assert theirs
    assert len(ours) == len(theirs)
    for our_row, their_row in zip(ours, theirs, strict=True):
        assert all(comparable(*pair) for pair in zip(our_row, their_row, strict=True)), (our_row, their_row)
