"""psqlODBC through unixODBC."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.server import CHECKOUT

LIBRARIES = CHECKOUT / ".tools" / "odbc" / "lib"


def odbc(task, port, options=""):
    source = f"Driver={LIBRARIES}/psqlodbcw.so;Server=127.0.0.1;Port={port};Database=freshet;Uid=freshet;{options}"
    command = [sys.executable, str(Path(__file__).with_name("odbc_client.py")), task, source]
    env = os.environ | {"LD_LIBRARY_PATH": str(LIBRARIES)}
    return json.loads(subprocess.check_output(command, env=env, timeout=120))


def test_the_same_metadata(twins):
    found = odbc("metadata", twins.freshet)
    assert found == odbc("metadata", twins.postgres)
    assert [key[3] for key in found["plant.sensors"]["key"]] == ["place", "line"]


@pytest.mark.parametrize("options", ["", "UseDeclareFetch=1;Fetch=2"])
def test_rows_go_there_and_back(server, options):
    rows = odbc("round_trip", server.pg_port, options)
    assert rows["read"] == rows["written"][1:]
