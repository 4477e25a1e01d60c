"""Describes this run: its commit, its machine and its engines."""

import datetime
import importlib.metadata
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from bench.engines import questdb
from bench.engines.engine import CLICKHOUSE, CORES, DATAFUSION, DUCKDB, FLINK, FRESHET, POLARS, POSTGRES, QUESTDB
from bench.record.store import Run
from tests.postgres import PROGRAMS
from tests.server import BINARY, CHECKOUT

PACKAGES = {
    CLICKHOUSE: "chdb-core",
    DATAFUSION: "datafusion",
    DUCKDB: "duckdb",
    FLINK: "apache-flink-libraries",
    POLARS: "polars",
}


def this_run(engines: Iterable[str]) -> Run:
    return Run(
        commit=output("git", "-C", CHECKOUT, "rev-parse", "--short=7", "HEAD"),
        started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        arguments=shlex.join(sys.argv[1:]),
        machine=machine(),
        versions=versions(engines),
    )


def machine() -> str:
    processor, memory = Path("/proc/cpuinfo").read_text(), Path("/proc/meminfo").read_text()
    [model, *_] = [*re.findall(r"model name\s*: (.*)", processor), "unnamed processor"]
    vectors = " with AVX-512" if "avx512f" in processor else ""
    virtual = ", in a virtual machine" if "hypervisor" in processor else ""
    gibibytes = int(re.findall(r"MemTotal:\s*(\d+)", memory)[0]) / 2**20
    return f"{CORES} cores ({model}{vectors}) and {gibibytes:.0f} GiB{virtual}"


def versions(engines: Iterable[str]) -> str:
    return ", ".join(map(version, engines))


def version(engine: str) -> str:
    if engine == FRESHET:
        return output(BINARY, "version").splitlines()[0].replace(", ", " ")
    if engine == POSTGRES:
        return f"{engine} {output(PROGRAMS / 'postgres', '--version').split()[-1]}"
    if engine == QUESTDB:
        return f"{engine} {questdb.VERSION}"
    return f"{engine} {importlib.metadata.version(PACKAGES[engine])}"


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()
