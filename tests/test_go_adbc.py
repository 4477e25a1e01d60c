"""The Go ADBC driver, under ADBC's own validation suite."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.login import ADMIN_PASSWORD, guarded_server, log_in


# On a fresh machine the driver is downloaded and compiled first.
@pytest.mark.timeout(900)
def test_validation_suite(tmp_path):
    server = guarded_server(tmp_path)
    try:
        with log_in(server, "admin").adbc() as connection:
            version = connection.adbc_get_info()["vendor_version"]
        env = {"FRESHET_SERVER": server.flight_url, "FRESHET_PASSWORD": ADMIN_PASSWORD, "FRESHET_VERSION": version}
        command = ["go", "test", "-count=1", "-vet=off", "-v", "."]
        folder = Path(__file__).with_name("goadbc")
        run = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True, check=False)
    finally:
        server.stop()
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("--- PASS") >= 20
