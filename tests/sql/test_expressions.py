"""Lends a PostgreSQL server to the tests in exec/expr that compare scalar functions with it."""

import os
import subprocess

from tests.postgres import PROGRAMS
from tests.server import CHECKOUT


def test_scalar_functions_agree_with_postgres(postgres):
    url = f"postgresql://postgres@127.0.0.1:{postgres.info.port}/{postgres.info.dbname}"
    env = os.environ | {"FRESHET_TEST_POSTGRES": url, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    command = ["go", "test", "-count=1", "-v", "-run", "Postgres$", "./exec/expr"]
    run = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("--- PASS") == 2
