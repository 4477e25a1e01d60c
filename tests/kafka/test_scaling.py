"""examples/scaling, as it stands."""

import os
import re
import runpy

import pytest

from tests.server import BINARY, CHECKOUT
from tests.stores import AWS, BUCKET


@pytest.mark.usefixtures("spark")
def test_a_lost_node_is_replaced_with_no_row_lost_or_doubled(broker, s3, reference_catalog, monkeypatch, capsys):
    environment = {
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "KAFKA_BROKERS": broker.address,
        "AWS_ENDPOINT_URL": s3.url,
        "FRESHET_LAKE": f"s3://{BUCKET}/two-nodes",
        "FRESHET_LAKE_CATALOG": reference_catalog.url,
    }
    for name, value in (AWS | environment).items():
        monkeypatch.setenv(name, value)
    runpy.run_path(str(CHECKOUT / "examples/scaling/two_nodes.py"))
    before, lost, rebuilt, after = capsys.readouterr().out.splitlines()
    assert before == f"Spark sees 10000 rows, with 10000 ids that add up to {sum(range(10_000))}"
    assert after == f"Spark sees 30000 rows, with 30000 ids that add up to {sum(range(30_000))}"
    held, recovered = (int(re.findall(r"\d+", line)[0]) for line in [lost, rebuilt])
    assert 0 < recovered < held < 20_000, "the lake had only some of the node's rows, and Kafka gave the rest"
